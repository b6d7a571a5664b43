"""Follows a wanted value back along a trial's path, and changes the input that it comes from."""

import random
import re
from typing import Any

from workbench.checker.steering import inverses
from workbench.checker.steering.trace import Path
from workbench.ir.constants import Const
from workbench.ir.core import Function
from workbench.ir.types import Type
from workbench.sim.machine import Event
from workbench.sim.world.edits import ELSEWHERE, Edits

ANY = None  # as a goal: another value than it has
_MOST_STEPS, _MOST_STEPS_IN_ALL = 200, 1200  # back from one branch, and from all that are tried
_DEEPEST = 110  # each takes up to seven of Python's frames
_LONGEST_STRING, _LOW_BITS = 64, 64
_UNCHANGED = {"phi", "freeze", "zext", "sext", "ptrtoint", "inttoptr", "addrspacecast", "fpext"}
_UNCHANGED |= {"fptrunc", "llvm.fabs", "llvm.expect"}
_READS_A_NUMBER = re.compile(r"(__isoc23_)?(strtou?ll?|ato(i|ll?))")
_ALLOCATORS = ("malloc", "calloc", "realloc", "strdup", "_Zn")


class Goals:
    """Each method says whether it changed an input. A run tells whether that was enough."""

    def __init__(self, path: Path, edits: Edits, dice: random.Random) -> None:
        self.path, self._trace, self._edits, self.dice = path, path.trace, edits, dice
        self._steps = self._all_steps = self._depth = 0
        self.arguments: dict[int, Any] = {}  # by position: new values of those that are numbers

    def reach(self, function: Function, source: int, target: int) -> bool:
        """From one block, which the trial has run, to the next."""
        last = next(x for x in function.blocks if x.id == source).instructions[-1]
        ran = list(self.path.own(self._trace.of_value[function, last.id]))
        if not ran:  # a call in the block did not return
            return self.turn_earlier(0, len(self._trace.events))
        position = self.dice.choice([ran[0], ran[-1], self.dice.choice(ran)])
        if last.op == "invoke":
            return self._throw(position)
        if self._branch(position, target) and self.dice.random() < 0.85:
            return True
        return self.turn_earlier(0, position)

    def _branch(self, position: int, target: int | None) -> bool:
        event = self._trace.events[position]
        inst, self._steps = event.instruction, 0
        if inst.op not in ("br", "switch") or not event.operands:
            return False
        now = self.path.number(event.operands[0])
        if inst.op == "br":
            return self.want(position, 0, 1 - now)
        cases = zip(event.operands[1:], inst.operands[3::2], strict=True)
        fitting = [self.path.number(case) for case, label in cases if target in (label, None)]
        return self.want(position, 0, self.dice.choice(fitting) if fitting else ANY)

    def turn_earlier(self, start: int, end: int) -> bool:
        """What decides a value may be a branch, such as the one that ends a loop."""
        events = self._trace.events
        between = (x for x in self._trace.of_op["br"] if start <= x < end and events[x].operands)
        branches = list(self.path.own(list(between)))[-self.dice.choice((2, 4, 8, 32)) :]
        return any(self._branch(x, None) for x in self.dice.sample(branches, min(3, len(branches))))

    def _throw(self, position: int) -> bool:
        """Some call that is made under the invoke."""
        trace, event = self._trace, self._trace.events[position]
        callee = trace.machine.module.by_name.get(event.instruction.details.callee)
        start = self.path.last(trace.entries[callee], position) if callee else None
        calls = (*trace.of_op["call"], *trace.of_op["invoke"])
        within = list(self.path.own([x for x in calls if (start or position) <= x <= position]))
        self.dice.shuffle(within)
        if any(self._fail(trace.events[each]) for each in within):
            return True
        return start is not None and self.turn_earlier(start, position)

    def _fail(self, event: Event) -> bool:
        if event.instruction.details.callee.startswith("_Zn"):
            return self._edits.refuse(self.path.number(event.result))
        return self._edits.throw_at(event.instruction, self.dice.getrandbits(32))

    def want(self, position: int, slot: int, goal: Any) -> bool:
        """Of an operand of the event at that position."""
        self._steps, self._all_steps = self._steps + 1, self._all_steps + 1
        if self._steps > _MOST_STEPS or self._all_steps > _MOST_STEPS_IN_ALL:
            return False
        self._depth += 1
        found = self._depth <= _DEEPEST and self._want_operand(position, slot, goal)
        self._depth -= 1
        return found

    def _want_operand(self, position: int, slot: int, goal: Any) -> bool:
        event = self._trace.events[position]
        inst, now = event.instruction, self.path.number(event.operands[slot])
        if goal is not ANY and goal == now:
            return False
        if inst.op == "phi":
            operand = inst.operands[2 * inst.operands[1::2].index(event.source)]
        else:
            operand = inst.operands[2 * slot if inst.op == "switch" else slot]
        if isinstance(operand, Const):
            return False
        found = self.path.last(self._trace.of_value.get((event.function, operand), ()), position)
        if found is not None:
            return self._want_result(found, goal)
        ids = [each.id for each in event.function.parameters]
        if operand not in ids:
            return False
        index, type = ids.index(operand), event.types[slot]
        if (call := self.path.last(self._trace.entries[event.function], position)) is not None:
            is_direct = self._trace.events[call].instruction.details.callee
            return bool(is_direct) and self.want(call, index, goal)
        if type.scalar.kind == "ptr" or type.kind in ("struct", "array"):
            return self._edits.replace(now, goal, type)
        self.arguments[index] = goal
        return True

    def _either(self, position: int, goals: dict[int, Any]) -> bool:
        slots = self.dice.sample(list(goals), len(goals))
        return any(self.want(position, slot, goals[slot]) for slot in slots)

    def _want_result(self, position: int, goal: Any) -> bool:
        event = self._trace.events[position]
        inst, now = event.instruction, self.path.number(event.result)
        numbers = [self.path.number(each) for each in event.operands]
        if inst.op == "load":
            stored = self.path.last_store(numbers[0], position)
            if (
                stored is not None
                and self.path.number(self._trace.events[stored].operands[0]) == now
            ):
                return self.want(stored, 0, goal) or self._is_overwritten(stored, position)
            if self.path.is_undef(event.result) and self.initialise(position):
                return True
            if self._edits.replace(now, goal, inst.type, numbers[0]):
                return True
        elif inst.op in ("call", "invoke"):
            return self._want_returned(position, numbers, goal)
        elif inst.op == "extractvalue" and self._edits.replace(now, goal, inst.type):
            return True
        elif goal is not ANY and None not in (now, *numbers):
            if self._invert(position, numbers, now, goal):
                return True
            if inst.op in _UNCHANGED:
                return False
        return self._either(position, dict.fromkeys(range(len(numbers)), ANY))

    def initialise(self, load: int) -> bool:
        """Has a callee fill the memory in which that load found nothing."""
        return self._is_overwritten(0, load)

    def _is_overwritten(self, stored: int, loaded: int) -> bool:
        """By a call that comes between. One that unwound is no event of this path's own."""
        calls = (*self._trace.of_op["call"], *self._trace.of_op["invoke"])
        between = [each for each in calls if stored < each < loaded]
        address = self.path.number(self._trace.events[loaded].operands[0])
        return self._edits.overwrite([self._trace.events[x].instruction for x in between], address)

    def _invert(self, position: int, numbers: list[Any], now: Any, goal: Any) -> bool:
        event = self._trace.events[position]
        op, type = event.instruction.op, event.types[0] if numbers else None
        if type is None or op in _UNCHANGED or op == "trunc":
            if type and op == "trunc":
                goal = numbers[0] - now + goal
            return bool(type) and self.want(position, 0, goal)
        if op in ("icmp", "fcmp"):
            return self._compare(position, numbers, type, bool(goal))
        if op == "select":
            taken, other = (1, 2) if numbers[0] else (2, 1)
            if numbers[other] != goal and self.want(position, taken, goal):
                return True
            self.want(position, other, goal)
            return self.want(position, 0, 1 - numbers[0])
        if goal is ELSEWHERE or type.is_float:
            return self.want(position, 0, -goal if op == "fneg" else goal)
        if op == "getelementptr":
            element, layout = event.instruction.details.element, self._trace.machine.layout
            goals = {0: (numbers[0] + goal - now) % 2**64}
            if len(numbers) == 2 and element and layout.size(element):
                index = numbers[1] + (goal - now) // layout.size(element)
                goals[1] = index % 2 ** event.types[1].bits
            return self._either(position, goals)
        if len(numbers) != 2 or not type.is_integer:
            return False
        found = {
            side: inverses.of_arithmetic(
                op, side, type.bits, goal, numbers[side], numbers[1 - side]
            )
            for side in (0, 1)
        }
        goals = {side: each for side, each in found.items() if each is not None}
        is_masked = op == "and" and 0 in goals and numbers[1] < _LOW_BITS and type.bits > 8
        if is_masked and self.dice.random() < 0.5:
            # The next larger number with those bits.
            goals[0] = (goals[0] + (1 << numbers[1].bit_length())) % 2**type.bits
        if type.bits == 1 and op == ("and" if goal else "or"):
            return sum(self.want(position, side, goal) for side in (0, 1)) > 0
        return self._either(position, goals)

    def _compare(self, position: int, numbers: list[Any], type: Type, holds: bool) -> bool:
        event, dice, goals = self._trace.events[position], self.dice, {}
        predicate = event.instruction.details.predicate
        bits, step = self._trace.machine.layout.bits(type), self._edits.stride(dice.getrandbits(16))
        for side, other in enumerate(numbers[::-1]):
            if type.is_float:
                goal: Any = inverses.of_float_comparison(predicate, holds, side, other, dice)
            elif type.kind == "ptr" and predicate == ("ne" if holds else "eq") and not other:
                goal = ELSEWHERE
            else:
                by = step if type.kind == "ptr" else 1
                goal = inverses.of_integer_comparison(predicate, holds, side, other, bits, dice, by)
            if goal is not None:
                goals[side] = goal
        return self._either(position, goals)

    def _want_returned(self, position: int, numbers: list[Any], goal: Any) -> bool:
        event, edits = self._trace.events[position], self._edits
        name, now = event.instruction.details.callee, self.path.number(event.result)
        if (callee := self._trace.machine.module.by_name.get(name)) and callee.blocks:
            returned = self.path.last(self._trace.of_op["ret"], position)
            entered = self.path.last(self._trace.entries[callee], position)
            if returned is None or entered is None:
                return False
            return self.want(returned, 0, goal) or self.turn_earlier(entered, returned)
        if name.startswith(_ALLOCATORS):
            return goal == 0 and edits.refuse(now)
        if name in ("strlen", "strnlen"):
            length = self.dice.randrange(9) if goal is ANY else goal
            return length <= _LONGEST_STRING and edits.put(numbers[0], b"x" * length + b"\0")
        if name in ("strchr", "strrchr", "memchr"):
            found = b"x" * self.dice.randrange(3) + bytes([numbers[1] % 256])
            return edits.put(numbers[0], found + b"y\0" if goal != 0 else b"\0")
        if _READS_A_NUMBER.fullmatch(name):
            bits = event.instruction.type.bits
            number = self.dice.randrange(99) if goal is ANY else inverses.as_signed(goal, bits)
            return edits.put(numbers[0], b"%d\0" % number)
        if name in ("strcmp", "strncmp", "memcmp", "bcmp"):
            return self._order(position, numbers, goal)
        return edits.replace(now, goal, event.instruction.type, callee=name)

    def _order(self, position: int, numbers: list[Any], goal: Any) -> bool:
        first, second, *size = numbers
        if size == [0]:
            return self.want(position, 2, 1)
        if goal == 0:
            usual = b"x" * min(size[0], _LONGEST_STRING) if size else b"x\0"
            text = self._edits.constant_at(first) or self._edits.constant_at(second) or usual
            texts = [text[: size[0] if size else None]] * 2
        else:
            is_less = self.dice.random() < 0.5 if goal is ANY else goal >> 31
            texts = [b"\1", b"\xfe"] if is_less else [b"\xfe", b"\1"]
        return sum(map(self._edits.put, (first, second), texts)) > 0
