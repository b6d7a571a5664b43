"""Running both versions on every input, where there are few and the solver gave up."""

from dataclasses import replace

import numpy as np

from workbench.checker.comparison import Comparison
from workbench.checker.execution.batch import Inputs, Place, Store
from workbench.checker.execution.programs import Unrunnable
from workbench.checker.proof.decide import Decision, budget_for, decide, not_undef
from workbench.checker.proof.encoding.floats import LIBRARY_FUNCTIONS
from workbench.checker.proof.encoding.instructions import RULES
from workbench.checker.proof.encoding.promises import ON_VALUES
from workbench.checker.proof.refinement import ANY_NAN
from workbench.checker.proof.smt import terms as t
from workbench.checker.proof.survey import (
    Pair,
    has_promises,
    lane_count,
    poison_arguments,
    read_repeatedly,
    reads_nan_bits,
    rewrite_flags,
)
from workbench.checker.question import Question
from workbench.checker.verdict import Verdict
from workbench.checker.witness.evidence import Evidence
from workbench.ir.constants import Const
from workbench.ir.core import Function
from workbench.ir.opcodes import TERMINATORS
from workbench.sim.faults import Ending, NoModel, Unsupported
from workbench.sim.values import dtype_of
from workbench.support.wording import counted

_MOST_BITS = 16
_MOST_VALUES = 3_000_000  # over all inputs, loops aside
_MOST_STEPS = 4000
# One run shows only one of their results.
_OPEN = {*LIBRARY_FUNCTIONS, "freeze", "llvm.fmuladd", "llvm.minnum", "llvm.maxnum"}


def by_exhaustion(question: Question, solvers: Decision) -> Verdict | None:
    pair = Pair(question.before, question.old, question.after, question.new)
    if not solvers.is_modelled or not all(map(_has_one_behaviour, (pair.old, pair.new))):
        return None
    if not (compared := _on_every_input(question)):
        return None
    trials, changed = len(compared.inputs), int(compared.changed.sum())
    inputs = counted(trials + compared.left_out, "input")
    found = Verdict("miscompile", "", "", trials, changed, method="exhaustive")
    if compared.wrong.any():
        reason = f"it goes wrong on {int(compared.wrong.sum()):,} of all {inputs}"
        return replace(found, reason=reason, evidence=Evidence(question, [compared]))
    # An input is also left out where either version takes too long.
    undefined = [each.trials for each in compared.undefined if each.ending == Ending.UNDEFINED]
    is_complete = compared.left_out == np.count_nonzero(np.any(undefined, axis=0))
    if changed or not is_complete or not trials or not _holds_for_poison(pair, question):
        return None
    repeated = [pair.old.parameters[index] for index in read_repeatedly(pair)]
    if any(each.type.is_integer for each in repeated):
        return None
    assumed = [ANY_NAN] if pair.old.header.returns.is_float else []
    return replace(
        found,
        kind="identical",
        reason=f"the same bits on all {inputs}, wherever the original is defined",
        evidence=Evidence(question, [compared]),
        assumptions=[*assumed, *not_undef([each.name for each in repeated])],
        proved=True,
    )


def _has_one_behaviour(function: Function) -> bool:
    """On each input, with no memory to read and no promise that a run might not test."""
    modelled = {*RULES, *TERMINATORS, "phi"} - _OPEN - {"alloca"}
    for inst in function.instructions():
        constants = [each for each in inst.operands if isinstance(each, Const)]
        if "nsz" in inst.flags or any(x.lanes is None or "undef" in x.lanes for x in constants):
            return False
        if inst.metadata or has_promises(inst):
            return False
    on_values = (function.header.result_attributes, *(x.attributes for x in function.parameters))
    is_flushing = any("fp-math" in each.name for each in function.attributes)
    return (
        function.ops <= modelled
        and not any(each.has_any(*ON_VALUES, "returned") for each in on_values)
        and not (rewrite_flags(function) or is_flushing or reads_nan_bits(function))
    )


def _holds_for_poison(pair: Pair, question: Question) -> bool:
    """No run is given a poison argument, so the solver is asked about those alone."""
    budget = budget_for(question.context.effort)
    with t.scope(budget.terms):
        premise = poison_arguments(pair)
        return decide(pair, budget, premise=premise, with_undef=False).status == "proved"


def _on_every_input(question: Question) -> Comparison | None:
    parameters = question.old.parameters
    if not all(each.type.format or each.type.is_integer for each in parameters):
        return None
    bits = sum(each.type.lanes * each.type.scalar.bits for each in parameters)
    work = max(lane_count(question.old), lane_count(question.new))
    if bits > _MOST_BITS or work << bits > _MOST_VALUES:
        return None
    counter, stores = np.arange(1 << bits)[:, None], []
    for _, name, type, _ in parameters:
        scalar = type.scalar
        lanes = counter >> scalar.bits * np.arange(type.lanes) & (1 << scalar.bits) - 1
        data = lanes.astype(f"u{dtype_of(scalar).itemsize}").view(dtype_of(scalar))
        stores.append(Store(name, scalar, data))
        counter = counter >> scalar.bits * type.lanes
    places = [Place(index) for index in range(len(stores))]
    inputs = Inputs(parameters, places, stores, np.zeros(1 << bits, bool))
    try:
        return Comparison(*question.programs, inputs, work, _MOST_STEPS)
    except (Unrunnable, Unsupported, NoModel):
        return None
