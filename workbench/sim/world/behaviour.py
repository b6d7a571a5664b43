"""What attributes leave a callee that is only declared free to do."""

from typing import NamedTuple

from workbench.analysis.effects import overrides_attributes
from workbench.ir.attributes import NO_ATTRIBUTES, Attributes, Memory, ModRef
from workbench.ir.core import Function, Instruction
from workbench.sim.library.names import is_library
from workbench.sim.world.inputs import World

_INERT_BUNDLES, _READING_BUNDLES = {"ptrauth", "kcfi", "convergencectrl"}, {"deopt", "funclet"}


class Behaviour(NamedTuple):
    attributes: Attributes
    arguments: list[Attributes]
    result: Attributes
    memory: Memory
    may_unwind: bool
    may_stop: bool
    may_return: bool
    may_give_poison: bool = False  # by its declaration; a call that rules it out is then undefined

    @property
    def only_reads(self) -> bool:
        """So a pass may repeat, merge or move it. What it leaves in `errno` is not looked at."""
        return (
            ModRef.WRITE not in self.memory.arguments | self.memory.inaccessible | self.memory.other
        )

    def reads(self, argument: Attributes) -> bool:
        blind = argument.has_any("writeonly", "readnone", "initializes")
        return ModRef.READ in self.memory.arguments and not blind

    def writes(self, argument: Attributes) -> bool:
        return ModRef.WRITE in self.memory.arguments and not argument.has_any(
            "readonly", "readnone"
        )


def behaviour_of(inst: Instruction, callee: str, caller: Function, world: World) -> Behaviour:
    """It keeps the promises of both versions, since a pass may add what it knows of a library."""
    site = inst.details.call
    assert site
    attributes, result, memory = site.attributes, site.result_attributes, site.attributes.memory
    arguments = [site.operand_attributes[index] for index in site.arguments]
    gives_values = is_library(callee) or callee.startswith("llvm.")
    for module in (world.after, world.before):
        if declared := module.by_name.get(callee):
            attributes, memory = (
                attributes | declared.attributes,
                memory & declared.attributes.memory,
            )
            result |= declared.header.result_attributes
            gives_values |= "noundef" in declared.header.result_attributes
            stated = [each.attributes for each in declared.parameters]
            stated += [NO_ATTRIBUTES] * len(arguments)
            arguments = [own | more for own, more in zip(arguments, stated, strict=False)]
    tags = {each.tag for each in site.bundles} - _INERT_BUNDLES
    if tags - _READING_BUNDLES:
        memory = Memory()
    elif tags:
        memory = Memory(*(each | ModRef.READ for each in memory))
    if site.assembly and overrides_attributes(inst):
        memory = memory._replace(inaccessible=ModRef.READWRITE)
    silent = site.assembly is not None and "unwind" not in site.assembly.keywords
    silent |= inst.op != "invoke" and "nounwind" in caller.attributes
    stated_to_end = "willreturn" in attributes or "willreturn" in caller.attributes
    found = Behaviour(
        attributes,
        arguments,
        result,
        memory,
        may_unwind="nounwind" not in attributes and not silent,
        may_stop=not stated_to_end and site.assembly is None,
        may_return="noreturn" not in attributes,
        may_give_poison=not gives_values and "nocreateundeforpoison" not in attributes,
    )
    # What has no effect and never ends makes no progress.
    must_progress = "mustprogress" in attributes or "mustprogress" in caller.attributes
    return found._replace(may_stop=False) if found.only_reads and must_progress else found
