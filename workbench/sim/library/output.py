"""<stdio.h>'s output. The event is the text, so `printf("hi\\n")` is the same as `puts("hi")`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from workbench.ir.attributes import NO_ATTRIBUTES, Memory, ModRef
from workbench.sim.faults import Unknown
from workbench.sim.library.formats import Number, Piece, characters, formats, pieces, spelt
from workbench.sim.library.strings import check_room, truncated
from workbench.sim.library.table import library_name, models
from workbench.sim.library.text import as_integers, read_string, read_until, size_of, write_texts
from workbench.sim.machine import Machine
from workbench.sim.places import by_allocation, numbers_of, rows_in
from workbench.sim.program import Site
from workbench.sim.values import Datum, Value, blend, filled
from workbench.sim.world.behaviour import Behaviour
from workbench.sim.world.calls import run_event
from workbench.sim.world.effects import Leaf

_WRITES_A_FILE = Behaviour(
    NO_ATTRIBUTES,
    [],
    NO_ATTRIBUTES,
    Memory(ModRef.NONE, ModRef.READWRITE, ModRef.NONE, ModRef.NONE),
    may_unwind=False,
    may_stop=False,
    may_return=True,
)


def _emit(m: Machine, site: Site, parts: Sequence[Piece], stream: list[Leaf]) -> Value | None:
    """Its result is made up, unless nothing is written."""
    if not m.outside and not m.probing:
        raise Unknown(f"what @{site.inst.details.callee} writes has nowhere to go")
    numbers = [each for each in parts if isinstance(each, Number)]
    values = stream + [Leaf(f"number {i}", *x[1:]) for i, x in enumerate(numbers, 1)]
    groups, active, type = defaultdict(list), m.active, site.inst.type
    for row in m.active_rows().tolist() if m.outside else ():
        texts = (
            x.conversion if isinstance(x, Number) else x[row].replace(b"%", b"%%") for x in parts
        )
        groups[b"".join(texts)].append(row)
    result = None if type.kind == "void" else filled(type)
    for text, rows in groups.items():
        if text:
            m.active = m.mask_of(rows)
            name, stated = f"the output {repr(text)[1:]}", [NO_ATTRIBUTES] * len(values)
            part = run_event(m, name, values, stated, _WRITES_A_FILE, type, _family(site))
            if result and isinstance(part, Value):
                result = blend(m.mask_of(rows)[:, None], part, result)
    m.active = m.living(active)
    return result


def _family(site: Site) -> str:
    """Each gives another result for the same text."""
    return next(x for x in ("printf", "puts", "putc", "write") if x in library_name(site))


def _stream(m: Machine, site: Site, operands: Sequence[Value], index: int) -> list[Leaf]:
    m.require_defined(operands[index], "the stream")
    return [Leaf("the stream", site.types[index], operands[index])]


@models("(i|small_)?printf", "[iv]:p.*")
@models("(fi?|small_f)printf", "[iv]:pp.*")
def print_formatted(m: Machine, site: Site, *operands: Value) -> Value | None:
    first = int(library_name(site).removeprefix("small_").startswith("f"))
    texts, active, result = np.array(formats(m, operands[first]), object), m.active, None
    for format in dict.fromkeys(texts[m.active_rows()]):
        own = np.array([each == format for each in texts])
        m.active = m.living(own if active is None else own & active)
        parts = list(pieces(m, format, site.types[first + 1 :], operands[first + 1 :]))
        part = _emit(m, site, parts, _stream(m, site, operands, 0)[:first])
        result = blend(own[:, None], part, result) if result and part else part
    m.active = m.living(active)
    return result if result or site.inst.type.kind == "void" else filled(site.inst.type)


@models("puts", "i:p")
def put_line(m: Machine, site: Site, string: Value) -> Value | None:
    return _emit(m, site, [[each + b"\n" for each in read_string(m, string)]], [])


@models("fputs", "i:pp")
def put_string(m: Machine, site: Site, *operands: Value) -> Value | None:
    return _emit(m, site, [read_string(m, operands[0])], _stream(m, site, operands, 1))


@models("putchar", "i:i")
@models("f?putc", "i:ip")
def put_character(m: Machine, site: Site, *operands: Value) -> Value | None:
    stream = _stream(m, site, operands, 1) if operands[1:] else []
    return _emit(m, site, [characters(m, operands[0])], stream)


@models("fwrite", "i:piip")
def write_items(m: Machine, site: Site, *operands: Value) -> Value | None:
    """Data that is no plain text may hold floats and padding, which an event compares better."""
    sizes = size_of(m, operands[1]).astype(object) * size_of(m, operands[2])
    places = by_allocation(m, numbers_of(m, operands[0]), rows_in(m, sizes > 1))
    if others := [rows for found, rows in places if not (found and found.read_only)]:
        raise Unknown("what it writes is no constant", m.mask_of(np.concatenate(others)))
    texts = read_until(m, operands[0], lambda x: x != x, np.minimum(sizes, 2**62).astype(np.int64))
    return _emit(m, site, [texts], _stream(m, site, operands, 3))


@models("(s|si|small_s)printf", "i:p(ii)?p.*")
@models("snprintf", "i:pi(ii)?p.*")
def print_to_string(m: Machine, site: Site, target: Value, *operands: Value) -> Datum:
    first = next(index for index, type in enumerate(site.types[1:]) if type.kind == "ptr")
    found, rows = formats(m, operands[first]), m.active_rows().tolist()
    if len(own := {found[row] for row in rows}) > 1:
        alike = [row for row in rows if found[row] == found[rows[0]]]
        raise Unknown("its format differs between inputs", m.mask_of(alike))
    given = site.types[first + 2 :], operands[first + 1 :]
    parts = [x for format in own for x in pieces(m, format, *given)]
    columns = [spelt(m, each) if isinstance(each, Number) else each for each in parts]
    texts = [b"".join(each[row] for each in columns) for row in range(m.rows.count)]
    lengths = np.array(list(map(len, texts)))
    sizes = size_of(m, operands[0]) if first % 2 else lengths + 1
    check_room(m, sizes, operands[first - 1 : first] if first > 1 else ())
    for type, source in zip(*given, strict=True):
        if type.kind == "ptr":
            overlap = np.abs((target.data - source.data).view(np.int64))[:, 0] <= lengths
            m.fault("overlap", "an argument and its target overlap", overlap)
    write_texts(m, target, truncated(texts, sizes))
    return as_integers(lengths, site.inst.type)
