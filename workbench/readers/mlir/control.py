"""Loops, branches and calls."""

import re
from collections.abc import Sequence

from workbench.readers.mlir.cursor import Cursor, MlirType
from workbench.readers.mlir.operation import I1, INDEX, Operation, reads
from workbench.readers.mlir.writer import Line, Value, Writer, part_types

_SYMBOL = re.compile(r'@(?:[A-Za-z_][\w$.-]*|"[^"\\\n]+")', re.A)


def symbol_name(cursor: Cursor) -> str:
    return cursor.take(_SYMBOL, "a name such as @f")[1:].strip('"')


def return_type(types: Sequence[MlirType]) -> str:
    """Several results travel as one struct."""
    parts = [str(part) for type in types for part in part_types(type)]
    return f"{{ {', '.join(parts)} }}" if parts[1:] else parts[0] if parts else "void"


def write_return(writer: Writer, values: Sequence[Value]) -> None:
    type = return_type([value.type for value in values])
    parts = [pair for v in values for pair in zip(part_types(v.type), v.parts, strict=True)]
    result = parts[0][1] if len(parts) == 1 else "poison" * bool(parts)
    for index, (part_type, part) in enumerate(parts if parts[1:] else ()):
        result = writer.compute(
            "results", f"insertvalue {type} {result}, {part_type} {part}, {index}"
        )
    writer.do(f"ret {type} {result}")


def _phis(
    merged: Sequence[Value], incoming: Sequence[tuple[Sequence[Value], str]], offset: int
) -> list[Line]:
    lines = []
    for position, value in enumerate(merged):
        for part, (name, type) in enumerate(zip(value.parts, part_types(value.type), strict=True)):
            sources = (f"[ {given[position].parts[part]}, {block} ]" for given, block in incoming)
            lines.append(Line(f"  {name} = phi {type} {', '.join(sources)}", offset))
    return lines


@reads("scf", "for")
def loop(op: Operation) -> list[Value]:
    cursor, writer = op.cursor, op.writer
    less = "ult" if cursor.accept("unsigned") else "slt"
    counter, *bounds = op.read("% = % to % step %")
    pairs = cursor.bracketed("(", lambda: op.read("% = %")) if cursor.accept("iter_args") else []
    types = cursor.result_types()
    type = cursor.value_type() if cursor.accept(":") else INDEX
    first, end, step = op.values(bounds, [type] * 3)
    initial = [first, *op.values([start for _, start in pairs], types)], writer.block
    names = [counter, *(name for name, _ in pairs)]
    carried = [
        writer.named_value(use.name, t) for use, t in zip(names, [type, *types], strict=True)
    ]
    head, body, done = map(writer.name, ("for", "for.body", "for.done"))
    writer.do(f"br label {head}")
    writer.start_block(head)
    phis_at, offset = len(writer.lines), writer.offset
    more = writer.compute("more", f"icmp {less} {carried[0]}, {end.text}")
    writer.do(f"br i1 {more}, label {body}, label {done}")
    writer.start_block(body)
    given = op.body.region(zip(names, carried, strict=True), types)
    writer.offset = offset
    following = Value(
        type, writer.compute(f"{counter.name}.next", f"add {carried[0]}, {step.text}")
    )
    writer.do(f"br label {head}")
    writer.lines[phis_at:phis_at] = _phis(
        carried, [initial, ([following, *given], writer.block)], offset
    )
    writer.start_block(done)
    op.read("{}")
    return carried[1:]


@reads("scf", "if")
def branch(op: Operation) -> list[Value]:
    cursor, writer, offset = op.cursor, op.writer, op.writer.offset
    condition, types = op.value(op.use(), I1), cursor.result_types()
    then, otherwise, done = map(writer.name, ("if.then", "if.else", "if.done"))
    writer.do(f"br {condition}, label {then}, label {otherwise}")
    incoming = []
    for label in (then, otherwise):
        writer.start_block(label)
        has_region = label == then or cursor.accept("else")
        op.check(has_region or not types, "gives results, so it needs an else")
        incoming.append((op.body.region((), types) if has_region else [], writer.block))
        writer.offset = offset
        writer.do(f"br label {done}")
    writer.start_block(done)
    merged = [writer.named_value(op.hint(index), type) for index, type in enumerate(types)]
    writer.lines += _phis(merged, incoming, offset)
    op.read("{}")
    return merged


@reads("", "call func.call")
def call_function(op: Operation) -> list[Value]:
    cursor, writer = op.cursor, op.writer
    callee, (uses,) = op.body.output.symbol(symbol_name(cursor)), op.read("( %* ) {} :")
    arguments = op.values(uses, cursor.bracketed("(", cursor.type))
    types = cursor.result_types()
    op.body.check_signature(callee, arguments, types, op.offset)
    type, results = (
        return_type(types),
        [writer.named_value(op.hint(i), t) for i, t in enumerate(types)],
    )
    text = f"call {type} {callee}({', '.join(value.arguments for value in arguments)})"
    parts = [part for value in results for part in value.parts]
    if len(parts) > 1:
        together = writer.compute("results", text)
        for index, part in enumerate(parts):
            writer.do(f"{part} = extractvalue {type} {together}, {index}")
    else:
        writer.do(" = ".join([*parts, text]))
    return results
