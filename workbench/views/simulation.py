"""A simulation's results: what was returned, what changed in memory, and how far to trust it."""

from typing import Any

import numpy as np

from workbench.numerics.arrays import Array
from workbench.pipeline.simulation import Launch, Simulation
from workbench.views.document import Cell, Document, Heading, Paragraph, Table

_SHOWN_IN_FULL = 64


def simulation_view(result: Simulation) -> Document:
    launch, rows = result.launch, []
    if result.value is not None:
        rows += _returned("returned", result.value, result.poison, result.undef)
    marks = zip(result.buffer_poison, result.buffer_undef, strict=True)
    for index, (poison, undef) in enumerate(marks):
        if (before := launch.arguments.arrays.get(index)) is not None:
            after, name = result.buffers[index], launch.function.parameters[index].name
            untouched = np.broadcast_to(before, after.shape).tobytes() == after.tobytes()
            if untouched and not poison.any() and not undef.any():
                rows.append([f"buffers[{index}] ({name})", Cell("unchanged", "muted")])
            else:
                rows.append([f"buffers[{index}] ({name})", _contents(after, poison, undef)])
    return Document(
        Heading(title(launch)),
        Table((), rows) if rows else Paragraph("It returns nothing and has no pointer arguments."),
        *(Paragraph(note, "warning") for note in result.notes),
    )


def title(launch: Launch) -> str:
    rows = launch.rows
    counts = (rows.trials, "trials"), (rows.groups, "work-groups"), (rows.threads, "threads")
    sizes = "".join(f", {count:,} {noun}" for count, noun in counts if count > 1)
    return f"@{launch.function.name} simulated for {launch.target}{sizes}"


def _returned(label: str, value: Any, poison: Any, undef: Any) -> list[list[object]]:
    if not isinstance(value, tuple):
        return [[label, _contents(np.asarray(value), np.asarray(poison), np.asarray(undef))]]
    members = enumerate(zip(value, poison, undef, strict=True))
    return [row for index, each in members for row in _returned(f"{label}[{index}]", *each)]


def _contents(array: Array, poison: Array, undef: Array) -> Cell:
    def element(index: Any) -> str:
        return (
            "poison"
            if poison.flat[index]
            else "undef"
            if undef.flat[index]
            else str(array.flat[index])
        )

    places = np.arange(array.size).reshape(array.shape)
    text = np.array2string(places, 100, formatter={"int": element}, threshold=_SHOWN_IN_FULL)
    counts = (int(poison.sum()), "poison"), (int((undef & ~poison).sum()), "undef")
    marked = "".join(
        f"\n{n:,} of {array.size:,} are {word}" for n, word in counts if n and array.ndim
    )
    return Cell(text + marked, "bad" if poison.any() or undef.any() else "plain", code=True)
