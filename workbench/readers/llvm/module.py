"""A module as LLVM prints it, read into our IR. Any other spelling goes through LLVM first."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import NamedTuple

from workbench.ir.attributes import Attributes, parse_attributes
from workbench.ir.constants import Const
from workbench.ir.core import (
    Block,
    DebugRecord,
    Function,
    Instruction,
    Module,
    Operand,
    Source,
)
from workbench.ir.metadata import Attachments, MetadataNode
from workbench.ir.tokens import LOCAL
from workbench.ir.types import Type, parse_type
from workbench.readers.llvm.instruction import Form, read_debug_record, read_form
from workbench.readers.llvm.symbols import ATTACHMENT, read_attachments, read_global, read_header
from workbench.support.garbage_collector import collector_paused

_SETTING = re.compile(r'(source_filename|target datalayout|target triple) = "(.*)"')
_TYPE_DEFINITION = re.compile(rf"\n({LOCAL}) = type (.*)")
_GROUP = re.compile(r"\nattributes (#\d+) = \{ (.*) \}$", re.M)
_INSTRUCTION_BREAK = re.compile(r"\n(?!    [^#]|  \])")
_LABEL = re.compile(r'([-\w.$]+|"[^"]*"):')
_METADATA = re.compile(rf"(?:, {ATTACHMENT})+$")
# What varies between like instructions. Strings match too, so that nothing inside them does.
# It begins with a set of characters, which lets the search skip all others: twice as fast.
_VARYING = re.compile(
    r"""([-%"0-9](?:
        (?<=%)(?:[-\w.$]+|"[^"]*")  # a local name
      | (?<=")[^"]*"  # a string
      | (?:(?<=[ ]\d)|(?<=[ ]-)\d)[-+\w.]*  # a number
    ))""",
    re.VERBOSE | re.ASCII,
)

# Twice as fast as a named tuple's own constructor, on the path that every instruction takes.
_new = tuple.__new__
_MOST_REMEMBERED = 100_000  # characters; the lines of a longer text would hold megabytes


@collector_paused()
def read_module(text: str, *, source: Source | None = None, first_id: int = 0) -> Module:
    listed = tuple(_GROUP.findall(text))
    groups = {name: parse_attributes(attributes) for name, attributes in listed}
    defined = tuple(_TYPE_DEFINITION.findall(f"\n{text}"))
    types = {name: None if body == "opaque" else parse_type(body) for name, body in defined}
    last = _last_text(defined, listed)
    reader = _FunctionReader(types, groups, first_id, last.lines, len(text) <= _MOST_REMEMBERED)
    settings, metadata = {}, {}
    functions, globals, assembly, unmodelled = [], [], [], []
    lines = iter(text.split("\n"))
    for line in lines:
        if line.startswith(("define ", "declare ")):
            functions.append(reader.read(line, lines))
        elif line.startswith("!"):
            name, _, node = line.partition(" = ")
            metadata[name] = MetadataNode(node)
        elif line.startswith("@"):
            globals.append(read_global(line, groups))
        elif line.startswith("module asm "):
            assembly.append(line)
        elif setting := _SETTING.fullmatch(line):
            settings[setting[1]] = setting[2]
        elif line and not line.startswith((";", "%", "attributes #")):
            unmodelled.append(line)
    last.lines = reader.lines
    filename = settings.get("source_filename", "")
    return Module(
        tuple(functions),
        triple=settings.get("target triple", ""),
        data_layout=settings.get("target datalayout", ""),
        source_filename="" if filename == "<string>" else filename,
        globals=tuple(globals),
        types=types,
        groups=groups,
        metadata=metadata,
        assembly=tuple(assembly),
        unmodelled=tuple(unmodelled),
        next_id=next(reader.counter),
        source=source or Source(),
    )


class _Reading(NamedTuple):
    """How to make an instruction from the parts of its line."""

    form: Form
    named: bool  # part 1 is then the result's name
    sources: list[tuple[int, Const]]  # for each operand, the part that is all of it; else 0


# A line's parts, how to read them, and its metadata: all but the ids.
_Line = tuple[list[str], _Reading, Attachments]


class _LastText:
    """An edit or a pass leaves most lines as they were, and those are not taken apart again."""

    lines: Mapping[str, _Line] = {}


@functools.lru_cache(maxsize=2)
def _last_text(*types_and_groups: object) -> _LastText:
    """What a line means depends on those alone."""
    return _LastText()


class _Shape:
    """Lines that differ only in names and numbers. Those that mean the same are scanned once."""

    def __init__(self, parts: list[str], reading: _Reading) -> None:
        free = {index for index, _ in reading.sources} | {1 if reading.named else 0}
        self.key = itemgetter(0, *(i for i in range(1, len(parts), 2) if i not in free))
        self.readings: dict[object, _Reading] = {}


class _FunctionReader:
    def __init__(
        self,
        types: Mapping[str, Type | None],
        groups: Mapping[str, Attributes],
        first_id: int,
        known: Mapping[str, _Line],
        keeps_lines: bool,
    ) -> None:
        self.counter = itertools.count(first_id)
        self.lines: dict[str, _Line] = {}
        self._known, self._keeps_lines = known, keeps_lines
        self._types, self._groups = types, groups
        self._shapes: dict[tuple[str, ...], _Shape] = {}
        self._ids: defaultdict[str, int] = defaultdict(self.counter.__next__)

    def read(self, first_line: str, lines: Iterator[str]) -> Function:
        self._ids.clear()
        header = read_header(first_line, self._groups, self._ids.__getitem__)
        if first_line.startswith("declare"):
            return Function(header)
        label = f"%{sum(p.name[1:].isdigit() for p in header.parameters)}"
        blocks: list[Block] = []
        instructions: list[Instruction] = []
        pending: list[DebugRecord] = []
        records = {}
        for line in _whole_lines(lines):
            if line[0] == " " and line[2] != " ":
                instructions.append(self._instruction(line))
                if pending:
                    records[instructions[-1].id], pending = tuple(pending), []
            elif line[0] == " ":
                template, values = read_debug_record(line.lstrip())
                pending.append(DebugRecord(template, tuple(self._ids[v.text] for v in values)))
            elif found := _LABEL.match(line):
                if instructions:
                    blocks.append(Block(self._ids[label], label, tuple(instructions)))
                label, instructions = f"%{found[1]}", []
        blocks.append(Block(self._ids[label], label, tuple(instructions)))
        return Function(header, tuple(blocks), records)

    def _take_apart(self, line: str) -> _Line:
        metadata: Attachments = ()
        if "!" in line and (attached := _METADATA.search(line)):
            line, metadata = line[: attached.start()], read_attachments(attached[0])
        parts = _VARYING.split(line)
        shape = self._shapes.get(outline := tuple(parts[::2]))
        reading = shape.readings.get(shape.key(parts)) if shape else None
        if reading is None:
            reading = self._scan(line, parts)
            shape = self._shapes[outline] = shape or _Shape(parts, reading)
            shape.readings[shape.key(parts)] = reading
        return parts, reading, metadata

    def _instruction(self, line: str) -> Instruction:
        found = self._known.get(line) or self._take_apart(line)
        if self._keeps_lines:
            self.lines[line] = found
        parts, ((op, type, flags, details, _), named, sources), metadata = found
        ids = self._ids
        operands: list[Operand] = []
        for index, constant in sources:
            word = parts[index]
            if not index:
                operands.append(constant)
            elif word[0] == "%":
                operands.append(ids[word])
            else:
                operands.append(_new(Const, (constant[0], word)))
        name, id = (parts[1], ids[parts[1]]) if named else ("", next(self.counter))
        return _new(Instruction, (id, name, op, type, tuple(operands), flags, details, metadata))

    def _scan(self, line: str, parts: list[str]) -> _Reading:
        named = line[2] == "%"
        start = len(f"  {parts[1]} = " if named else "  ")
        text = line[start:]
        form = read_form(text, self._types, self._groups)
        ends = list(itertools.accumulate(map(len, parts), initial=-start))
        part_at = {(ends[i], ends[i + 1]): i for i in range(1, len(parts), 2)}
        sources = [
            (part_at.get((slot.start, slot.end), 0), Const(slot.type, text[slot.start : slot.end]))
            for slot in form.slots
        ]
        return _Reading(form, named, sources)


def _whole_lines(lines: Iterator[str]) -> list[str]:
    """A function's body, with each `switch`, `invoke` and `landingpad` joined into one line."""
    body = "\n".join(itertools.takewhile("}".__ne__, lines))
    return [line for line in _INSTRUCTION_BREAK.split(body) if line]
