import workbench as wb

TWIN_ADDS = """define float @f(float %a, float %b, float %c) {
  %m = fmul contract float %a, %b
  %x = fadd contract float %m, %c
  %y = fadd contract float %m, %c
  %r = fdiv float %x, %y
  ret float %r
}"""

RIGHT = {
    "turn-the-tables": TWIN_ADDS,
    "shortest-pipeline": ["llvm:sroa", "cse", "dce", "fma"],
    "one-for-all": ["dce", "fma", "cse", "fma"],
}
ALSO_RIGHT = [
    ("shortest-pipeline", "llvm:sroa, dce, cse, fma"),
    ("one-for-all", ("fma", "dce", "fma", "cse", "fma")),
]
WRONG = [
    ("turn-the-tables", wb.example("order_matters"), "cse_first_wins", "wrong"),
    ("turn-the-tables", TWIN_ADDS.replace("contract", ""), "cse_first_wins", "wrong"),
    ("shortest-pipeline", ["cse", "llvm:sroa", "dce", "fma"], "three_left", "wrong"),
    ("shortest-pipeline", ["llvm:O2", "fma"], "three_left", "wrong"),
    ("shortest-pipeline", ["dce", "llvm:sroa", "cse", "dce", "fma"], "fewest_passes", "wrong"),
    ("one-for-all", ["dce", "fma", "cse"], "each_case", "goal"),
    ("one-for-all", ["dce", "cse", "fma"], "each_case", "goal"),
    ("one-for-all", ["fma", "cse", "fma", "dce"], "mixtures", "goal"),
]
