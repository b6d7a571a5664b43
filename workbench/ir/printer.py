"""Snapshots as LLVM IR text."""

import re
from collections.abc import Iterator, Mapping

from workbench.ir.core import Function, Global, Header, Instruction, Module, Operand
from workbench.ir.details import Details
from workbench.ir.opcodes import flags_text
from workbench.ir.tokens import quoted
from workbench.support.cache import snapshot_cache

_NUMBERED = re.compile(r'("[^"]*")| [#!]\d+')


def local_names(function: Function) -> dict[int, str]:
    """The name of each parameter, block and instruction, by id."""
    names = {parameter.id: parameter.name for parameter in function.parameters}
    for block in function.blocks:
        names[block.id] = block.name
        names.update({inst.id: inst.name for inst in block.instructions})
    return names


def print_instruction(inst: Instruction, names: Mapping[int, str], *, metadata: bool = True) -> str:
    _, name, _, _, operands, flags, details, attached = inst
    filled = _filled(details.template, operands, names)
    start = " = " if name else ""
    end = "".join([f", !{kind} {node}" for kind, node in attached]) if attached and metadata else ""
    return f"{name}{start}{details.head}{flags_text(flags)}{filled}{end}"


def unnumbered(details: Details) -> Details:
    """Without the numbers of its attribute group and metadata, which LLVM gives anew at each print.

    It still has all that is unmodelled, as text. `contents` compares the metadata arguments.
    """
    call = details.call
    if not call or not (call.group or call.metadata_arguments):
        return details
    arguments = tuple(each for each in call.metadata_arguments if not each.startswith("!"))
    template = _NUMBERED.sub(lambda found: found[1] or "", details.template)
    call = call._replace(group="", metadata_arguments=arguments)
    return details._replace(template=template, call=call)


def print_header(header: Header, *, defined: bool = True) -> str:
    parameters = [
        _words(p.type, p.attributes, p.name if defined else "") for p in header.parameters
    ]
    if header.variadic:
        parameters.append("...")
    metadata = _words(*(f"!{kind} {node}" for kind, node in header.metadata))
    return _words(
        "define" if defined else _words("declare", metadata),
        header.linkage,
        *header.specifiers,
        header.convention,
        header.result_attributes,
        header.returns,
        f"@{quoted(header.name)}({', '.join(parameters)})",
        header.unnamed_addr,
        "" if header.address_space is None else f"addrspace({header.address_space})",
        header.group or header.attributes,
        header.unmodelled,
        metadata if defined else "",
    )


def print_global(variable: Global) -> str:
    value, contents = variable.initializer, _words(variable.type, variable.initializer)
    if value and variable.kind in ("alias", "ifunc"):
        contents = f"{variable.type}, {_words('' if value.expression else value.type, value)}"
    clauses = [f"align {variable.align}"] if variable.align else []
    clauses += [f"!{kind} {node}" for kind, node in variable.metadata]
    return _words(
        f"@{quoted(variable.name)} =",
        variable.linkage,
        *variable.specifiers,
        variable.unnamed_addr,
        f"addrspace({variable.address_space})" if variable.address_space else "",
        "externally_initialized" if variable.externally_initialized else "",
        variable.kind,
        ", ".join([contents + variable.unmodelled, *clauses]),
        variable.group or variable.attributes,
    )


def function_lines(function: Function) -> Iterator[tuple[int | None, str]]:
    """Each piece of text with its instruction's id. A `switch` is one piece of several lines."""
    if not function.blocks:
        yield None, print_header(function.header, defined=False)
        return
    names, records = local_names(function), function.debug_records
    implicit_entry = f"%{sum(p.name[1:].isdigit() for p in function.parameters)}"
    yield None, print_header(function.header) + " {"
    for index, block in enumerate(function.blocks):
        if index:
            yield None, ""
        if index or block.name != implicit_entry:
            yield None, f"{block.name[1:]}:"
        for inst in block.instructions:
            if records:
                for record in records.get(inst.id, ()):
                    yield None, "    " + _filled(record.template, record.operands, names)
            yield inst.id, "  " + print_instruction(inst, names)
    yield None, "}"


def print_function(function: Function) -> str:
    return "\n".join([text for _, text in function_lines(function)])


def module_lines(module: Module) -> Iterator[tuple[int | None, str]]:
    """As `function_lines`, for the whole module."""
    settings = {
        "source_filename": module.source_filename,
        "target datalayout": module.data_layout,
        "target triple": module.triple,
    }
    start = [
        *module.assembly,
        *(f"{name} = type {body or 'opaque'}" for name, body in module.types.items()),
        *module.unmodelled,
        *map(print_global, module.globals),
    ]
    sections: list[list[tuple[int | None, str]]] = [
        [(None, f'{key} = "{value}"') for key, value in settings.items() if value],
        [(None, line) for line in start],
        *(list(function_lines(function)) for function in module.functions),
        [(None, f"attributes {name} = {{ {each} }}") for name, each in module.groups.items()],
        [(None, f"{name} = {node.text}") for name, node in module.metadata.items()],
    ]
    for index, section in enumerate(filter(None, sections)):
        if index:
            yield None, ""
        yield from section


@snapshot_cache(8)
def print_module(module: Module) -> str:
    return "\n".join([text for _, text in module_lines(module)]) + "\n"


def _words(*parts: object) -> str:
    return " ".join([str(part) for part in parts if part])


def _filled(template: str, operands: tuple[Operand, ...], names: Mapping[int, str]) -> str:
    words = []
    for each in operands:  # before Python 3.12, a comprehension costs a call
        words.append(names[each] if isinstance(each, int) else each.text)
    return template % tuple(words)
