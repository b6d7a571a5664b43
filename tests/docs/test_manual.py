"""Every example in the manual runs, and every link in it leads somewhere."""

import re
import runpy
import shlex
import subprocess
import sys

import pytest

from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path):
    """In IPython, as a reader would run them, so that magics and displays run too."""
    driver = (
        "from IPython.core.interactiveshell import InteractiveShell\n"
        f"for cell in {blocks(page, 'python')!r}:\n"
        "    InteractiveShell.instance().run_cell(cell).raise_error()\n"
    )
    (tmp_path / "driver.py").write_text(driver, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "driver.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "Traceback" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "console")], ids=lambda page: page.name
)
def test_command_lines(page, tmp_path):
    commands = re.findall(r"^\$ (workbench .*)", "\n".join(blocks(page, "console")), re.M)
    assert commands
    for command in commands:
        *words, target = [*shlex.split(command, comments=True), ""]
        if ">" in words:
            *words, _, target = words
        done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, (command, done.stderr.decode())
        if target:
            (tmp_path / target).write_bytes(done.stdout)


@each_page
def test_links(page):
    prose = re.sub(
        r"^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.M | re.S
    )
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_generated_pages_are_current():
    for name, make in runpy.run_path(ROOT / ".ci" / "generate_docs.py")["PAGES"].items():
        written = (ROOT / "docs" / name).read_text(encoding="utf-8")
        assert written == make(), "run python .ci/generate_docs.py"
