"""How a target computes on a float type, in a function's denormal mode."""

from collections.abc import Sequence
from typing import Literal

from workbench.ir.core import Function
from workbench.ir.function_attributes import denormal_mode
from workbench.ir.types import Type
from workbench.numerics.arithmetic import Arithmetic, Tininess
from workbench.numerics.denormals import FLUSH, DenormalMode
from workbench.targets.chips import Target

# x86 and NVIDIA were measured. Arm's rule is from its manual. AMD's is the one by which LLVM folds
# a mad, and by which a mad equals a flushing multiply and add.
_TININESS: dict[str, Tininess] = {"aarch64": "exact", "amdgpu": "rounded"}

# The types whose denormals a family's hardware can flush.
_CAN_FLUSH = {"x86": ("float", "double"), "nvptx": ("half", "float"), "riscv": ()}

# These have a float mad, but LLVM gives llvm.fmuladd their full-rate fma.
_PREFERS_FLOAT_FMA = ("gfx906", "gfx908", "gfx90a")


def arithmetic_for(function: Function, type: Type, target: Target) -> Arithmetic:
    return Arithmetic(denormal_mode(function, type), _TININESS.get(target.family, "unbounded"))


def inherited(own: Arithmetic, callers: Sequence[Function], type: Type) -> Arithmetic:
    """A `dynamic` mode is that of the nearest caller that states one."""
    mode = own.mode
    for caller in reversed(callers):
        pairs = zip(mode, denormal_mode(caller, type), strict=True)
        mode = DenormalMode(*(outer if kind == "dynamic" else kind for kind, outer in pairs))
    return Arithmetic(mode, own.tininess)


def can_flush(target: Target, type: Type) -> bool:
    return target.family not in _CAN_FLUSH or type.scalar.text in _CAN_FLUSH[target.family]


def fmuladd_form(
    function: Function, type: Type, target: Target, *, other: bool = False
) -> Literal["fma", "mad", "separate"]:
    """What the back end makes of `llvm.fmuladd`, or the `other` thing that LangRef allows."""
    if other:
        return "separate" if fmuladd_form(function, type, target) == "fma" else "fma"
    name, flushing = type.scalar.text, denormal_mode(function, type) == FLUSH
    if flushing and name in target.mad:
        return "fma" if name == "float" and target.chip in _PREFERS_FLOAT_FMA else "mad"
    if flushing and name == "half" and target.family == "amdgpu":
        return "separate"
    if name == "bfloat" and target.family == "amdgpu" and "half" in target.native and not flushing:
        # The back end fuses it in float, and rounds again; LangRef allows only the true fma.
        return "fma"
    return "fma" if name in target.fast_fma else "separate"
