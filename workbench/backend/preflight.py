"""What would abort the back end, found first so that the message can say what to do."""

import re
from collections.abc import Iterator

from workbench.ir.amdgpu_calls import (
    BUFFER_OPS,
    CHIP_OPS,
    MATRIX_OPS,
    SELECTED_BY,
    buffer_op,
    chip_op,
)
from workbench.ir.core import Function, Instruction, Module, Operand
from workbench.ir.mlir_types import ValueType
from workbench.ir.printer import local_names, print_instruction
from workbench.rewrite.remarks import Remark
from workbench.support.errors import BackendError
from workbench.targets.buffers import check_atomic, check_buffer_op
from workbench.targets.chip_operations import check_chip_op
from workbench.targets.chips import Target
from workbench.targets.matrix_advice import BYTE_MEANINGS
from workbench.targets.matrix_calls import Unsupported, is_matrix_call, read_matrix_call
from workbench.targets.matrix_instructions import CORES
from workbench.targets.resolve import choose_target
from workbench.targets.special_intrinsics import CHOSEN_BY_THIRD_OPERAND, check_special_intrinsic

_OWNERS = {
    "amdgcn": "amdgpu",
    "x86": "x86",
    "aarch64": "aarch64",
    "nvvm": "nvptx",
    "riscv": "riscv",
}
_FAMILY_NAMES = {
    "amdgpu": "AMD GPUs",
    "x86": "x86",
    "aarch64": "AArch64",
    "nvptx": "NVIDIA GPUs",
    "riscv": "RISC-V",
}

_MOST_LANES = 2**15  # vectors are widened to a power of two, and a node has under 2^16 operands
_FLOAT_ATOMIC = re.compile(r"llvm\.amdgcn\.raw\.(?:ptr\.)?buffer\.atomic\.(fadd|fmax)\.")
_READS_BYTE_FLOATS = re.compile(r"llvm\.amdgcn\.(?!cvt\.scale).*\.[bf][fp]8\b")


def check_compilable(module: Module, target: Target) -> None:
    for function in module.definitions:
        if function.is_kernel and target.family != "amdgpu":
            raise BackendError(
                f"{target} cannot run @{function.name}, an amdgpu_kernel. Choose an AMD GPU."
            )
        if target.family == "amdgpu" and (lanes := _most_lanes(function)) > _MOST_LANES:
            raise BackendError(
                f"cannot compile @{function.name} for {target}: it has a vector of {lanes:,} "
                f"elements, and LLVM's back end takes at most {_MOST_LANES:,}. Use a loop."
            )
    # A refusal comes before a missing pass, which would only lead to it.
    calls = list(_calls(module))
    for find in (_refusal_text, _obstacle):
        for function, call in calls:
            if cause := find(call, function, target):
                text = print_instruction(call, local_names(function), metadata=False)
                line = module.source.lines.get(call.id)
                place = f"{module.source.name}:{line}" if line else "the IR"
                raise BackendError(
                    f"cannot compile @{function.name} for {target}: {cause}\n"
                    f"At {place}:\n  {text[:300]}"
                )


def target_remarks(module: Module, target: Target) -> list[Remark]:
    """On the AMD intrinsics in a run's input: those that the chip lacks, or reads differently."""
    remarks = []
    for function, call in _calls(module):
        if not call.op.startswith("llvm.amdgcn."):
            continue
        where = "load", "", function.name, call.name or call.op, call.id
        if refusal := _refusal(call, function, target):
            remarks.append(Remark("declined", refusal.code, refusal.text, *where))
            continue
        if is_matrix_call(call) and _in_table(target):
            read = read_matrix_call(call, target)
            if read.undefined:
                remarks.append(Remark("warning", "undefined-modifier", read.undefined, *where))
            if read.instruction.takes_scales and not read.scales:
                text = (
                    f"two literal zeros for scales select {read.instruction.mnemonic}, which does "
                    "not scale. At run time the byte 0 would mean 2^-127; 127 means 1"
                )
                remarks.append(Remark("note", "unscaled", text, *where))
        if _READS_BYTE_FLOATS.match(call.details.callee):
            if change := _change_of_meaning(module, function, target):
                remarks.append(Remark("warning", "fp8-meaning", change, *where))
    return remarks


