"""The chips that have the other intrinsics of matrix kernels: sparse, 8-bit and cross-lane."""

import re

from workbench.targets.chips import Target
from workbench.targets.matrix_calls import require

_GFX12 = "gfx1200 gfx1201"
_GFX11_AND_12 = f"gfx1100 gfx1151 {_GFX12}"
_BYTES = r"(?:i8|[bf][fp]8\.[bf][fp]8)"
_DENSE = "The dense instructions are in wb.catalogue(target)"
_CONVERT = "Convert with integer operations"
_EXCHANGE = "llvm.amdgcn.ds.bpermute moves values between lanes from gfx803 on"
_PLAIN_LOAD = "Load each lane's elements one by one"
# What follows `llvm.amdgcn.`, the chips that have it, and what to do on the others.
_ROWS = [
    (r"smfmac\.\w+\.(?:16x16x32|32x32x16)\.b?f16", "gfx942 gfx950", _DENSE),
    (rf"smfmac\.\w+\.(?:16x16x64|32x32x32)\.{_BYTES}", "gfx942 gfx950", _DENSE),
    (r"smfmac", "gfx950", _DENSE),
    (r"swmmac\.\w+\.(?:16x16x32|16x16x64\.iu4)", _GFX12, _DENSE),
    (
        r"cvt\.(?:(?:pk\.)?f32\.[bf][fp]8|(?:pk|sr)\.[bf][fp]8\.f32)$",
        f"gfx942 gfx950 {_GFX12}",
        _CONVERT,
    ),
    # llc 22 emits these for the earlier chips too, which lack the instructions.
    (r"cvt\.scalef32\.(?!(?:sr\.)?pk(?:8|16)\.)\w+", "gfx950", _CONVERT),
    (r"dot4\.f32", _GFX12, "Convert to f32 and multiply"),
    (r"permlane(?:16|32)\.swap", "gfx950", _EXCHANGE),
    (r"permlanex?16\.var", _GFX12, _EXCHANGE),
    (r"permlanex?16", f"gfx1030 {_GFX11_AND_12}", _EXCHANGE),
    (r"permlane64", _GFX11_AND_12, _EXCHANGE),
    (r"ds\.read\.tr\d+", "gfx950", _PLAIN_LOAD),
    (r"global\.load\.tr", _GFX12, _PLAIN_LOAD),
]


def check_special_intrinsic(callee: str, target: Target) -> None:
    """Raises `Unsupported` if the table has it, and the chip does not."""
    for pattern, chips, advice in _ROWS:
        if re.match(rf"llvm\.amdgcn\.{pattern}\b", callee):
            require(
                target.chip in chips.split(),
                "not-on-chip",
                f"{target.chip} has no instruction for {callee}. "
                f"It exists on: {', '.join(chips.split())}. {advice}.",
            )
            return
