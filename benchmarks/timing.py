"""What the benchmarks share. Each runs as `python -m benchmarks.NAME` and prints a table."""

import gc
import time
from collections.abc import Callable, Sequence


def best_times(*jobs: Callable[[], object], rounds: int = 5, collect: bool = False) -> list[float]:
    """Wall seconds of each job, best of several. They take turns, so all meet the same load."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            if collect:  # or a job would pay for the garbage of the one before it
                gc.collect()
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, for docs/benchmarks.md."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{x:.3g}" if isinstance(x, float) else str(x) for x in row), "|")
