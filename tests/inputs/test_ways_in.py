import pytest

import workbench as wb
from tests.support.tools import DATA
from workbench.cli import main

SAMPLES = sorted((DATA / "pasted").glob("*.[tl]*"))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_the_widget_and_the_command_line_open_what_load_does(path, capsys):
    opened = wb.load(path)
    expected = str(getattr(opened, "module", None) or wb.run(opened).module)
    assert main(["opt", str(path), "--emit", "ir"]) == 0
    assert capsys.readouterr().out.strip() == expected.strip()
    widget = wb.Workbench(path.read_text())
    assert widget.error is None
    assert str(widget.trace.module) == expected
