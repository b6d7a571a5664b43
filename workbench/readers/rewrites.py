"""Texts that hold a program twice, before and after a rewrite: where each side is."""

import re
from typing import NamedTuple

from workbench.ir.tokens import GLOBAL, LOCAL
from workbench.readers.llvm.repairs.scan import RESULT, blank, find, substitute

_ARROW = re.compile(r"^[ \t]*(?:(?:=+|-+)(?:>|&gt;)|[⇒→])[ \t]*$", re.M)
# What Alive2 prints above the source, and below the target.
_RULE = re.compile(r"^[ \t]*-{10,}[ \t]*$", re.M)
_OUTCOME = re.compile(
    r"^[ \t]*(?:Transformation (?:doesn't|seems)|ERROR: |WARNING: |Summary:|Example:|\*{10})", re.M
)
_NAME = re.compile(rf"^[ \t]*define\b[^@\n]*({GLOBAL})", re.M)
_ON_ONE_LINE = r".*\{.*\b(?:ret|unreachable)\b.*\}[ \t]*(?:;.*)?$"
_TO_ITS_BRACE = r"(?s:.*?)(?:(?:^|\b(?:ret [^\n{]*|unreachable))[ \t]*\}[ \t]*(?:;.*)?$|\Z)"
_DEFINITION = re.compile(rf"{_NAME.pattern}(?:{_ON_ONE_LINE}|{_TO_ITS_BRACE})", re.M)
_SIDE_IN_NAME = re.compile(r"(?<=^@)src|(?<=[._])src$")
_OTHER_TWINS = {"@source": "@target", "@before": "@after"}
# What a module has below its last function.
_BELOW = re.compile(r"(?:\s*(?:attributes |declare |!|;(?! ModuleID)).*)*")


class Rewrite(NamedTuple):
    """The spans of the two sides of an arrow."""

    label: str
    before: tuple[int, int]
    after: tuple[int, int]
    is_report: bool  # Alive2's words stand round it


def arrows(text: str) -> list[Rewrite]:
    """Rewrites as reviews write them, and as Alive2 reports them: one for each `=>`."""
    has_tip = any(tip in text for tip in ("=>", "->", "&gt;", "⇒", "→"))  # quicker to look for
    marks = list(_ARROW.finditer(text)) if has_tip else []
    found, start, line, counted = [], 0, 1, 0
    for number, arrow in enumerate(marks, 1):
        limit = marks[number].start() if number < len(marks) else len(text)
        rules = list(_RULE.finditer(text, start, arrow.start()))
        start = rules[-1].end() if rules else start
        ends = [each.search(text, arrow.end(), limit) for each in (_OUTCOME, _RULE)]
        end = min((each.start() for each in ends if each), default=limit)
        if end == limit < len(text) and (own := _DEFINITION.search(text, arrow.end(), limit)):
            end = own.end()
        line, counted = line + text.count("\n", counted, arrow.start()), arrow.start()
        name = _NAME.search(text, start, arrow.start())
        label = f"{name[1]} at line {line}" if name else f"line {line}"
        is_report = bool(rules or ends[0])
        found.append(Rewrite(label, (start, arrow.start()), (arrow.end(), end), is_report))
        start = end
    return found


def redefinition(text: str) -> Rewrite | None:
    """Two versions with no arrow: the second begins where a function is defined again."""
    names, end = set(), 0
    for each in _DEFINITION.finditer(text):
        if each[1] in names:
            middle = below.end() if (below := _BELOW.match(text, end)) else end
            return Rewrite(each[1], (0, middle), (middle, len(text)), is_report=False)
        names.add(each[1])
        end = each.end()
    return None


def _without_outcome(text: str) -> str:
    """Up to where Alive2's findings begin."""
    outcome = _OUTCOME.search(text)
    return text[: outcome.start()] if outcome and not _NAME.search(text, outcome.end()) else text


def twins(text: str) -> dict[str, str]:
    """Each `@src` or `@src_x` with its `@tgt` or `@tgt_x`, as alive-tv pairs them."""
    names = dict.fromkeys(_NAME.findall(text))
    pairs = {name: _OTHER_TWINS.get(name) or _SIDE_IN_NAME.sub("tgt", name, 1) for name in names}
    return {source: target for source, target in pairs.items() if source != target in names}


def source_side(text: str) -> str:
    return _without(_without_outcome(text), set(twins(text).values()))


def target_side(text: str, *, keeps_lone_name: bool = False) -> str:
    """Each target takes its source's name, since versions are compared function by function."""
    pairs, text = twins(text), _without_outcome(text)
    if keeps_lone_name and len(_NAME.findall(text)) == 2:
        return _without(text, set(pairs))
    swapped = pairs | {target: source for source, target in pairs.items()}
    text = substitute(GLOBAL, lambda use: swapped.get(use[0], use[0]), text)
    return _without(text, set(pairs.values()))


def _without(text: str, names: set[str]) -> str:
    """The text without those definitions, apart from any that the rest still calls."""

    def blanked(dropped: set[str]) -> str:
        return _DEFINITION.sub(lambda each: blank(each) if each[1] in dropped else each[0], text)

    called = {use[0] for use in find(GLOBAL, blanked(names))}
    return blanked(names - called)


def with_borrowed_values(before: str, after: str) -> str:
    """Bare instructions after an arrow may use values that only those before it define.

    Each side is blank where the other stands, so the borrowed lines keep their numbers.
    """
    if _NAME.search(before) or _NAME.search(after):
        return after
    lines = after.split("\n")
    own = {found[1] for found in map(RESULT.match, lines) if found}
    wanted = {use[0] for use in find(LOCAL, after)} - own
    for index, line in reversed(list(enumerate(before.split("\n")))):
        if (result := RESULT.match(line)) and result[1] in wanted:
            lines[index] = line
            wanted |= {use[0] for use in find(LOCAL, line)}
    return "\n".join(lines)
