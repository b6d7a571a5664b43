"""Instructions that choose and rearrange values, and those that compute nothing."""

from typing import Any

import numpy as np

from workbench.ir.constants import Const
from workbench.ir.opcodes import INSTRUCTIONS
from workbench.ir.types import Type
from workbench.sim.access import member_offsets
from workbench.sim.choices import ALL_ONES, with_chosen_bits
from workbench.sim.faults import NoModel, Unknown
from workbench.sim.machine import Machine
from workbench.sim.ops.floats import fast_math_members
from workbench.sim.ops.memory import counts_of
from workbench.sim.ops.table import handles, handles_family, immediate, run_as
from workbench.sim.places import inside, numbers_of, rows_in
from workbench.sim.program import ONLY_WAITS, Site
from workbench.sim.values import (
    POISON,
    UNDEF,
    Datum,
    Value,
    blend,
    blend_members,
    columns,
    concatenated,
    dtype_of,
    each_member,
    filled,
    frozen,
    is_single,
    moved,
    partly_undef,
    wrapped,
)


@handles("select")
def select(m: Machine, site: Site, condition: Value, first: Datum, second: Datum) -> Datum:
    result = blend_members(condition.data.view(bool), first, second)
    if condition.marks is not None:
        result = each_member(lambda x: x.inheriting(partly_undef(condition)), result)
    return fast_math_members(site, result)


@handles("freeze")
def freeze(m: Machine, site: Site, operand: Datum) -> Datum:
    return _frozen(m, operand, site.inst.type)


def _frozen(m: Machine, datum: Datum, type: Type) -> Datum:
    if isinstance(datum, Value):
        return frozen(with_chosen_bits(m, datum, type, POISON | UNDEF, "freeze"))
    members = member_offsets(m.layout, m.layout.resolve(type))
    return [_frozen(m, x, member) for x, (member, _) in zip(datum, members, strict=True)]


@handles("extractelement")
def extract_element(m: Machine, site: Site, vector: Value, index: Value) -> Value:
    lanes = site.types[0].lanes
    if is_single(index) and (lane := immediate(index)) < lanes:
        return columns(vector, lane, 1)
    outside = index.data >= lanes
    places = np.where(outside, 0, index.data).astype(np.intp)
    result = moved(lambda x: np.take_along_axis(x, places, axis=1), vector)
    return result.inheriting(index).marked(POISON, outside)


@handles("insertelement")
def insert_element(m: Machine, site: Site, vector: Value, element: Value, index: Value) -> Value:
    lanes = site.types[0].lanes
    if is_single(index) and (lane := immediate(index)) < lanes:
        return moved(lambda x, y: concatenated(x[:, :lane], y, x[:, lane + 1 :]), vector, element)
    result = blend(index.data == np.arange(lanes, dtype=np.uint32), element, vector)
    return result.inheriting(index).marked(POISON, index.data >= lanes)


@handles("shufflevector")
def shuffle(m: Machine, site: Site, first: Value, second: Value, mask: Value) -> Value:
    lanes = mask.data[0]
    if lanes.max() < site.types[0].lanes:
        result = moved(lambda x: x.take(lanes, axis=1), first)
    else:
        result = moved(lambda x, y: concatenated(x, y).take(lanes, axis=1), first, second)
    return result if mask.marks is None else result.marked(POISON, mask.marks != 0)


@handles("llvm.vector.reverse")
def reverse(m: Machine, site: Site, vector: Value) -> Value:
    return moved(lambda x: x[:, ::-1], vector)


@handles("llvm.vector.extract")
def extract_vector(m: Machine, site: Site, vector: Value, index: Value) -> Value:
    return columns(vector, immediate(index), site.inst.type.lanes)


@handles("llvm.vector.insert")
def insert_vector(m: Machine, site: Site, vector: Value, part: Value, index: Value) -> Value:
    start, end = immediate(index), immediate(index) + site.types[1].lanes
    return moved(lambda x, y: concatenated(x[:, :start], y, x[:, end:]), vector, part)


@handles("llvm.vector.interleave2")
def interleave(m: Machine, site: Site, even: Value, odd: Value) -> Value:
    order = np.arange(site.inst.type.lanes).reshape(2, -1).T.ravel()
    return moved(lambda x, y: concatenated(x, y)[:, order], even, odd)


@handles("llvm.vector.deinterleave2")
def deinterleave(m: Machine, site: Site, vector: Value) -> Datum:
    return [moved(lambda x: x[:, 0::2], vector), moved(lambda x: x[:, 1::2], vector)]


@handles("llvm.stepvector")
def step_vector(m: Machine, site: Site) -> Value:
    return Value(np.arange(site.inst.type.lanes).astype(dtype_of(site.inst.type))[None])


