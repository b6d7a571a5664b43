BLEND = """define float @blend(float %a, float %b, float %t) {
  %gap = fsub float %b, %a
  %part = fmul float %t, %gap
  %r = fadd float %a, %part
  ret float %r
}"""
POWER = """define float @power(float %x, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %total = phi float [ 1.0, %entry ], [ %more, %body ]
  %again = icmp slt i32 %i, %n
  br i1 %again, label %body, label %done
body:
  %more = fmul float %total, %x
  %next = add i32 %i, 1
  br label %test
done:
  ret float %total
}"""

RIGHT = {
    "what-goes": {"dce": ["%w", "%x"], "cse": ["%t", "%z"]},
    "write-a-blend": BLEND,
    "write-a-loop": POWER,
}
ALSO_RIGHT = [
    ("what-goes", {"dce": {"x", "w"}, "cse": "%z, %t"}),
    ("write-a-blend", BLEND.replace("%a", "%start")),
]
BY_A_CALL = """define float @power(float %x, i32 %n) {
  %r = call float @llvm.powi.f32.i32(float %x, i32 %n)
  ret float %r
}"""
# Each with a part that it must fail, and that failure's code.
WRONG = [
    ("what-goes", {"dce": 2, "cse": 2}, "dead", "wrong"),
    ("write-a-loop", BY_A_CALL, "some_turns", "wrong"),
    ("write-a-loop", POWER.replace("%i, 1", "%i, 0"), "some_turns", "error"),
    ("what-goes", {"dce": ["%x"], "cse": ["%t", "%z"]}, "dead", "wrong"),
    ("what-goes", {"dce": "w x y", "cse": ...}, "dead", "wrong"),
    ("what-goes", {"dce": "w, x", "cse": ["%t", "%v", "%z"]}, "twins", "wrong"),
    ("what-goes", {"dce": "w, x", "cse": ["%t"]}, "twins", "wrong"),
    ("write-a-blend", BLEND.replace("%b, %a", "%a, %b"), "values", "wrong"),
    ("write-a-blend", BLEND.replace("%part", "%gap"), "values", "error"),
    ("write-a-loop", POWER.replace("1.0", "0.0"), "some_turns", "wrong"),
    ("write-a-loop", POWER.replace("[ 0,", "[ 1,").replace("1.0", "%x"), "no_turns", "wrong"),
]
