"""The notebooks: as they are saved, as a student finishes them, and as nbval sees them."""

import os
import re
import socket
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

import workbench as wb
from tests.support.tools import ROOT, reference, run_tool, tool
from workbench.course.lessons import LESSONS

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
each_lesson = pytest.mark.parametrize(
    ("path", "lesson"), list(zip(NOTEBOOKS[1:], LESSONS, strict=True)), ids=list(LESSONS)
)
NAMED = re.compile(r'(\w+) = wb\.Exercise\.named\("([\w-]+)"\)')
UNSTABLE = re.compile(
    r"at 0x[0-9a-f]{6,}|(?<![\w.])/(tmp|home|work|root|usr|Users)/|ipykernel_|Traceback"
    r"|\d ?(ms|µs|seconds)\b|model_id"
)
EVERY_TAB = """
screens = [each for each in Out.values() if isinstance(each, wb.Workbench)]
assert screens
for screen in screens:
    for screen.tab in (screen.tab, "Numbers", "Diff"):
        screen.wait()
        assert screen.error is None, screen.error
"""


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def is_answer(cell):
    return "answer" in cell.metadata.get("tags", ())


def execute(notebook):
    NotebookClient(notebook, timeout=120, record_timing=False, coalesce_streams=True).execute()


@each_notebook
def test_it_is_saved_as_run_from_the_top(path):
    """nbval does not compare the output of a cell that has no execution count."""
    notebook = read(path)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert "widgets" not in notebook.metadata
    assert not any("NBVAL" in cell.source for cell in notebook.cells)
    assert path.stat().st_size < 400_000


@each_notebook
def test_its_outputs_hold_nothing_that_varies(path):
    outputs = [output for cell in code_cells(read(path)) for output in cell.outputs]
    assert outputs and not any(each.get("name") == "stderr" or "ename" in each for each in outputs)
    text = re.sub(r"base64,[\w+/=]+", "", str(outputs))
    assert UNSTABLE.search(text) is None
    host = socket.gethostname()
    assert len(host) < 10 or host not in text  # a short name may be a word of the lesson's


@each_lesson
def test_it_sets_its_exercises_and_links_only_to_what_exists(path, lesson):
    notebook = read(path)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert sorted(name for _, name in NAMED.findall(text)) == sorted(LESSONS[lesson])
    assert sum(map(is_answer, notebook.cells)) == len(LESSONS[lesson])
    assert all((path.parent / link).exists() for link in re.findall(r"\((\w+\.ipynb)\)", text))


@pytest.mark.slow
@each_lesson
def test_it_runs_to_the_end_unanswered_and_then_solved(path, lesson):
    notebook = read(path)
    names = dict(NAMED.findall("\n".join(cell.source for cell in notebook.cells)))
    solutions = ROOT / "tests" / "course" / "answers" / f"{lesson}.py"
    for cell in filter(is_answer, notebook.cells):
        skeleton, _, check = cell.source.rpartition("\n")
        exercise = check.partition(".")[0]
        cell.source = (
            f"{skeleton}\n"
            f"assert not {check}.attempted\n"
            "import runpy\n"
            f"solution = runpy.run_path({str(solutions)!r})['RIGHT'][{names[exercise]!r}]\n"
            f"result = {exercise}.check(solution)\n"
            "assert result, result\n"
            "result"
        )
    notebook.cells.append(nbformat.v4.new_code_cell(EVERY_TAB))
    execute(notebook)
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert [each for each in outputs if each.output_type == "error"] == []


# Run by the kernel as it starts. The second changes no number, so no `assert` can notice it.
SABOTAGE = {
    "none": "",
    "an idle cse": "cleanup.cse._function = lambda fn: None",
    "another remark": "cleanup.dce._function = lambda fn, dce=cleanup.dce._function: "
    "(dce(fn), fn.remark('note', 'new', 'a new remark'))",
}


@pytest.mark.slow
@pytest.mark.parametrize("sabotage", SABOTAGE)
def test_breaking_a_pass_turns_a_notebook_red(sabotage, tmp_path):
    startup = tmp_path / "profile_default" / "startup"
    startup.mkdir(parents=True)
    script = f"from workbench.passes import cleanup\n{SABOTAGE[sabotage]}\n"
    (startup / "sabotage.py").write_text(script, encoding="utf-8")
    strict = ["--nbval", "--nbval-current-env", "--nbval-cell-timeout=120"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *strict, NOTEBOOKS[1]],
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == (0 if sabotage == "none" else 1), done.stdout[-3000:]
    assert ("AssertionError" in done.stdout) == (sabotage == "an idle cse")


@pytest.mark.parametrize(
    ("chip", "operation", "a", "c", "intrinsic"),
    [
        ("gfx942", "16x16x8 %a * %b + %c", "2xbf16", "4xf32", "f32.16x16x8bf16"),
        ("gfx942", "16x16x16 %a * %b + %c", "4xi8", "4xi32", "i32.16x16x16i8"),
        ("gfx942", "32x32x8 %a * %b + %c", "4xi8", "16xi32", "i32.32x32x8i8"),
        ("gfx950", "16x16x8 %a * %b + %c {reducePrecision}", "2xf32", "4xf32", "f32.16x16x8.xf32"),
    ],
)
def test_mlir_picks_what_the_chip_lacks_as_lesson_8_says(chip, operation, a, c, intrinsic):
    """The lesson cannot show this itself, because students have no MLIR."""
    a, c = f"vector<{a}>", f"vector<{c}>"
    snippet = f"""func.func @tile(%a: {a}, %b: {a}, %c: {c}) -> {c} {{
      %d = amdgpu.mfma {operation} blgp = none : {a}, {a}, {c}
      return %d : {c}
    }}"""
    lowering = f"--convert-amdgpu-to-rocdl=chipset={chip}", "--convert-func-to-llvm"
    lowered = run_tool("mlir-opt-22", *lowering, "--reconcile-unrealized-casts", input=snippet)
    ir = run_tool("mlir-translate-22", "--mlir-to-llvmir", input=lowered)
    assert f"@llvm.amdgcn.mfma.{intrinsic}(" in ir
    llc = [tool("llc-22"), "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    assert "Cannot select" in subprocess.run(llc, input=ir, capture_output=True, text=True).stderr


@pytest.mark.parametrize(("name", "made_by_tvm"), [("one_stage", True), ("two_stage", False)])
def test_tvms_own_ir_is_as_lesson_2_says(name, made_by_tvm):
    """The lesson shows a reduction."""
    module = wb.load(reference(f"real/tvm_{name}.ll"))
    assert ("llvm.fmuladd" in str(module)) == made_by_tvm
    assert "vfmadd213ps" in wb.run(module, [], contract="fast").asm
    assert ("vfmadd" in wb.run(module, []).asm) == made_by_tvm
