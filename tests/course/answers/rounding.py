import numpy as np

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


def kernel(cure, flag="contract"):
    return f"""define float @root(float %x, float %scale) {{
      %p = fmul {flag} float %x, %scale
      %s = fadd {flag} float %p, 0.25
      %t = {cure}
      %r = call float @llvm.sqrt.f32(float %t)
      ret float %r
    }}"""


CLAMP = "call float @llvm.maxnum.f32(float %s, float 0.0)"
CURE = "cure-the-kernel"
RIGHT = {"find-witnesses": WITNESSES, CURE: kernel(CLAMP), "catch-the-error": ERROR}
ALSO_RIGHT = [
    ("find-witnesses", {key: np.array(each) for key, each in WITNESSES.items()}),
    (
        CURE,
        kernel("fcmp olt float %s, 0.0\n%u = select i1 %t, float 0.0, float %s").replace(
            "(float %t)", "(float %u)"
        ),
    ),
]
WRONG = [
    (CURE, kernel("fadd float %s, 0.0", flag=""), "at_the_edge", "wrong"),
    (CURE, kernel("call float @llvm.fabs.f32(float %s)"), "at_the_edge", "wrong"),
    (CURE, kernel("fadd float %s, 0x3E40000000000000"), "at_the_edge", "wrong"),
    (CURE, kernel("fmul float 0.0, 0.0"), "elsewhere", "wrong"),
    ("find-witnesses", WITNESSES | {"negative": (1, ..., ...)}, "negative", "wrong"),
    ("find-witnesses", WITNESSES | {"negative": "a b c"}, "negative", "wrong"),
    ("find-witnesses", WITNESSES | {"positive": FROM_THE_LESSON}, "positive", "wrong"),
    ("find-witnesses", WITNESSES | {"negative": (1 + 2**-8, 1 - 2**-8, -1)}, "negative", "wrong"),
    ("find-witnesses", WITNESSES | {"overflow": (1e30, 1e30, -1e38)}, "overflow", "wrong"),
    ("find-witnesses", WITNESSES | {"overflow": (1e30, 1e30, -1e60)}, "overflow", "wrong"),
    ("catch-the-error", ERROR.replace(FMA, "fadd float %p, %minus"), "exact", "wrong"),
    ("catch-the-error", ERROR.replace("float %minus)", "float %p)"), "exact", "wrong"),
]
