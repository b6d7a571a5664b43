"""Repairs for IR that was cut out of its module, or marked up on its way to the user.

A repair takes text, and gives a `Repair` or None. It keeps every line at its number, so that an
error in the repaired text is still at the user's line.
"""

from collections.abc import Callable, Iterable

from workbench.readers.repairs import bare, layouts, markup, missing, names
from workbench.readers.repairs.scan import Repair, without_comments

__all__ = ["Notes", "note_missing_groups", "repair", "strip_markup", "without_comments"]

Notes = tuple[tuple[str, str], ...]


def strip_markup(text: str) -> tuple[str, Notes]:
    """For LLVM IR and MLIR alike. No valid text has such marks on every line."""
    return _apply(text, (markup.quotation, markup.line_numbers, markup.diff_marks))


def note_missing_groups(text: str) -> Notes:
    """LLVM reads an undefined attribute group as an empty one, and says nothing."""
    return _apply(text, [missing.attribute_groups])[1]


def repair(text: str) -> tuple[str, Notes]:
    """For text that LLVM has refused."""
    text, first = _apply(text, (markup.doubled_lines, names.demangled_names))
    text, rest = _apply(
        without_comments(text),
        (
            markup.ellipses,
            names.doubled_declarations,
            missing.attribute_groups,
            missing.metadata,
            missing.comdats,
            bare.bare_instructions,
            missing.callees,
            missing.global_variables,
            layouts.named_types,
        ),
    )
    return text, first + rest


def _apply(text: str, repairs: Iterable[Callable[[str], Repair | None]]) -> tuple[str, Notes]:
    notes = []
    for each in repairs:
        if done := each(text):
            text = done.text
            notes.append((done.code, done.note))
    return text, tuple(notes)
