import ast
import functools
import subprocess
import sys

from tests.support.tools import ROOT

PACKAGE = ROOT / "workbench"
LAYERS = [
    "errors limits display bundled_files subsequence numerics",
    "ir targets",
    "readers rewrite",
    "passes llvm sim",
    "checker",
    "pipeline",
    "views",
    "widgets course magics cli __main__ __init__",
]
LAYER = {name: index for index, names in enumerate(LAYERS) for name in names.split()}


@functools.cache
def imports():
    return list(read_imports())


def read_imports():
    for path in PACKAGE.rglob("*.py"):
        package = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, package, f"{node.module}.{each.name}") for each in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, package, each.name) for each in node.names)


def test_imports_never_go_up():
    upward = [
        (path.name, name)
        for path, package, name in imports()
        if name.startswith("workbench.") and LAYER.get(name.split(".")[1], 7) > LAYER[package]
    ]
    assert upward == []


def test_the_checker_shares_no_code_with_the_passes():
    users = {package for _, package, name in imports() if name.startswith("workbench.passes")}
    assert users.isdisjoint({"checker", "sim"})


def test_only_the_worker_imports_llvmlite():
    assert {path.name for path, _, name in imports() if name.startswith("llvmlite")} == {
        "worker.py"
    }


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, workbench; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert {"ipywidgets", "anywidget", "IPython", "llvmlite", "ml_dtypes"}.isdisjoint(loaded)
