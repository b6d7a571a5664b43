"""Assembly text: its instructions, its functions, and the registers that each uses."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from workbench.backend.mnemonics import MachineInstruction, kind_of_line
from workbench.backend.resources import Resources, read_resources
from workbench.ir.source_map.markers import id_at
from workbench.support.display import Displayable

_INSTRUCTION = re.compile(r"\t(?:@!?%\w+\s+)?([a-z][\w.]*)")
_LOCATION = re.compile(r"\s*\.(?:loc\s+\d+|cv_loc\s+\d+ \d+) (\d+)(?: (\d+))?")
_LABEL = re.compile(r'(?:"[^"]*"|[\w.$]+):|(?:\.visible )?\.(?:entry|func)\b')
_BOOKKEEPING_LABEL = re.compile(r"[.$]?L_*(?:func|tmp|set|info|debug)")
_FUNCTION_END = re.compile(r"^(?:\.?Lfunc_end|\}|\t\.cfi_endproc)", re.M)
# A multiply-add that only adds (a * 1 + c) or only multiplies (a * b + -0), as PTX does for bfloat.
_PTX_IDENTITY = re.compile(r"\tmov\.b(?:16|32) \t(%\w+), (?:0x3F80|1065369472|0x8000|-2147450880);")
_AMD_IDENTITY = re.compile(r"_mix\w* v\d+, [^,]+, (?:-?1\.0,|[^,]+, (?:0|neg\(0\))(?: |$))")


class Assembly(Displayable, str):
    """The text that `llc` would write."""

    launch_sized: frozenset[str] = frozenset()  # the kernels with dynamic shared memory

    def __str__(self) -> str:
        return str.__str__(self)

    def instructions(self) -> Iterator[tuple[int, str, str]]:
        """Line number from 1, mnemonic and text of each instruction."""
        return iter(self._instructions)

    @functools.cached_property
    def _instructions(self) -> list[tuple[int, str, str]]:
        lines = enumerate(self.split("\n"), 1)
        return [(n, found[1], line) for n, line in lines if (found := _INSTRUCTION.match(line))]

    def counts(self) -> Counter[str]:
        return Counter(kind_of_line(mnemonic, line) for _, mnemonic, line in self.instructions())

    @functools.cached_property
    def machine_instructions(self) -> tuple[MachineInstruction, ...]:
        """In order. A dual-issue line gives two, both with the line's one location."""
        found, id, column, identities = [], None, 0, set[str]()
        for number, line in enumerate(self.split("\n"), 1):
            if location := _LOCATION.match(line):
                id, column = id_at(int(location[1])), int(location[2] or 0)
            elif line.startswith("}"):
                identities.clear()
            elif first := _INSTRUCTION.match(line):
                if constant := _PTX_IDENTITY.match(line):
                    identities.add(constant[1])
                for index, part in enumerate(line.split(" :: ")):
                    words = part.split()
                    mnemonic = words[0] if index else first[1]
                    kind = kind_of_line(mnemonic, part)
                    if kind == "multiply-add" and _is_one_operation(part, identities):
                        kind = "other float"
                    text = " ".join(words)
                    found.append(MachineInstruction(number, mnemonic, text, kind, id, column))
        return tuple(found)

    @functools.cached_property
    def resources(self) -> dict[str, Resources]:
        """By function. Empty for any chip but an AMD GPU."""
        return read_resources(self)

    def code_lines(self, function: str | None = None) -> list[int]:
        """The numbers of the instructions' lines, and of the labels that lead to instructions."""
        shown, labels = list[int](), list[int]()
        instructions = {number for number, _, _ in self._instructions}
        for number, line in enumerate(self.split("\n"), 1):
            if number in instructions:
                shown += [*labels, number]
                labels = []
            elif _LABEL.match(line) and not _BOOKKEEPING_LABEL.match(line):
                labels.append(number)
            elif line.startswith(("\t.text", "\t.section")):
                labels = []
            elif number == 1 and line.startswith(";"):  # what had to be assumed
                shown.append(number)
        within = self.lines_of(function) if function else None
        return [number for number in shown if within is None or number in within]

    def lines_of(self, function: str) -> range | None:
        name = re.escape(function)
        start = re.search(rf'^(?:"?(?:_|\.L)?{name}"?:|\..*(?:entry|func).* {name}\()', self, re.M)
        if not start:
            return None
        end = _FUNCTION_END.search(self, start.end())
        first = self.count("\n", 0, start.start()) + 1
        return range(first, self.count("\n", 0, end.start() if end else len(self)) + 2)


def _is_one_operation(text: str, identities: set[str]) -> bool:
    if ".bf16" in text:
        return not identities.isdisjoint(re.findall(r"%\w+", text))
    return bool(_AMD_IDENTITY.search(text))
