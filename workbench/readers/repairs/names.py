"""Repairs for the names of functions and variables."""

import re
from collections import Counter

from workbench.ir.tokens import GLOBAL, quoted
from workbench.readers.repairs.scan import Repair, listed, opcode_of, substitute

_CALLS = ("define", "declare", "call", "invoke")
_CALLEE_START = re.compile(r'"[^"]*"|%[-\w.$]+\(|@')
_OPERATOR = re.compile(r"operator\s*(?:\(\)|[-<=>]+)|->")
# What can follow a list of arguments, but not the parameters inside a C++ name.
_AFTER_ARGUMENTS = re.compile(
    r"\s*(?:$|[,;{]|#\d)|\s+(?:!|\[ |(?!const|volatile)[a-z_]+\b(?![<:(]))"
)
_VARIABLE = re.compile(r'^[ \t]*[@$]([^"=\n][^=\n]*?) += ', re.M)
_SCOPED = re.compile(
    r"@((?:(?:vtable|typeinfo(?: name)?|guard variable) for )[\w:]+|\w+(?:::\w+)+)"
)
_FUNCTION = re.compile(rf"\s*(define|declare)\b[^@]*({GLOBAL})")
_LONGEST_NAME = 4_000


def demangled_names(text: str) -> Repair | None:
    """Compiler Explorer shows `@_Z4lerpfff` as `@lerp(float, float, float)`."""
    callees = [_callee(line) for line in text.split("\n") if opcode_of(line) in _CALLS]
    found = dict.fromkeys([*callees, *_VARIABLE.findall(text), *_SCOPED.findall(text)])
    short = {name: _short(name) for name in found if name}
    taken = Counter(short.values())
    # Overloads share a short name, so they keep their parameters.
    new = {
        name: quoted(short[name] if taken[short[name]] == 1 else name)
        for name in short
        if quoted(name) != name
    }
    if not new:
        return None
    used = []

    def renamed(match: re.Match[str]) -> str:
        used.append(f"@{new[match[2]]}")
        return (match[1] + new[match[2]]).ljust(len(match[0]))

    names = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    text = substitute(rf"([@$])({names})(?![-\w.$])", renamed, text)
    note = f"demangled names are no IR, so they were read as {listed(used)}"
    return Repair(text, "demangled-name", note) if used else None


def doubled_declarations(text: str) -> Repair | None:
    """A declaration goes if it repeats an earlier one, or if the function is defined too."""
    lines = text.split("\n")
    heads = [(i, found) for i, line in enumerate(lines) if (found := _FUNCTION.match(line))]
    defined = {found[2] for _, found in heads if found[1] == "define"}
    seen, doubled = set(), []
    for index, found in heads:
        spelling = re.sub(r"\s|#\d+", "", lines[index])
        if found[1] == "declare" and (spelling in seen or found[2] in defined):
            lines[index] = ""
            doubled.append(found[2])
        seen.add(spelling)
    note = f"a second declaration of {listed(doubled)} was left out"
    return Repair("\n".join(lines), "doubled-declaration", note) if doubled else None


def _callee(line: str) -> str:
    """All between the `@` and the arguments."""
    start = next((m for m in _CALLEE_START.finditer(line) if m[0][0] != '"'), None)
    if not start or start[0] != "@" or line.startswith('"', start.end()):
        return ""
    rest, depth, opened = line[start.end() :], 0, 0
    if re.match(r"llvm\.|[-\w.$]+\s*(?:,|to\s)", rest):  # an intrinsic, or inside a cast
        return ""
    for bracket in re.finditer(r"[()]", rest):
        if bracket[0] == "(":
            opened, depth = opened if depth else bracket.start(), depth + 1
        elif (depth := depth - 1) < 0 or opened > _LONGEST_NAME:
            break
        elif not depth and _AFTER_ARGUMENTS.match(rest, bracket.end()):
            name = _OPERATOR.sub("", rest[:opened])
            if name.count("<") == name.count(">"):
                return rest[:opened].strip()
    return ""


def _short(name: str) -> str:
    """Without parameters, a template's result type, or Rust's hash."""
    plain = re.fullmatch(r"(?:[\w:*&]+ )*?([\w:]+(?:<[^()]*>)?)\([^()]*\)(?: const)?", name)
    return plain[1] if plain and "operator" not in name else re.sub(r"::h[0-9a-f]{16}$", "", name)
