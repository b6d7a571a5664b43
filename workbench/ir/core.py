"""Immutable snapshots of a program. Only `rewrite.Editor` makes the next one."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from workbench.ir.attributes import NO_ATTRIBUTES, Attributes
from workbench.ir.constants import Const
from workbench.ir.details import Details
from workbench.ir.metadata import Attachments, MetadataNode
from workbench.ir.source_map.names import is_called
from workbench.ir.tokens import symbols_in
from workbench.ir.types import Type
from workbench.support.display import Displayable
from workbench.support.errors import WorkbenchError, unknown_name

# The id of a parameter, an instruction or a block, or else a constant.
Operand = int | Const

C_FAMILY = ("c", "c++", "hip", "cuda", "opencl")

_LOCAL = {"internal", "private"}
_DISCARDABLE = {*_LOCAL, "linkonce", "linkonce_odr", "available_externally"}
# The codes of the notes in which loading assumes, or leaves out, something that can move a result.
_GUESSES = {
    "missing-type",
    "missing-attributes",
    "missing-metadata",
    "missing-global",
    "ellipsis",
    "same-demangled-name",
    "rounded-literal",
    "run-option-ignored",
    "attribute-ignored",
}


class Instruction(NamedTuple):
    """Operands stand in the order of the text: a phi has value, block, value, block."""

    id: int
    name: str  # "%x"; empty if there is no result
    op: str  # the opcode, or an intrinsic's name without its types: "fadd", "llvm.fma"
    type: Type
    operands: tuple[Operand, ...]
    flags: frozenset[str]
    details: Details
    metadata: Attachments = ()


class DebugRecord(NamedTuple):
    """A `#dbg_` line. It follows a replacement, but is no use of its operands."""

    template: str
    operands: tuple[Operand, ...]


class Parameter(NamedTuple):
    id: int
    name: str
    type: Type
    attributes: Attributes = NO_ATTRIBUTES


class Block(NamedTuple):
    id: int
    name: str  # "%entry"
    instructions: tuple[Instruction, ...]


class Header(NamedTuple):
    """A function's `define` or `declare` line."""

    name: str  # without the @ and the quotes
    returns: Type
    parameters: tuple[Parameter, ...]
    variadic: bool = False
    attributes: Attributes = NO_ATTRIBUTES
    group: str = ""  # "#0", under which the module lists the attributes; if empty they print inline
    result_attributes: Attributes = NO_ATTRIBUTES
    convention: str = ""  # "fastcc", "amdgpu_kernel"; empty for C's
    linkage: str = ""  # empty for external
    specifiers: tuple[str, ...] = ()  # "dso_local", "hidden"
    unnamed_addr: str = ""  # or "unnamed_addr", "local_unnamed_addr"
    address_space: int | None = None
    metadata: Attachments = ()
    unmodelled: str = ""  # section, comdat, alignment, collector and personality, as printed


class Global(NamedTuple):
    """A global variable, or an alias."""

    name: str
    kind: str  # "global", "constant", "alias" or "ifunc"
    type: Type
    initializer: Const | None = None  # what an alias stands for; None if another module defines it
    linkage: str = ""
    specifiers: tuple[str, ...] = ()  # "dso_local", "hidden", "thread_local"
    unnamed_addr: str = ""
    address_space: int = 0
    externally_initialized: bool = False
    align: int = 0
    attributes: Attributes = NO_ATTRIBUTES
    group: str = ""
    metadata: Attachments = ()
    unmodelled: str = ""  # section, comdat and sanitisers, as printed

    @property
    def is_local(self) -> bool:
        """No other module can name it."""
        return self.linkage in _LOCAL

    @property
    def symbols(self) -> list[str]:
        return self.initializer.symbols if self.initializer else []


