"""The copy of a module that LLVM is given for a target. The user's module stays as it is."""

from dataclasses import replace

from workbench.ir.attributes import edit_attributes, without
from workbench.ir.core import Module
from workbench.ir.types import pointer
from workbench.rewrite.build import new
from workbench.rewrite.editor import Editor
from workbench.rewrite.passes import function_pass
from workbench.targets.chips import Target
from workbench.targets.resolve import family_of

# Function attributes beat the target machine, so these go when the user chose a target.
CHIP_ATTRIBUTES = ("target-cpu", "target-features", "tune-cpu", "min-legal-vector-width")

_AMDGPU_STACK = 5


def machine_for(module: Module, target: Target) -> tuple[str, str, str]:
    """The module's own triple stays where it fits the chip: it names the system's conventions."""
    fits = family_of(module.triple) == target.family
    fits &= target.family != "riscv" or module.triple.startswith("riscv64")
    return module.triple if fits else target.triple, target.cpu, target.features


def for_back_end(module: Module, target: Target) -> Module:
    dropped = {"optnone", *(CHIP_ATTRIBUTES if module.target else ())}
    module = edit_attributes(module, lambda attributes: without(attributes, dropped))
    if family_of(module.triple) == target.family:
        return module
    if target.family == "amdgpu" and has_stack(module):
        module = _stack_to_private_memory.run(module, target).module
    return replace(module, triple="", data_layout="")


def has_stack(module: Module) -> bool:
    return any("alloca" in function.ops for function in module.definitions)


@function_pass("private-stack")
def _stack_to_private_memory(fn: Editor) -> None:
    """AMD GPUs have their stack in an address space of its own."""
    for node in fn:
        if node.op == "alloca" and node.type.address_space == 0:
            details = node.details
            slot = new(
                "alloca",
                *node.operands,
                type=pointer(_AMDGPU_STACK),
                element=details.element,
                align=details.align,
            )
            markers = [user for user in node.uses if user.op.startswith("llvm.lifetime.")]
            fn.replace(node, new("addrspacecast", slot, type=node.type))
            for marker in markers:
                fn.erase(marker)
