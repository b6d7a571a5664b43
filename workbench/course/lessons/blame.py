"""Lesson 2: who made this instruction?"""

from random import Random
from typing import Any

import numpy as np

from workbench.course.answers import entry, expect_values, function_of, part_for_each
from workbench.course.exercise import Exercise
from workbench.course.result import expect
from workbench.pipeline.load import example
from workbench.pipeline.trace import run

_BUILDS = {
    "A": ("fma", "llvm:sroa"),
    "B": ("llvm:sroa", "fma"),
    "C": ("llvm:sroa", "dce"),
    "D": ("fma", "dce"),
}


def name_the_stage() -> Exercise:
    program = example("two_stage_buffer")
    listed = "".join(f"\n{name}: `{', '.join(passes)}`" for name, passes in _BUILDS.items())
    exercise = Exercise(
        "Name the stage",
        'Four builds compile this function for `haswell` with `contract="fast"`. `llvm:sroa` is '
        "the pass that removes the buffer. For each, say who fuses the pair: "
        f'`"fma"`, `"instruction selection"` or `"nobody"`.{listed}',
        given={"program": program},
        hints=[
            "A pass sees only the IR that the one before it left. Is the buffer still there?",
            "Instruction selection always runs, after the last pass.",
            "A store is a use too, so a product that is still stored is not fused. Try it: "
            '`wb.run(stage.given["program"], [...], target="haswell", contract="fast")`, and '
            'ask the result for `.blame("vfmadd")`.',
        ],
    )

    def judge(answer: Any, build: str) -> None:
        trace = run(program, _BUILDS[build], target="haswell", contract="fast")
        fuser = "vfmadd" in trace.asm and trace.blame("vfmadd").origins[0].fused_by
        said = entry(answer, build)
        expect(
            str(said).strip().lower() == (fuser.name if fuser else "nobody"),
            f"In build {build} it is not `{said!r}`. What does the IR look like at each stage?",
        )

    part_for_each(exercise, {build: f"Build {build}." for build in _BUILDS}, judge)
    return exercise


def fuse_only_one() -> Exercise:
    exercise = Exercise(
        "Fuse only one",
        "The function below computes `(a*b + c) / (c*d + a)`. Add flags to it so that on "
        "`haswell`, with no setting and no pass, the numerator is fused and the denominator is "
        "not.",
        hints=[
            "A flag goes after the opcode: `fmul contract float %a, %b`.",
            "Fusing changes both the multiply and the add, so both must allow it.",
        ],
    )
    signature = "float (float, float, float, float)"

    @exercise.part()
    def same_formula(answer: Any, rng: Random) -> None:
        """It is still the same formula."""
        a, b, c, d = np.array([[rng.randint(1, 40) for _ in range(30)] for _ in "abcd"], np.float32)
        expect_values(function_of(answer, signature), (a, b, c, d), (a * b + c) / (c * d + a))

    @exercise.part(points=2)
    def numerator_alone(answer: Any, rng: Random) -> None:
        """The assembly has one multiply-add, and it is the numerator's."""
        module = function_of(answer, signature)
        fused = run(module, [], target="haswell").asm.counts()["multiply-add"]
        expect(fused == 1, f"The assembly has {fused} multiply-adds.")
        function = run(module, ["fma"], target="haswell").module.function()
        made = {inst.id: inst.op for inst in function.instructions()}
        tops = [inst.operands[0] for inst in function.instructions() if inst.op == "fdiv"]
        is_fused = any(isinstance(top, int) and made.get(top) == "llvm.fma" for top in tops)
        expect(is_fused, "One pair is fused, but it is not the numerator.")

    return exercise
