"""The original, run again with each choice that its flags leave made as the new version made it.

Every result that is put in is one that the instruction may give. So if the outputs then agree bit
for bit, the new version's behaviour is one of the original's.
"""

import functools

import numpy as np

from workbench.checker.execution.accesses import access_of
from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.outputs import DOUBTFUL, FREE, SIGN_FREE
from workbench.checker.execution.programs import Program
from workbench.checker.permission import nondeterminism
from workbench.checker.permission.algebra import Algebra
from workbench.checker.permission.contraction import Forms
from workbench.checker.permission.dataflow import ARITHMETIC, COPIES, Flow, Operation
from workbench.checker.permission.nans import TESTS_FOR_NAN, NanCounts
from workbench.checker.permission.reassociation import Regrouping, Strategy
from workbench.checker.permission.record import Record
from workbench.ir.core import Operand
from workbench.numerics.arrays import Array
from workbench.numerics.denormals import IEEE
from workbench.sim.machine import Event
from workbench.sim.values import ANY_UNDEF, POISON, Datum, Value, each_member, make

_OURS = FREE | SIGN_FREE | DOUBTFUL
_REGROUPS = {*ARITHMETIC, "llvm.fmuladd", "llvm.matrix.multiply"}
_UNJUDGED = FREE | POISON | ANY_UNDEF


class Replay(Flow):
    splits_fmuladd = True  # whatever the target does with it, a pass may do either

    def __init__(
        self,
        program: Program,
        inputs: Inputs,
        record: Record,
        algebra: Algebra | None,
        strategy: Strategy,
    ) -> None:
        super().__init__(program, len(inputs))
        ordinary = inputs.ordinary[self.trial[:, 0]]
        self.forms = Forms(
            self, record, ordinary, runner_up=strategy.earliest, last=strategy.last_form
        )
        self.regrouping = (
            Regrouping(self, record, algebra, self.forms, ordinary, strategy) if algebra else None
        )
        self._controlled_by = np.zeros(self.rows, np.uint8)  # the marks of conditions and addresses
        self._mode, self._exits_only = IEEE, strategy.exits_only
        self._denormals_free = strategy.denormals_free
        tests = not TESTS_FOR_NAN.isdisjoint(program.ops | record.program.ops)
        self._nans = NanCounts() if algebra and tests else None
        self._inner = _inside_regions(program) if strategy.exits_only else set()
        self.result = program.run(inputs, self)

    def controlled_by(self, bits: int) -> Array:
        """The trials whose path, or whose addresses, depend on a value with one of those marks."""
        return np.asarray(
            (self._controlled_by & bits).reshape(-1, self.program.threads).any(axis=1)
        )

    def __call__(self, event: Event) -> Datum | None:
        inst, result = event.instruction, event.result
        self._mode = self.denormal_mode(event) if self._denormals_free else IEEE
        settled = self.follow(event)
        self._watch_control(event)
        if not isinstance(result, Value):
            if result and inst.details.call:
                return each_member(functools.partial(self._other, event), result)
            return None
        if settled is None or inst.op in COPIES or inst.op == "fptrunc":
            return self._other(event, result)
        kept = 0 if result.marks is None else result.marks & (255 - _OURS)
        marks = settled.marks | kept
        return make(settled.data, marks) if marks.any() else Value(settled.data)

    def _other(self, event: Event, result: Value) -> Value:
        module, flags = self.program.module, self.flags_of(event)
        return nondeterminism.of_other(module, event, result, flags, self._mode)

    def _watch_control(self, event: Event) -> None:
        if event.instruction.op in ("br", "switch") and event.operands:
            value = event.operands[0]
        elif access := access_of(event):
            value = access.pointer
        else:
            return
        if isinstance(value, Value) and value.marks is not None:
            marks = value.marks[:, 0]
            self._controlled_by |= marks if event.active is None else marks * event.active

    def settle(self, operation: Operation, ids: Array, data: Array) -> tuple[Array, Array]:
        marks = np.zeros((1, 1), np.uint8)
        regrouping = self.regrouping
        if operation.kind in ("leaf", "copy"):
            regroups = False
        else:
            # An operation on constants alone is folded as it stands.
            regroups = "reassoc" in operation.flags and (operation.inner or len(data) == len(ids))
            data, marks = self._settle_arithmetic(operation, ids, data, regroups=regroups)
        if regrouping and not regroups:
            regrouping.note(operation, ids, data)
        if self._nans and (sure := self._nans.is_sure(operation, ids, regroups=regroups)).any():
            marks = marks & ~nondeterminism.mark(FREE, sure & np.isnan(data))
        self.forms.note(operation, ids, data)
        return data, marks

    def _settle_arithmetic(
        self, operation: Operation, ids: Array, data: Array, *, regroups: bool
    ) -> tuple[Array, Array]:
        regrouping = self.regrouping if regroups else None
        marks = functools.reduce(
            np.bitwise_or,
            [regrouping.inherited_marks(x) if regrouping else x.marks for x in operation.arguments],
        )
        inst = operation.instruction
        if (
            regrouping
            and self._exits_only
            and (operation.inner or (inst and inst.id in self._inner))
        ):
            regrouping.pass_through(operation, ids)
            return data, nondeterminism.of_arithmetic(operation, data, marks, self._mode)
        judged = np.broadcast_to(marks & _UNJUDGED == 0, ids.shape)
        judged = judged if operation.live is None else judged & operation.live
        choice = self.forms.choose(operation, data, judged)
        marks = nondeterminism.of_arithmetic(operation, choice.data, marks, self._mode)
        if regrouping is None:
            return choice.data, marks | nondeterminism.mark(DOUBTFUL, choice.doubtful)
        data, own = regrouping.settle(operation, ids, choice, judged & (marks & _UNJUDGED == 0))
        regrouping.drop_inherited_marks(ids, marks)
        return data, marks | own


def _inside_regions(program: Program) -> set[Operand]:
    """The values that only arithmetic with `reassoc` uses."""
    inside: set[Operand] = set()
    outside: set[Operand] = set()
    for inst in program.instructions():
        regroups = inst.op in _REGROUPS and "reassoc" in inst.flags
        (inside if regroups else outside).update(inst.operands)
    return inside - outside
