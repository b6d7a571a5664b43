"""The chips that have the other intrinsics of matrix kernels: 8-bit, cross-lane and copying."""

import functools
import re

from workbench.ir.constants import Const
from workbench.ir.core import Instruction
from workbench.targets.chips import Target
from workbench.targets.matrix_calls import require

_GFX12 = "gfx1200 gfx1201 gfx1250"
_GFX11_AND_12 = f"gfx1100 gfx1151 {_GFX12}"
_GFX9 = "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950"
_THROUGH_REGISTERS = "Load the values, and store them to shared memory"
_CONVERT = "Convert with integer operations"
_EXCHANGE = "llvm.amdgcn.ds.bpermute moves values between lanes from gfx803 on"
_PLAIN_LOAD = "Load each lane's elements one by one"
# What follows `llvm.amdgcn.`, the chips that have it, and what to do on the others.
_ROWS = [
    (
        r"cvt\.(?:(?:pk\.)?f32\.[bf][fp]8|(?:pk|sr)\.[bf][fp]8\.f32)$",
        f"gfx942 gfx950 {_GFX12}",
        _CONVERT,
    ),
    # llc 22 emits these for the earlier chips too, which lack the instructions.
    (r"cvt\.scalef32\.(?!(?:sr\.)?pk(?:8|16)\.)\w+", "gfx950", _CONVERT),
    (r"dot4\.f32", "gfx1200 gfx1201", "Convert to f32 and multiply"),
    (r"permlane16\.swap", "gfx950 gfx1250", _EXCHANGE),
    (r"permlane32\.swap", "gfx950", _EXCHANGE),
    (r"permlanex?16\.var", _GFX12, _EXCHANGE),
    (r"permlanex?16", f"gfx1030 {_GFX11_AND_12}", _EXCHANGE),
    (r"permlane64", _GFX11_AND_12, _EXCHANGE),
    (r"ds\.read\.tr\d+", "gfx950", _PLAIN_LOAD),
    (r"global\.load\.tr", _GFX12, _PLAIN_LOAD),
    (r"ds\.load\.tr\d+", "gfx1250", _PLAIN_LOAD),
    (r"load\.to\.lds", f"{_GFX9} gfx1030", _THROUGH_REGISTERS),
    (r"update\.dpp", f"gfx803 {_GFX9} gfx1030 {_GFX11_AND_12}", _EXCHANGE),
]
CHOSEN_BY_THIRD_OPERAND = _DPP, _COPY = "llvm.amdgcn.update.dpp", "llvm.amdgcn.load.to.lds"
_ACROSS_ROWS = (0x130, 0x134, 0x138, 0x13C, 0x142, 0x143)  # DPP's wave shifts and row broadcasts


def check_special_intrinsic(call: Instruction, target: Target) -> None:
    """Raises `Unsupported` if the table has it, and the chip does not."""
    what, row = call.details.callee, _row(call.details.callee)
    third = call.operands[2] if len(call.operands) > 2 else None
    number = third.number if isinstance(third, Const) else None
    if call.op == _DPP and number in _ACROSS_ROWS:
        what, row = "a DPP shift or broadcast across rows", (f"gfx803 {_GFX9}", _EXCHANGE)
    elif call.op == _COPY and number in (12, 16):
        what, row = (
            f"a copy of {number} bytes a lane to shared memory",
            ("gfx950", "Copy 4 at a time"),
        )
    if row:
        chips, advice = row[0].split(), row[1]
        require(
            target.chip in chips,
            "not-on-chip",
            f"{target.chip} has no instruction for {what}. "
            f"It exists on: {', '.join(chips)}. {advice}.",
        )


@functools.lru_cache(maxsize=256)
def _row(callee: str) -> tuple[str, str] | None:
    fitting = (row for row in _ROWS if re.match(rf"llvm\.amdgcn\.{row[0]}\b", callee))
    return next(((chips, advice) for _, chips, advice in fitting), None)
