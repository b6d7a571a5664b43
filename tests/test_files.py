import pytest

from tests.support.filetests import run_file_test
from tests.support.tools import ROOT

FOLDER = ROOT / "tests" / "files"
FILES = sorted(path for path in FOLDER.rglob("*") if path.suffix in (".ll", ".mlir"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(FOLDER).as_posix())
def test_file(path):
    run_file_test(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "wrong", ["; FIRED: cse", "; MISSED: has-effects", "; CHECK: fmul", "; CHECK-NOT: ret", ""]
)
def test_a_wrong_expectation_fails(wrong):
    body = f"  %dead = fmul float %a, %a {wrong}\n  ret float %a\n"
    with pytest.raises(AssertionError):
        run_file_test(f"; PASSES: dce\ndefine float @f(float %a) {{\n{body}}}\n")
