"""Repairs for what review pages, mail and listings put around code."""

import itertools
import re

from workbench.readers.repairs.scan import Repair, blank, listed

_QUOTE = re.compile(r"^(?: {0,3}>)+", re.M)
_LINE_NUMBER = re.compile(r"^[ \t]*(\d+)(?:[ \t]*[|│]|:(?=[ \t]+[^;\s])|(?=\s|\Z))", re.M)
_DIFF_HEADER = re.compile(r"^(?:@@ |diff |index |\+\+\+ |--- |\\ No newline|new file ).*", re.M)
_CHANGED_LINE = re.compile(r"^[-+](?:[ \t%}]|define|declare|func)", re.M)
_ELLIPSIS = re.compile(r"^[ \t]*[\[(<]?(?:\.\.\.+|…)[\])>]?[ \t]*$", re.M)


def _marks_every_line(mark: str, text: str) -> bool:
    return bool(text.strip()) and not re.search(rf"^(?!{mark}|[ \t]*$)", text, re.M)


def quotation(text: str) -> Repair | None:
    if not _marks_every_line(_QUOTE.pattern, text):
        return None
    return Repair(_QUOTE.sub(blank, text), "quote-marks", "the > before each line was left out")


def line_numbers(text: str) -> Repair | None:
    if not _marks_every_line(_LINE_NUMBER.pattern, text):
        return None
    numbers = [float(number) for number in _LINE_NUMBER.findall(text)]
    if any(after <= before for before, after in itertools.pairwise(numbers)):
        return None
    note = "the number before each line was left out"
    return Repair(_LINE_NUMBER.sub(blank, text), "line-numbers", note)


def diff_marks(text: str) -> Repair | None:
    if not _marks_every_line(rf"[-+ \t]|{_DIFF_HEADER.pattern}", text):
        return None
    text = _DIFF_HEADER.sub("", text)
    if not _CHANGED_LINE.search(text):
        return None
    if re.search(r"^[+ \t].*\S", text, re.M):
        text = re.sub(r"^-.*", "", text, flags=re.M)
        note = "this is a diff: its new side was read, without the lines marked -"
    else:
        note = "this is a diff that only removes lines: they were read"
    return Repair(re.sub(r"^[-+]", " ", text, flags=re.M), "diff-marks", note)


def doubled_lines(text: str) -> Repair | None:
    """A page that shows two versions side by side puts both on the clipboard."""
    lines, doubled = text.split("\n"), []
    for index, line in enumerate(lines):
        words = line.split()
        half = len(words) // 2
        if words and words[:half] == words[half:] and words[0] not in ">])":
            lines[index] = re.sub(rf"((?:\s*\S+(?!\S)){{{half}}}).*", r"\1", line, count=1)
            doubled.append(index + 1)
    note = f"the same text stood twice on line {listed(doubled)}, and was read once"
    return Repair("\n".join(lines), "doubled-line", note) if doubled else None


def ellipses(text: str) -> Repair | None:
    if not _ELLIPSIS.search(text):
        return None
    note = "lines of dots were left out: whatever they stand for is missing from the program"
    return Repair(_ELLIPSIS.sub("", text), "ellipsis", note)