def _most_lanes(function: Function) -> int:
    return max(each.type.lanes for each in function.values().values())


def _calls(module: Module) -> Iterator[tuple[Function, Instruction]]:
    """The first call in each function of each callee with the same constant arguments."""
    for function in module.definitions:
        if not any(op.startswith(("llvm.", "amdgpu.")) for op in function.ops):
            continue
        seen: set[object] = set()
        for inst in function.instructions():
            if callee := inst.details.callee:
                key = (callee, *_constants(inst)) if callee.startswith("llvm.amdgcn.") else callee
                if key not in seen:
                    seen.add(key)
                    yield function, inst


def _constants(call: Instruction) -> list[Operand | None]:
    """Those that can decide whether a chip has it."""
    if is_matrix_call(call):
        deciding = call.operands[3:]
    else:
        deciding = call.operands[2:3] if call.op in CHOSEN_BY_THIRD_OPERAND else ()
    return [None if isinstance(each, int) else each for each in deciding]


def _in_table(target: Target) -> bool:
    """The row that stands in for another chip cannot say what that one lacks."""
    return target.family != "amdgpu" or target.cpu == target.chip


def _refusal(call: Instruction, function: Function, target: Target) -> Unsupported | None:
    def result_used() -> bool:
        callee = call.details.callee
        results = {inst.id for inst in function.instructions() if inst.details.callee == callee}
        return any(not results.isdisjoint(inst.operands) for inst in function.instructions())

    atomic = _FLOAT_ATOMIC.match(call.details.callee)
    try:
        if call.op in MATRIX_OPS or (is_matrix_call(call) and _in_table(target)):
            read_matrix_call(call, target)
        elif call.op in BUFFER_OPS:
            check_buffer_op(buffer_op(call.details.callee), target, result_used=result_used())
        elif call.op in CHIP_OPS:
            check_chip_op(chip_op(call.details.callee), target)
        elif atomic and target.family == "amdgpu" and _in_table(target):
            value = ValueType.from_short(call.type.suffix)
            check_atomic(atomic[1], value, target, result_used=result_used())
        elif target.family == "amdgpu" and _in_table(target):
            check_special_intrinsic(call, target)
    except Unsupported as refusal:
        return refusal
    return None


def _refusal_text(call: Instruction, function: Function, target: Target) -> str | None:
    refusal = _refusal(call, function, target)
    return refusal.text if refusal else None


def _obstacle(call: Instruction, function: Function, target: Target) -> str | None:
    if call.op.startswith("llvm.matrix."):
        if ".nxv" in call.details.callee:
            return f"no back end takes {call.op}, and no pass can lower it on a scalable vector."
        return f"no back end takes {call.op}. Add the pass matrix-lower (or llvm:lower-matrix)."
    if call.op in SELECTED_BY:
        return f"{call.op} is still there. Add the pass {SELECTED_BY[call.op]}."
    owner = _OWNERS.get(call.op.split(".")[1]) if call.op.startswith("llvm.") else None
    if owner and owner != target.family:
        return f"{call.details.callee} exists only on {_FAMILY_NAMES[owner]}."
    if call.op == "llvm.amdgcn.fmad.ftz" and call.type.text not in target.mad:
        return f"it has no unfused mad for {call.type}."
    return None


def _change_of_meaning(module: Module, function: Function, target: Target) -> str:
    """An intrinsic's `fp8` and `bf8` are whatever the chip takes them for."""
    here = CORES[target.chip].byte_family if target.chip in CORES else ""
    if not module.target and not function.attributes.string("target-cpu"):
        others = (
            f"{chip} as {cores.byte_family}"
            for chip, cores in CORES.items()
            if cores.byte_family not in ("", here)
        )
        text = f"the IR names no chip. {target.chip} reads its fp8 and bf8 as {here}, "
        return here and f"{text}but {next(others)}. {BYTE_MEANINGS}"
    written_for = choose_target(module).target.chip
    there = CORES[written_for].byte_family if written_for in CORES else ""
    if not here or there in ("", here):
        return ""
    return (
        f"the bytes change meaning: fp8 and bf8 are {there} on {written_for}, which the IR names, "
        f"and {here} on {target.chip}. {BYTE_MEANINGS}"
    )
