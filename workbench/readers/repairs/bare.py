"""The repair for instructions that stand in no function."""

import re

from workbench.ir.opcodes import OPCODES, TERMINATORS
from workbench.ir.tokens import LOCAL
from workbench.readers.instruction import read_form
from workbench.readers.repairs.scan import (
    LABEL,
    RESULT,
    Repair,
    listed,
    opcode_of,
    scan,
    substitute,
)

_NAME = "fragment"
_OPCODES = {*OPCODES, *TERMINATORS, "atomicrmw", "cmpxchg", "fence", "va_arg"}


def bare_instructions(text: str) -> Repair | None:
    """What they use and do not define becomes a parameter, and the last value is returned."""
    lines = text.split("\n")
    opcodes = [opcode_of(line) for line in lines]
    if "define" in opcodes or _OPCODES.isdisjoint(opcodes):
        return None
    inside = [i for i, line in enumerate(lines) if _is_in_body(line)]
    first, end = inside[0], inside[-1] + 1
    body, entry, outside_phis = _entered(_with_names_for_free_numbers(lines[first:end]))
    free = _free(body)
    exits = [name for name, type in free.items() if type == "label" and name != entry]
    parameters = {name: type for name, type in free.items() if type != "label"}
    if all(name[1:].isdecimal() for name in parameters):
        parameters = dict(sorted(parameters.items(), key=lambda each: float(each[0][1:])))
    returns, ending, said = _ending(body)
    signature = ", ".join(f"{type} {name}" for name, type in parameters.items())
    start = f"{entry[1:]}:" + (f" br label %{label[1]}" if (label := _label(body)) else "")
    body[0] = f"define {returns} @{_NAME}({signature}) {{ {start} {body[0]}"
    leave = "ret void" if returns == "void" else f"ret {returns} poison"
    closing = " ".join([ending, *(f"{name[1:]}: {leave}" for name in exits), "}"])
    rest = [line if line.strip() != "}" else "" for line in lines[end:]]
    # On a later line if there is one, so that an error at the end of the last one stays there.
    rest[:1] = [" ".join([closing, *rest[:1]])]
    note = f"bare instructions became @{_NAME}({listed(parameters)}), which returns {said}"
    if outside_phis:
        note += f"; {listed(outside_phis)} came from blocks that are missing, and is a parameter"
    if exits:
        note += f"; it returns where they branch to {listed(exits)}"
    return Repair("\n".join([*lines[:first], *body, *rest]), "bare-instructions", note)


def _is_in_body(line: str) -> bool:
    opcode = opcode_of(line)
    is_result = bool(RESULT.match(line)) and opcode != "type"
    return is_result or opcode in _OPCODES or bool(LABEL.match(line)) or opcode == "]"


def _label(body: list[str]) -> re.Match[str] | None:
    return LABEL.match(body[0])


def _defined(body: list[str]) -> set[str]:
    results = {found[1] for found in map(RESULT.match, body) if found}
    return results | {f"%{found[1]}" for found in map(LABEL.match, body) if found}


def _free(body: list[str]) -> dict[str, str]:
    """The type of each value and label that is used and not defined, in the order of first use."""
    defined, free = _defined(body), dict[str, str]()
    for line in body:
        for name, type in scan(line).operands:
            if name[0] == "%" and name not in defined:
                free.setdefault(name, type)
    return free


def _with_names_for_free_numbers(body: list[str]) -> list[str]:
    """LLVM wants numbers in rising order, and parameters come first."""
    lowest = min((float(name[1:]) for name in _defined(body) if name[1:].isdecimal()), default=None)
    new = {
        name: f"%{'block' if type == 'label' else 'value'}.{name[1:]}"
        for name, type in _free(body).items()
        if name[1:].isdecimal() and (type == "label" or (lowest and float(name[1:]) > lowest))
    }
    return substitute(LOCAL, lambda use: new.get(use[0], use[0]), "\n".join(body)).split("\n")


def _entered(body: list[str]) -> tuple[list[str], str, list[str]]:
    """The body, its entry block's name, and the phis that were left out of it.

    A loop that is entered from one missing block keeps its phis: that block is the entry.
    """
    defined = _defined(body)
    sources = {
        index: {name for name, type in scan(line).operands if type == "label"} - defined
        for index, line in enumerate(body)
        if opcode_of(line) == "phi"
    }
    missing = {name for names in sources.values() for name in names}
    if len(missing) == 1 and _label(body) and sources.get(1):
        return body, missing.pop(), []
    cut = {index for index, names in sources.items() if names}
    phis = [body[index].split()[0] for index in sorted(cut)]
    kept = ["" if index in cut else line for index, line in enumerate(body)]
    return kept, "%start" if "%entry" in {*defined, *_free(kept)} else "%entry", phis


def _ending(body: list[str]) -> tuple[str, str, str]:
    """The result type, the `ret` to add, and the words for them."""
    for line in body:
        if opcode_of(line) == "ret":
            returns = (scan(line).types or ["void"])[0]
            ends = opcode_of(body[-1]) in {*TERMINATORS, "]"}
            return returns, "" if ends else "unreachable", "what their ret does"
    if opcode_of(body[-1]) in {*TERMINATORS, "]"}:
        return "void", "", "nothing"
    result = RESULT.match(body[-1])
    returns = _result_type(body[-1][result.end() :]) if result else "void"
    if not result or returns == "void":
        return "void", "ret void", "nothing"
    return returns, f"ret {returns} {result[1]}", f"the last value, {result[1]}"


def _result_type(instruction: str) -> str:
    typed_pointer = rf"(?:{LOCAL}|\w+|<[^<>]*>|\[[^][]*\])( addrspace\(\d+\))?\*+"
    plain = re.sub(typed_pointer, lambda found: f"ptr{found[1] or ''}", instruction)
    try:
        return read_form(" ".join(plain.partition(", !")[0].split()), {}).type.text
    except (ValueError, LookupError, StopIteration, RecursionError):
        return "void"  # LLVM will say what is wrong with the line
