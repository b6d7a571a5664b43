"""`affine.apply`, `affine.min` and `affine.max`."""

from workbench.readers.mlir.cursor import ALIAS, WORD
from workbench.readers.mlir.operation import INDEX, Operation, call, reads
from workbench.readers.mlir.writer import Index, Value, Writer

_PRODUCTS = ("*", "floordiv", "ceildiv", "mod")


@reads("affine", "apply min max")
def affine(op: Operation) -> Value:
    cursor, start = op.cursor, op.cursor.offset
    if not cursor.match(ALIAS):
        cursor.expect("affine_map")
        cursor.skip()
    given = op.indices(cursor.bracketed("(", op.use))
    given += op.indices(cursor.bracketed("[", op.use)) if cursor.at("[") else []
    op.read("{}")
    end = cursor.offset
    cursor.move_to(start)
    with cursor.through_alias():
        first, *others = _AffineMap(op, given).results()
    cursor.move_to(end)
    op.check(not others or op.name != "affine.apply", "needs a map with one result")
    for other in others:
        first = op.step(call(f"s{op.name[-3:]}", "i64", f"i64 {first}", f"i64 {other}"))
    return Value(INDEX, str(first))


class _AffineMap:
    """Computes each result of a map as it reads it."""

    def __init__(self, op: Operation, given: list[Index]) -> None:
        self._op, self._cursor, self._writer = op, op.cursor, op.writer
        op.read("affine_map <")
        names = self._cursor.bracketed("(", lambda: op.read("W")[0])
        names += self._cursor.bracketed("[", lambda: op.read("W")[0]) if op.cursor.at("[") else []
        op.check(len(names) == len(given), f"has {len(given)} operands for a map of {len(names)}")
        self._values = dict(zip(names, given, strict=True))

    def results(self) -> list[Index]:
        self._op.read("-> (")
        return self._cursor.separated(self._sum)

    def _sum(self) -> Index:
        total = self._product()
        while self._cursor.accept("+") or self._cursor.at("-"):
            subtracts = self._cursor.accept("-")
            total = self._writer.add(
                total, self._writer.multiply(self._product(), 1 - 2 * subtracts)
            )
        return total

    def _product(self) -> Index:
        value = self._factor()
        while operator := next(filter(self._cursor.accept, _PRODUCTS), None):
            right = self._factor()
            if operator == "*":
                value = self._writer.multiply(value, right)
            else:
                self._op.check(isinstance(right, str) or right > 0, f"has {operator} by {right}")
                value = _divide(self._writer, operator, value, right)
        return value

    def _factor(self) -> Index:
        cursor, start = self._cursor, self._cursor.offset
        with cursor.nested():
            if cursor.accept("-"):
                return self._writer.multiply(self._factor(), -1)
            if cursor.accept("("):
                value = self._sum()
                cursor.expect(")")
                return value
        if not (name := cursor.match(WORD)):
            return cursor.integer()
        if name not in self._values:
            raise cursor.error(f"{name} is no dimension or symbol of this map", start)
        return self._values[name]


def _divide(writer: Writer, operator: str, value: Index, divisor: Index) -> Index:
    """The divisor is positive, and `mod` never negative."""
    if operator == "ceildiv":
        value = writer.add(value, writer.add(divisor, -1))
    if isinstance(value, int) and isinstance(divisor, int):
        return value % divisor if operator == "mod" else value // divisor
    if isinstance(divisor, int) and divisor.bit_count() == 1:
        if operator == "mod":
            return writer.compute("mod", f"and i64 {value}, {divisor - 1}")
        return writer.compute(operator, f"ashr i64 {value}, {divisor.bit_length() - 1}")
    rest = writer.compute("rest", f"srem i64 {value}, {divisor}")
    below = writer.compute("below", f"ashr i64 {rest}, 63")
    if operator == "mod":
        return writer.add(rest, writer.compute("wrap", f"and i64 {below}, {divisor}"))
    return writer.add(writer.compute(operator, f"sdiv i64 {value}, {divisor}"), below)
