"""What would abort the back end, found first so that the message can say what to do."""

from workbench.errors import BackendError
from workbench.ir.core import Function, Instruction, Module
from workbench.ir.printer import local_names, print_instruction
from workbench.targets.chips import Target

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


def check_compilable(module: Module, target: Target) -> None:
    for function in module.definitions:
        if function.is_kernel and target.family != "amdgpu":
            raise BackendError(
                f"{target} cannot run @{function.name}, an amdgpu_kernel. Choose an AMD GPU."
            )
        seen = set()
        for inst in function.instructions():
            if inst.details.callee and inst.details.callee not in seen:
                seen.add(inst.details.callee)
                if cause := _obstacle(inst, function, target):
                    text = print_instruction(inst, local_names(function), metadata=False)
                    raise BackendError(
                        f"cannot compile @{function.name} for {target}: {cause}\n  {text[:300]}"
                    )


def _obstacle(call: Instruction, function: Function, target: Target) -> str | None:
    if call.op.startswith("llvm.matrix."):
        return f"no back end takes {call.op}. Add the pass matrix-lower (or llvm:lower-matrix)."
    if call.op.startswith("amdgpu."):
        needed = "select-mfma" if "mfma" in call.op or "wmma" in call.op else "lower-buffers"
        return f"{call.op} is still there. Add the pass {needed}, or see why it declined."
    owner = _OWNERS.get(call.op.split(".")[1]) if call.op.startswith("llvm.") else None
    if owner and owner != target.family:
        return f"{call.details.callee} exists only on {_FAMILY_NAMES[owner]}."
    if call.op == "llvm.amdgcn.fmad.ftz" and call.type.text not in target.mad:
        return f"it has no unfused mad for {call.type}."
    return None