@handles("extractvalue")
def extract_value(m: Machine, site: Site, aggregate: Any) -> Any:
    for index in site.inst.details.indices:
        aggregate = aggregate[index]
    return aggregate


@handles("insertvalue")
def insert_value(m: Machine, site: Site, aggregate: list[Any], member: Datum) -> Datum:
    *path, last = site.inst.details.indices
    result = inner = list(aggregate)
    for index in path:
        inner[index] = list(inner[index])
        inner = inner[index]
    inner[last] = member
    return result


@handles("arithmetic.fence expect expect.with.probability ssa.copy threadlocal.address", "llvm.")
@handles("launder.invariant.group strip.invariant.group annotation ptr.annotation", "llvm.")
def identity(m: Machine, site: Site, value: Datum, *hints: Datum) -> Datum:
    return value


@handles("fence")
def fence(m: Machine, site: Site) -> None:
    if m.outside:
        m.outside.fence()


@handles("donothing sideeffect prefetch var.annotation invariant.end", "llvm.")
@handles("experimental.noalias.scope.decl fake.use pseudoprobe", "llvm.")
def no_effect(m: Machine, site: Site, *operands: Datum) -> None:
    pass


@handles("llvm.is.constant")
def is_constant(m: Machine, site: Site, operand: Datum) -> Value:
    """A pass may yet find that it is one."""
    written = site.inst.operands[0]
    if isinstance(written, Const) and not written.symbols:
        return Value(np.ones((1, 1), np.uint8))
    m.chose("is.constant")
    return Value(np.full((1, 1), m.choice == ALL_ONES, np.uint8))


@handles("allow.runtime.check allow.ubsan.check experimental.widenable.condition", "llvm.")
def either(m: Machine, site: Site, *operands: Datum) -> Value:
    m.chose("condition")
    return Value(np.full((1, 1), m.choice != ALL_ONES, np.uint8))


@handles("invariant.start", "llvm.")
def zero(m: Machine, site: Site, *operands: Datum) -> Value:
    return filled(site.inst.type)


@handles("llvm.assume")
def assume(m: Machine, site: Site, *operands: Value) -> None:
    m.require_defined(operands[0], "what it assumes")
    m.fault("assume", "what it assumes is false", operands[0].data == 0)
    for tag, slots in (
        site.inst.details.call.bundles if m.outside and site.inst.details.call else ()
    ):
        if tag in ("nonnull", "noundef", "align", "dereferenceable") and slots:
            _assume_bundle(m, tag, *operands[slots.start : slots.stop])


def _assume_bundle(m: Machine, tag: str, subject: Value, *numbers: Value) -> None:
    m.require_defined(subject, "what it assumes")
    if tag == "nonnull":
        m.fault("assume", "what it assumes is not null is null", subject.data == 0)
    elif tag == "align":
        align, *offset = (wrapped(each.data, 64) for each in numbers)
        off = (m.seen_address(subject) - sum(offset, np.uint64(0))) & (align - 1) != 0
        m.fault("assume", "the address is not aligned as it assumes", off)
    elif tag == "dereferenceable":
        sizes = np.broadcast_to(counts_of(numbers[0]), m.rows.count)
        fits = inside(m, numbers_of(m, subject), 0, sizes, rows_in(m, sizes > 0))
        m.fault("assume", "the memory that it assumes need not exist", ~fits)


@handles("llvm.trap llvm.debugtrap llvm.ubsantrap")
def trap(m: Machine, site: Site, *operands: Datum) -> None:
    m.fault("trap", "the program stopped itself")


@handles_family("asm")
def inline_assembly(m: Machine, site: Site, *operands: Datum) -> Datum | None:
    """Only the kinds that compute nothing: waits, and an empty text that hides a value."""
    found = site.inst.details.call and site.inst.details.call.assembly
    if found and ONLY_WAITS.fullmatch(found.text):
        if site.inst.type.kind == "void":
            return None
        if site.types == (site.inst.type,) and found.constraints.split(",")[1:2] == ["0"]:
            return operands[0]
    raise Unknown("inline assembly is not simulated")


@handles_family(r"llvm\.experimental\.constrained\.\w+")
def constrained(m: Machine, site: Site, *operands: Value) -> Any:
    """As the plain instruction, if it rounds to nearest. Exception flags are not kept."""
    inst, name, predicate = site.inst, site.inst.op.rpartition(".")[2], ""
    words = inst.details.call.metadata_arguments if inst.details.call else ()
    if set(words) & {"round.upward", "round.downward", "round.towardzero", "round.tonearestaway"}:
        raise NoModel("only rounding to nearest, ties to even, is simulated")
    if name in ("fcmp", "fcmps"):
        name, predicate = "fcmp", words[0]
    op = name if name in INSTRUCTIONS - {"trunc"} else f"llvm.{name}"
    return run_as(op, m, site, *operands, predicate=predicate)
