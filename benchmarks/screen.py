"""One change of a control on 200 instructions, to gfx942 assembly, against `opt | llc`."""

import subprocess
import time

import workbench as wb
from benchmarks.core import llvm_workload
from benchmarks.timing import print_table

ROUNDS = 31
MACHINE = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942"]


def library(text):
    trace = wb.run(text, ["fma"], check=False)
    start = time.perf_counter()
    assert "v_fma" in trace.but(target="gfx942").asm
    return time.perf_counter() - start


def screen(text):
    """Until the tab's HTML is handed to the page."""
    bench = wb.Workbench(text, ["fma"], tab="Assembly")
    bench.wait()
    drawn = []
    bench._screen.panel.observe(
        lambda change: drawn.append((time.perf_counter(), change.new)), "html"
    )
    start = time.perf_counter()
    bench.target = "gfx942"
    bench.wait()
    assert "v_fma" in drawn[0][1]
    return drawn[0][0] - start


def processes(text):
    start = time.perf_counter()
    opt = subprocess.Popen(
        ["opt-22", *MACHINE, "-passes=dce"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    llc = subprocess.Popen(["llc-22", "-O3", *MACHINE], stdin=opt.stdout, stdout=subprocess.PIPE)
    opt.stdin.write(text.encode())
    opt.stdin.close()
    assert b"v_fma" in llc.communicate()[0]
    opt.wait()
    return time.perf_counter() - start


def main():
    jobs = {
        "`opt` piped into `llc`": processes,
        "`t.but(target=...).asm`": library,
        "the screen, Assembly tab": screen,
    }
    # Each round has a program of its own, so nothing is cached.
    rounds = [[job(llvm_workload(200)) for job in jobs.values()] for _ in range(ROUNDS)]
    medians = [sorted(times)[ROUNDS // 2] for times in zip(*rounds, strict=True)]
    rows = [
        [name, 1000 * each, medians[0] / each] for name, each in zip(jobs, medians, strict=True)
    ]
    print_table(["to gfx942", "median ms", "times as fast"], rows)


if __name__ == "__main__":
    main()
