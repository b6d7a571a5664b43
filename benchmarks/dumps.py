"""Opening a `-print-after-all` dump, at two sizes, beside the `opt` run that wrote it.

Needs clang-22 and opt-22.
"""

import subprocess
import time

import workbench as wb
from benchmarks.timing import best_times, print_table

_FUNCTION = """float f{n}(const float *a, const float *b, int count) {{
  float sum = {n};
  for (int i = 0; i < count; i++) sum += a[i] * b[i] / 3;
  return sum;
}}
"""
_CLANG = "clang-22 -x c - -O2 -ffast-math -Xclang -disable-llvm-passes -S -emit-llvm -o -"
_OPT = "opt-22 -O2 -print-after-all -disable-output"


def _run(command: str, text: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command.split(), input=text, text=True, capture_output=True, check=True)


def _row(functions: int) -> list[object]:
    ir = _run(_CLANG, "".join(_FUNCTION.format(n=n) for n in range(functions))).stdout
    start = time.perf_counter()
    dump = _run(_OPT, ir).stderr
    writing = time.perf_counter() - start
    steps = len(wb.load_dump(dump).steps)
    times = best_times(
        lambda: wb.load_dump(dump),
        lambda: str(wb.load_dump(dump)),
        lambda: wb.load_dump(dump).first_step_with("<4 x float>"),
        lambda: wb.load_dump(dump).steps[steps // 2].after,
        rounds=3,
    )
    return [len(dump) / 1e6, steps, writing, *times]


def main() -> None:
    header = [
        "MB",
        "steps",
        "opt writes it (s)",
        "open",
        "open, show",
        "open, search",
        "open, parse one",
    ]
    print_table(header, [_row(functions) for functions in (9, 90)])


if __name__ == "__main__":
    main()
