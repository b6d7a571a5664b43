"""Verdicts on Alive2's tests, labelled pairs, InstCombine's tests, and C and C++ in programs/.

It reads the others from the folder that WORKBENCH_REFERENCE names.
The status is 1 if a floor is missed.
"""

import argparse
import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import workbench as wb
from benchmarks.timing import print_table
from workbench.checker.verdict import Verdict, worst_of


class Case(NamedTuple):
    name: str
    row: str
    verdicts: Callable[[], Sequence[Verdict]]  # each is counted


# By row: the least and the most share of each outcome.
FLOORS = {
    "Alive2, wrong": {"miscompile": (0.65, 1), "passed": (0, 0.05), "proved": (0, 0)},
    "Alive2, right": {"passed": (0.70, 1), "miscompile": (0, 0.01)},
    "pairs, wrong": {"miscompile": (0.92, 1), "proved": (0, 0)},
    "pairs, right": {"miscompile": (0, 0)},
    "InstCombine": {"unchecked": (0, 0.05)},
    "C and C++ from -O0": {"unchecked": (0, 0.10), "miscompile": (0, 0)},
    "C and C++ from -O2": {"unchecked": (0, 0.10), "miscompile": (0, 0)},
}
_COLUMNS = ("miscompile", "unchecked", "passed", "proved")


def alive2(folder: Path) -> Iterator[Case]:
    def judged(pairs: list[dict[str, str]]) -> list[Verdict]:
        found = [wb.check(x["before"], x["after"], function=x["function"]) for x in pairs]
        return [worst_of(found)]

    for test in map(json.loads, (folder / "alive2/pairs.jsonl").read_text().splitlines()):
        row = "Alive2, wrong" if test["wrong"] else "Alive2, right"
        yield Case(test["name"], row, partial(judged, test["pairs"]))


def pairs(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "pairs").glob("*.ll")):
        row = "pairs, wrong" if path.read_text().startswith("; WRONG") else "pairs, right"
        yield Case(path.name, row, partial(lambda each: [wb.check(each)], path))


def of_changed_functions(path: Path, pipeline: str, flags: str | None = None) -> list[Verdict]:
    verdict = wb.run(wb.load(path, flags=flags) if flags else path, [pipeline]).steps[-1].verdict
    return [x for x in verdict.parts or [verdict] if x.method != "same-instructions"]


def instcombine(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "llvm-tests/instcombine").glob("*.ll")):
        yield Case(
            path.name, "InstCombine", partial(of_changed_functions, path, "llvm:instcombine")
        )


def programs(_: Path) -> Iterator[Case]:
    return through_o2(sorted((Path(__file__).parent / "programs").iterdir()))


def through_o2(paths: Sequence[Path]) -> Iterator[Case]:
    """clang's -O0 forbids inlining. Its -O2 runs no pass here, and leaves that to llvm:O2."""
    for flags in ("-O0", "-O2"):
        for path in paths:
            verdicts = partial(of_changed_functions, path, "llvm:O2", flags)
            yield Case(path.name, f"C and C++ from {flags}", verdicts)


CORPORA = {"alive2": alive2, "pairs": pairs, "instcombine": instcombine, "programs": programs}


def outcome(verdict: Verdict) -> str:
    return verdict.kind if verdict.kind in ("miscompile", "unchecked") else "passed"


def measure(cases: Sequence[Case], listed: str) -> dict[str, Counter[str]]:
    rows: dict[str, Counter[str]] = {}
    for case in cases:
        counts, start = rows.setdefault(case.row, Counter()), time.process_time()
        try:
            verdicts = case.verdicts()
        except wb.WorkbenchError as error:
            counts["refused"] += 1
            if listed != "none":
                print(f"{case.row}: {case.name}: refused: {str(error).splitlines()[0]}")
            continue
        spent = round(1000 * (time.process_time() - start))
        counts["ms"] += spent
        wanted = "miscompile" if case.row.endswith("wrong") else "passed"
        for verdict in verdicts:
            counts.update(cases=1, proved=verdict.proved, **{outcome(verdict): 1})
            if listed == "all" or (listed == "misses" and outcome(verdict) != wanted):
                where = f"{case.name} @{verdict.function} [{verdict.method}, {spent} ms]"
                print(f"{case.row}: {where}: {verdict.summary}", flush=True)
    return rows


def missed_floors(rows: dict[str, Counter[str]]) -> Iterator[str]:
    for row, counts in rows.items():
        for column, (least, most) in FLOORS[row].items():
            if not least <= (share := counts[column] / max(counts["cases"], 1)) <= most:
                yield f"{row}: {share:.1%} {column}, outside {least:.0%} to {most:.0%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpora", nargs="*", metavar="CORPUS", help=f"of {', '.join(CORPORA)}; all by default")
    add("--only", metavar="REGEX", default="", help="the cases whose name or row has a match")
    add("--every", metavar="N", type=int, default=1, help="a sample: every Nth case")
    add("--start", metavar="K", type=int, default=0, help="where that sample starts")
    add("--list", choices=("none", "misses", "all"), default="none", help="a line for each verdict")
    add("--files", nargs="+", type=Path, default=[], help="your own C or C++, in place of a corpus")
    args = parser.parse_args()
    if not (folder := os.environ.get("WORKBENCH_REFERENCE")):
        parser.error("set WORKBENCH_REFERENCE to the folder of reference data")
    if unknown := set(args.corpora) - set(CORPORA):
        parser.error(f"there is no corpus {min(unknown)}")
    names = args.corpora or ([] if args.files else CORPORA)
    cases = [case for name in names for case in CORPORA[name](Path(folder))]
    cases += through_o2(args.files)
    cases = [case for case in cases if re.search(args.only, f"{case.row}: {case.name}")]
    rows = measure(cases[args.start :: args.every], args.list)
    table = [
        [
            row,
            counts["cases"],
            *(f"{counts[x]:,} ({counts[x] / max(counts['cases'], 1):.1%})" for x in _COLUMNS),
            counts["refused"],
            counts["ms"] / 1000,
        ]
        for row, counts in sorted(rows.items())
    ]
    print_table(["", "cases", *_COLUMNS, "files refused", "CPU s"], table)
    missed = list(missed_floors(rows))
    print(*missed, sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
