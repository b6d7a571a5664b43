"""Index arithmetic that is done at once where both sides are known."""

from workbench.ir.constants import constant
from workbench.ir.types import Type
from workbench.rewrite.build import New, Value, new

Amount = Value | int


def known(amount: Amount) -> Amount:
    """A constant as a plain number."""
    number = None if isinstance(amount, int | New) else amount.number
    return number if isinstance(number, int) else amount


def add(left: Amount, right: Amount, name: str = "") -> Amount:
    left, right = known(left), known(right)
    if isinstance(left, int):
        left, right = right, left
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    return left if right == 0 else new("add", left, right, name=name)


def multiply(left: Amount, right: Amount, name: str = "") -> Amount:
    left, right = known(left), known(right)
    if isinstance(left, int):
        left, right = right, left
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    return 0 if right == 0 else left if right == 1 else new("mul", left, right, name=name)


def resized(amount: Amount, type: Type, name: str = "") -> Amount:
    """Cut, or widened with zeros."""
    if isinstance(amount, int) or amount.type == type:
        return amount
    if isinstance(number := known(amount), int):
        return number % (1 << amount.type.bits)
    return new("trunc" if amount.type.bits > type.bits else "zext", amount, type=type, name=name)


def as_value(amount: Amount, type: Type) -> Value:
    return constant(type, amount) if isinstance(amount, int) else amount


def bitcast(value: Value, type: Type, name: str = "") -> Value:
    return value if value.type == type else new("bitcast", value, type=type, name=name)
