"""Stepping through a kernel, and finding the elements that a wrong layout spoils."""

import numpy as np
import pytest

import workbench as wb
from workbench.widgets.stepper import Stepper

RANDOM = np.random.default_rng(0)
A, B = (RANDOM.integers(-40, 41, shape).astype(np.float16) for shape in ((16, 32), (32, 16)))
C = RANDOM.integers(-9, 10, (16, 16)).astype(np.float32)
D = A.astype(float) @ B + C


def tile(*swaps):
    text = wb.example("gemm_tile_f16").source.text
    for right, wrong in swaps:
        assert right in text
        text = text.replace(right, wrong)
    return wb.simulate(text, A, B, C, 0 * C, threads=64, target="gfx942")


def test_a_matrix_step_shows_its_four_matrices():
    steps = tile().steps()
    first, second = steps.matrix_steps
    assert second.number == steps["%next", 1].number == steps["next", -1].number
    assert (first.matrices["A"] == A[:, :16]).all() and (first.matrices["C"] == C).all()
    assert (second.matrices["B"] == B[16:]).all() and (second.matrices["D"] == D).all()
    assert second.lanes[21].tolist() == D[4:8, 5].tolist()
    assert "lane 21, element 1" in second._repr_html_()


def test_a_register_on_its_way_to_the_instruction_is_shown_as_its_matrix():
    steps = tile().steps()
    assert (steps["%a", 1].matrices["A"] == A[:, 16:]).all()
    assert (steps["%init"].matrices["C"] == C).all()
    assert steps["%x"].matrices == {} and steps["%x"].lanes[:, 0].tolist() == [*range(16)] * 4


@pytest.mark.parametrize("passes", [[], ["select-mfma", "lower-buffers"]])
def test_every_step_draws(passes):
    module = wb.run(wb.example("gemm_tile_f16"), passes, target="gfx942", check=False).module
    steps = wb.simulate(module, A, B, C, C, threads=64).steps()
    assert all(f"Step {step.number} " in str(step) for step in steps) and "%next" in str(steps)


def test_a_wrong_store_shows_which_elements_and_who_stored_them():
    assert tile().expect(3, D)
    comparison = tile(("%D[%r1, %x]", "%D[%r2, %x]"), ("%d2 -> %D[%r2", "%d2 -> %D[%r1")).expect(
        3, D
    )
    assert not comparison
    assert np.flatnonzero(comparison.wrong.any(axis=1)).tolist() == [1, 2, 5, 6, 9, 10, 13, 14]
    assert "row 1 holds what belongs in row 2" in comparison.pattern
    assert "thread 19 " in comparison.origins[5, 3] and "%d2" in comparison.origins[5, 3]
    assert str(comparison).count("*") - 1 == comparison.wrong.sum()


def test_other_patterns():
    assert "transpose" in tile().expect(3, D.T).pattern
    assert "No thread" in tile(("%d1 -> %D[%r1", "%d0 -> %D[%r0")).expect(3, D).pattern
    assert "tolerance" in tile().expect(3, D + 0.01).pattern
    assert tile().expect(3, D + 0.01, tolerance=1e-4)


def test_a_wrong_load_shows_in_the_register():
    step = (
        tile(("indexOffset = 48", "indexOffset = 32"))
        .steps()["%next"]
        .expect(A=A[:, :16], B=B[:16])
    )
    assert not step.wrong["A"].any()
    assert np.flatnonzero(step.wrong["B"].any(axis=1)).tolist() == [3, 7, 11, 15]


def test_k_in_another_order_is_called_harmless():
    a, b = A[:, :16].copy(), B[:16].T.copy()
    result = wb.simulate(wb.example("wmma_tile_gfx12"), a, b, C, threads=32, target="gfx1200")
    step = result.steps()["%d"].expect(A=a, B=b.T)
    assert step.wrong["A"].any() and "No harm" in str(step)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda r: r.steps(wave=1),
        lambda r: r.steps()[10_000],
        lambda r: r.steps()["%nxt"],
        lambda r: r.steps()["%next", 2],
        lambda r: r.steps()["%x"].expect(A=A),
        lambda r: r.steps()["%next"].expect(A=A),
        lambda r: r.expect(7, D),
        lambda r: r.expect(3, "D"),
        lambda r: r.expect(3, D, tolerance=-1),
        lambda r: Stepper(r.buffers),
    ],
)
def test_mistakes(mistake):
    with pytest.raises(wb.WorkbenchError):
        mistake(tile())


def test_the_widget_follows_its_controls():
    stepper = Stepper(tile())
    (pane,) = stepper.children
    first = stepper.step.number
    assert set(stepper.step.matrices) == {*"ABCD"}
    stepper._act("line", "line", 36)
    assert stepper.step.number > first and (stepper.step.matrices["D"] == D).all()
    stepper._act("step", "%group")
    stepper._act("lane", "21")
    assert stepper.step.lanes[stepper.lane] == 1
    stepper._act("step", "%gruop")
    assert "Did you mean" in pane.html
    assert "%group" in stepper._repr_mimebundle_()["text/plain"]


@pytest.mark.parametrize(
    ("found", "expected"),
    [(np.array([1000, 1], np.int32), [1000, 2]), (np.float32([np.inf, 1]), [np.inf, 2.0])],
)
def test_rounding_is_not_blamed_for_integers_or_beside_an_infinity(found, expected):
    copy = "define void @f(ptr %p) { %x = load <8 x i8>, ptr %p\n store <8 x i8> %x, ptr %p"
    comparison = wb.simulate(copy + "\n ret void }", found).expect(0, expected)
    assert not comparison and comparison.pattern == ""
