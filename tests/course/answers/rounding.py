WITNESSES = {
    "positive": (1 + 2**-12, 1 + 2**-13, -(1 + 2**-12 + 2**-13)),
    "negative": (1 + 2**-13, 1 - 2**-13, -1),
    "overflow": (2.0**64, 2.0**64, -(2.0**127)),
}
ERROR = """define float @error(float %a, float %b) {
  %p = fmul float %a, %b
  %minus = fneg float %p
  %e = call float @llvm.fma.f32(float %a, float %b, float %minus)
  ret float %e
}"""
FMA = "call float @llvm.fma.f32(float %a, float %b, float %minus)"
FROM_THE_LESSON = (1 + 2**-12, 1 + 2**-12, -(1 + 2**-11))

RIGHT = {"find-witnesses": WITNESSES, "catch-the-error": ERROR}
WRONG = [
    ("find-witnesses", WITNESSES | {"positive": FROM_THE_LESSON}, "positive", "wrong"),
    ("find-witnesses", WITNESSES | {"negative": (1 + 2**-8, 1 - 2**-8, -1)}, "negative", "wrong"),
    ("find-witnesses", WITNESSES | {"overflow": (1e30, 1e30, -1e38)}, "overflow", "wrong"),
    ("find-witnesses", WITNESSES | {"overflow": (1e30, 1e30, -1e60)}, "overflow", "wrong"),
    ("catch-the-error", ERROR.replace(FMA, "fadd float %p, %minus"), "exact", "wrong"),
    ("catch-the-error", ERROR.replace("float %minus)", "float %p)"), "exact", "wrong"),
]
