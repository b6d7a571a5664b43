"""Every multiply and add of a module, with what the rules say of it. Nothing is changed."""

import functools
from collections.abc import Iterator
from typing import Literal, NamedTuple

from workbench.ir.core import Module
from workbench.passes.fma.choice import FMA, FMULADD, MAD
from workbench.passes.fma.fusion import Miss, Sites, attempts, decide
from workbench.passes.fma.policies import PolicyName
from workbench.passes.fma.products import ADDS
from workbench.rewrite.editor import Editor, Session
from workbench.rewrite.nodes import Node
from workbench.targets.chips import Target

MULTIPLY_ADDS = (FMA, MAD, FMULADD)

_STRICT = "llvm.experimental.constrained."
_MULTIPLIES = {"fmul", "mul", f"{_STRICT}fmul", *MULTIPLY_ADDS}
_ADDRESSING = {"getelementptr", "sext", "zext", "inttoptr"}


class Pair(NamedTuple):
    # apart: two float instructions; fused: one multiply-add; address: an integer pair that indexes
    kind: Literal["apart", "fused", "integer", "address"]
    function: str
    add: Node  # or the multiply-add itself
    muls: tuple[Node, ...]  # the one that the reason speaks of comes first
    code: str = ""  # of the failed condition; empty if a rule would fire
    reason: str = ""


def survey(module: Module, target: Target, policy: PolicyName = "target") -> tuple[Pair, ...]:
    return _survey(module, target, policy)


@functools.lru_cache(maxsize=8)
def _survey(module: Module, target: Target, policy: PolicyName) -> tuple[Pair, ...]:
    session = Session(module, target, "survey", module.next_id)
    return tuple(
        pair
        for function in module.definitions
        if not _MULTIPLIES.isdisjoint(function.ops)
        for pair in _pairs(Editor(function, session), policy)
    )


def _pairs(fn: Editor, policy: PolicyName) -> Iterator[Pair]:
    sites, name = Sites(fn, policy), fn.header.name
    for node in fn:
        if node.op in MULTIPLY_ADDS:
            addend = node.operands[2]
            addend = addend.operands[0] if addend.op == "fneg" else addend
            yield Pair("fused", name, node, (addend,) if addend.op == "fmul" else ())
        elif node.op in ADDS:
            muls = [mul for _, mul, _ in attempts(sites[node.type], node)]
            decision = decide(sites[node.type], node) if muls else None
            if isinstance(decision, Miss):
                ordered, why = tuple(dict.fromkeys([decision.mul, *muls])), decision.declined
                yield Pair("apart", name, node, ordered, why.code, why.text)
            elif decision:
                ordered = tuple(dict.fromkeys([decision.matched[-1], *muls]))
                yield Pair("apart", name, node, ordered)
        elif node.op in ("add", "sub"):
            if muls := [each for each in node.operands if each.op == "mul"]:
                indexes = all(user.op in _ADDRESSING for user in node.uses)
                yield Pair("address" if indexes else "integer", name, node, tuple(muls))
        elif node.op in (f"{_STRICT}fadd", f"{_STRICT}fsub"):
            if muls := [each for each in node.operands if each.op == f"{_STRICT}fmul"]:
                reason = "these are constrained intrinsics, which keep each rounding and exception"
                yield Pair("apart", name, node, tuple(muls), "constrained", reason)
