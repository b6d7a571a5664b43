"""printf's formats: text with strings and characters filled in, and the numbers left over."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from workbench.ir.types import Type
from workbench.sim.faults import Unknown
from workbench.sim.library.text import read_string
from workbench.sim.machine import Machine
from workbench.sim.places import by_allocation, numbers_of
from workbench.sim.values import Datum, Value, wrapped

_PIECE = re.compile(rb"[^%]+|%%|%[-+ #0]*\d*(?:\.\d*)?(?:hh?|ll?|[jzt])?[diouxXcsfFeEgGaAp]|(%)")
_INTEGER = re.compile(rb"%([-+ 0]*\d*)(hh?|ll?|[jzt])?([diuxXo])")


class Number(NamedTuple):
    conversion: bytes  # "%5d"
    type: Type
    value: Value


# Text has one string for each row.
Piece = list[bytes] | Number


def formats(m: Machine, pointer: Value) -> list[bytes]:
    """One that is made up would not suit the arguments."""
    for found, rows in by_allocation(m, numbers_of(m, pointer), m.active_rows()):
        if not found or (m.outside and found.base in m.outside.memory.variables):
            raise Unknown("its format is not known", m.mask_of(rows))
    texts = read_string(m, pointer)
    odd = {text for text in set(texts) if any(each[1] for each in _PIECE.finditer(text))}
    if rows_with_odd := [row for row in m.active_rows().tolist() if texts[row] in odd]:
        text = "its format has a conversion that is not simulated"
        raise Unknown(text, m.mask_of(rows_with_odd))
    return texts


def pieces(
    m: Machine, format: bytes, types: Sequence[Type], given: Sequence[Datum]
) -> Iterator[Piece]:
    arguments = zip(types, given, strict=True)
    for piece in (each[0] for each in _PIECE.finditer(format)):
        if not piece.startswith(b"%") or piece == b"%%":
            yield [piece.replace(b"%%", b"%")] * m.rows.count
            continue
        type, value = next(arguments, (None, None))
        wanted = "ptr" if piece[-1:] in b"sp" else "float" if piece[-1:] in b"fFeEgGaA" else "int"
        if not type or type.kind != wanted or not isinstance(value, Value):
            m.fault("format", f"no argument suits {piece.decode()}")
        elif piece.endswith(b"s"):
            precision = re.search(rb"\.(\d*)", piece)
            limit = np.full(m.rows.count, int(precision[1] or 0)) if precision else None
            yield [re.sub(rb"[hljzt]", b"", piece) % x for x in read_string(m, value, limit)]
        elif piece == b"%c":
            yield characters(m, value)
        else:
            yield Number(piece, type, value)


def characters(m: Machine, value: Value) -> list[bytes]:
    m.require_defined(value, "the character")
    codes = np.broadcast_to(wrapped(value.data[:, 0], 8), m.rows.count)
    return [bytes([each]) for each in codes.tolist()]


def spelt(m: Machine, number: Number) -> list[bytes]:
    """Only an integer, since another float that is permitted would be other text."""
    if not (found := _INTEGER.fullmatch(number.conversion)):
        raise Unknown(f"{number.conversion.decode()} is not simulated in a string")
    m.require_defined(number.value, "the number")
    options, width, letter = found.groups()
    size = 2 ** min(number.type.bits, {b"hh": 8, b"h": 16, None: 32}.get(width, 64))
    low = -size // 2 if letter in b"di" else 0
    numbers = np.broadcast_to(number.value.data[:, 0], m.rows.count).tolist()
    return [(b"%" + options + letter) % ((each - low) % size + low) for each in numbers]
