"""One change on the screen, on 200 instructions for gfx942, against `opt | llc`."""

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


def until_drawn(bench, change):
    """Until the HTML of both the diff and the assembly has been handed to the page."""
    screen, drawn = bench._screen, {}
    bench.wait()
    for pane in (screen.diff, screen.assembly):
        pane.observe(lambda it: it.new or drawn.setdefault(it.owner, time.perf_counter()), "stale")
    start = time.perf_counter()
    change()
    bench.wait()
    assert len(drawn) == 2 and "llvm.fma" in screen.diff.html and "v_fma" in screen.assembly.html
    return max(drawn.values()) - start


def keystroke(text):
    """It changes an instruction, so the text is read, run and compiled anew."""
    bench = wb.Workbench(text, ["fma"], target="gfx942")
    typed = text.replace("i64 49", "i64 490").encode()
    message = {"action": ["edit", True], "offset": 0, "size": len(typed), "ticket": ""}
    seconds = until_drawn(bench, lambda: bench._screen.editor._handle_custom_msg(message, [typed]))
    assert "490" in bench._screen.diff.html
    return seconds


def control(text):
    bench = wb.Workbench(text, ["fma"])
    return until_drawn(bench, lambda: setattr(bench, "target", "gfx942"))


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
        "the screen, after a keystroke": keystroke,
        "the screen, after a change of target": control,
    }
    # Each round has a program of its own. As in typing, work on unchanged lines is reused.
    rounds = [[job(llvm_workload(200)) for job in jobs.values()] for _ in range(ROUNDS)]
    medians = [sorted(times)[ROUNDS // 2] for times in zip(*rounds, strict=True)]
    rows = [
        [name, 1000 * each, medians[0] / each] for name, each in zip(jobs, medians, strict=True)
    ]
    print_table(["to gfx942", "median ms", "times as fast"], rows)


if __name__ == "__main__":
    main()