@dataclass(frozen=True, eq=False)
class Function:
    """A definition, or a declaration if it has no blocks."""

    header: Header
    blocks: tuple[Block, ...] = ()
    # By the id of the instruction that they stand before.
    debug_records: Mapping[int, tuple[DebugRecord, ...]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.header.parameters

    @property
    def attributes(self) -> Attributes:
        return self.header.attributes

    @property
    def is_kernel(self) -> bool:
        return self.header.convention == "amdgpu_kernel"

    @property
    def is_local(self) -> bool:
        """No other module can name it."""
        return self.header.linkage in _LOCAL

    @property
    def is_discardable(self) -> bool:
        """No other module can count on this definition."""
        return self.header.linkage in _DISCARDABLE

    def with_header(self, **changes: Any) -> "Function":
        return replace(self, header=self.header._replace(**changes))

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def values(self) -> dict[int, Parameter | Instruction]:
        """Parameters and instructions by id. Made anew at each call, to keep snapshots small."""
        found: dict[int, Parameter | Instruction] = {p.id: p for p in self.parameters}
        found.update((inst.id, inst) for inst in self.instructions())
        return found

    @property
    def line_count(self) -> int:
        return sum(len(block.instructions) for block in self.blocks)

    @functools.cached_property
    def ops(self) -> frozenset[str]:
        return frozenset({inst.op for block in self.blocks for inst in block.instructions})

    @functools.cached_property
    def symbols(self) -> tuple[str, ...]:
        """The functions and variables that it calls or mentions, in order."""
        found = symbols_in(self.header.unmodelled)
        for inst in self.instructions():
            if inst.details.callee:
                found.append(inst.details.callee)
            found += [name for x in inst.operands if isinstance(x, Const) for name in x.symbols]
        return tuple(dict.fromkeys(found))


class Build(NamedTuple):
    """What the compiler that wrote a kernel's IR left beside it."""

    threads: int  # 0 if it does not say
    shared_bytes: int  # that the launch sets
    assembly: str = ""


@dataclass(frozen=True, eq=False)
class Source:
    """What the user gave, kept for messages and for blame."""

    name: str = "<input>"
    text: str = ""
    language: str = "llvm"  # or "mlir", "expression", or one that clang reads
    notes: tuple[tuple[str, str], ...] = ()  # (code, text): what loading translated or assumed
    lines: Mapping[int, int] = field(default_factory=dict)  # by instruction id, where known
    contract: str | None = None  # the default for `run`, where the text states it outside the IR
    build: Build | None = None
    flags: tuple[str, ...] = ()  # clang's, as the user gave them
    names: Mapping[str, str] = field(default_factory=dict)  # demangled, by symbol

    @property
    def is_c_family(self) -> bool:
        return self.language in C_FAMILY

    def spelt(self, symbol: str) -> str:
        """A function's name as the user wrote it."""
        return self.names.get(symbol, symbol)

    @property
    def guesses(self) -> tuple[str, ...]:
        """What loading assumed or left out, in sentences. Every result must repeat them."""
        return tuple(text for code, text in self.notes if code in _GUESSES)


@dataclass(frozen=True, eq=False, repr=False)
class Module(Displayable):
    """A program. `str(module)` is its LLVM IR."""

    functions: tuple[Function, ...]
    triple: str = ""
    data_layout: str = ""
    source_filename: str = ""
    globals: tuple[Global, ...] = ()
    types: Mapping[str, Type | None] = field(default_factory=dict)  # named ones; None if opaque
    groups: Mapping[str, Attributes] = field(default_factory=dict)
    metadata: Mapping[str, MetadataNode] = field(default_factory=dict)  # by "!5" or "!llvm.ident"
    assembly: tuple[str, ...] = ()  # the `module asm` lines
    unmodelled: tuple[str, ...] = ()  # other lines, such as comdats, as printed
    next_id: int = 0  # ids are never reused along a history
    source: Source = field(default_factory=Source)
    target: str | None = None  # a chip chosen outside the IR's text; it wins over the text

    def __str__(self) -> str:
        from workbench.ir.printer import print_module

        return print_module(self)

    def __repr__(self) -> str:
        return Displayable.__str__(self)

    @property
    def definitions(self) -> tuple[Function, ...]:
        return tuple(function for function in self.functions if function.blocks)

    @functools.cached_property
    def by_name(self) -> Mapping[str, Function]:
        return {function.name: function for function in self.functions}

    @functools.cached_property
    def globals_by_name(self) -> Mapping[str, Global]:
        return {each.name: each for each in self.globals}

    @functools.cached_property
    def line_count(self) -> int:
        """Its size, to the cache."""
        return len(self.globals) + len(self.metadata) + sum(f.line_count for f in self.functions)

    def function(self, name: str | None = None) -> Function:
        """The definition of that name; with no name, the only one."""
        defined = {function.name: function for function in self.definitions}
        if not defined:
            raise WorkbenchError("the module defines no function")
        if name is None:
            meant = self.entry_points if self.source.is_c_family else self.definitions
        elif (bare := str(name).removeprefix("@")) in defined:
            return defined[bare]
        else:
            names = self.source.names
            meant = tuple(f for f in self.definitions if is_called(names.get(f.name, ""), bare))
            meant = tuple(f for f in meant if not f.is_discardable) or meant
            if not meant:
                raise unknown_name("function", name, map(self.source.spelt, defined))
        if len(meant) > 1:
            listing = ", ".join(self.source.spelt(each.name) for each in meant)
            raise WorkbenchError(f"choose a function with function=: {listing}")
        return meant[0]

    @property
    def entry_points(self) -> tuple[Function, ...]:
        """The kernels, or else what other files can call; not what headers and helpers bring."""
        kernels = [f for f in self.definitions if f.header.convention.endswith("_kernel")]
        exported = [f for f in self.definitions if not f.is_discardable]
        return tuple(kernels or exported or self.definitions)
