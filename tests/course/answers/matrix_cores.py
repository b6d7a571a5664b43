PICKS = {
    "gfx90a": "v_mfma_f32_16x16x16f16",
    "gfx942": "v_mfma_i32_32x32x16_i8",
    "gfx950": "v_mfma_f32_16x16x32_bf16",
}


def tile(k, type="bf16"):
    v = f"vector<{k // 2}x{type}>"
    return f"""func.func @tile(%a: {v}, %b: {v}, %c: vector<16xf32>) -> vector<16xf32> {{
      %d = amdgpu.mfma 32x32x{k} %a * %b + %c blgp = none : {v}, {v}, vector<16xf32>
      return %d : vector<16xf32>
    }}"""


RIGHT = {
    "pick-the-instruction": PICKS,
    "find-the-lane": lambda i, j: (j + 32 * (i // 4 % 2), i % 4 + 4 * (i // 8)),
    "port-the-tile": tile(8),
}
ALSO_RIGHT = [("pick-the-instruction", {chip: each.upper() for chip, each in PICKS.items()})]
WRONG = [
    ("find-the-lane", lambda i, j: j, "lane", "wrong"),
    ("pick-the-instruction", PICKS | {"gfx90a": "v_mfma_f32_32x32x8f16"}, "gfx90a", "wrong"),
    ("pick-the-instruction", PICKS | {"gfx942": "v_mfma_i32_32x32x8i8"}, "gfx942", "wrong"),
    ("pick-the-instruction", PICKS | {"gfx950": "v_mfma_f32_32x32x16_bf16"}, "gfx950", "wrong"),
    ("find-the-lane", lambda i, j: (j + 32 * (i // 16), i % 16), "lane", "wrong"),
    ("find-the-lane", lambda i, j: (j + 32 * (i // 4 % 2), i % 4), "register", "wrong"),
    ("port-the-tile", tile(4), "gfx942", "wrong"),
    ("port-the-tile", tile(16), "gfx90a", "wrong"),
    ("port-the-tile", tile(8, "f16"), "gfx950", "wrong"),
]
