"""Remarks as a table. Those that say the same about many instructions share a row."""

from collections import Counter
from collections.abc import Sequence

from workbench.rewrite.remarks import Remark
from workbench.views.document import Cell, Document, Paragraph, Table
from workbench.views.style import Tone

_TONES: dict[str, Tone] = {
    "fired": "good",
    "declined": "warning",
    "note": "muted",
    "warning": "bad",
}
_SHOWN_OF_A_KIND = 4


def remarks_view(remarks: Sequence[Remark]) -> Document:
    if not remarks:
        return Document(Paragraph("no remarks"))
    totals = Counter((each.pass_name, each.kind, each.code) for each in remarks)
    several_passes = len({each.pass_name for each in remarks}) > 1
    several_functions = len({each.function for each in remarks} - {""}) > 1
    seen: Counter[tuple[str, str, str]] = Counter()
    rows = []
    for each in remarks:
        seen[key := (each.pass_name, each.kind, each.code)] += 1
        function = f"@{each.function[:40]} " * (several_functions and bool(each.function))
        place, text = (function + each.place).strip(), each.text
        if totals[key] > _SHOWN_OF_A_KIND + 1 and seen[key] > _SHOWN_OF_A_KIND:
            if seen[key] > _SHOWN_OF_A_KIND + 1:
                continue
            place, text = "…", f"and {totals[key] - _SHOWN_OF_A_KIND:,} more like it"
        row = [
            Cell(each.kind, _TONES[each.kind]),
            Cell(each.code, code=True),
            Cell(place, code=True),
        ]
        rows.append([*[Cell(each.pass_name, code=True)] * several_passes, *row, Cell(text)])
    return Document(Table((), rows))


def tally(remarks: Sequence[Remark]) -> str:
    """Such as `2 fired, 1 declined`."""
    counts = Counter(each.kind for each in remarks)
    return ", ".join(f"{counts[k]:,} {k}" for k in ("fired", "declined", "warning") if counts[k])
