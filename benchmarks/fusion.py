"""Fusion stays linear: the pass alone at 5,000 and 50,000 instructions, beside opt's peephole."""

import shutil
import subprocess
from functools import partial

import workbench as wb
from benchmarks.timing import best_times, print_table
from workbench.pipeline.registry import resolve_pass
from workbench.targets.chips import get_target

SIZES = (5_000, 50_000)


def function(lines, result):
    head = "define float @f(float %x, float %y, ptr %p) {"
    return "\n".join([head, *lines, f"ret float {result}", "}"])


def running_sum(size):
    lines = ["%s0 = fneg float %x"]
    for i in range(1, size // 2):
        lines += [f"%m{i} = fmul fast float %x, %s{i - 1}", f"%s{i} = fadd fast float %m{i}, %y"]
    return function(lines, f"%s{size // 2 - 1}")


def shared_product(size):
    lines = ["%m = fmul fast float %x, %y", "%s0 = fneg float %x"]
    lines += [f"%s{i} = fadd fast float %m, %s{i - 1}" for i in range(1, size)]
    return function(lines, f"%s{size - 1}")


def deep_chain(size):
    """One add after a chain of fmas that ends in a product."""
    call = "call fast float @llvm.fma.f32(float %x, float %y, float"
    lines = ["%s0 = fmul fast float %x, %y"]
    lines += [f"%s{i} = {call} %s{i - 1})" for i in range(1, size)]
    return function([*lines, f"%r = fadd fast float %s{size - 1}, %y"], "%r")


def sum_of_chains(size):
    """Each add could sink into the chain of all that came before."""
    lines = ["%s0 = fmul fast float %y, %y"]
    for i in range(1, size // 3):
        lines += [
            f"%m{i} = fmul fast float %x, %y",
            f"%g{i} = call fast float @llvm.fma.f32(float %y, float %y, float %m{i})",
            f"%s{i} = fadd fast float %s{i - 1}, %g{i}",
        ]
    return function(lines, f"%s{size // 3 - 1}")


JOBS = [
    ("Horner's rule", running_sum, "target"),
    ("one product, shared by every add", shared_product, "nir"),
    ("one product, shared by every add", shared_product, "aggressive"),
    ("one deep chain", deep_chain, "aggressive"),
    ("a sum of short chains", sum_of_chains, "aggressive"),
]


def peer_seconds(text):
    """NVPTX's IR peephole as a process: it reads and prints too, and has no chain rule."""
    if not (opt := shutil.which("opt-22")):
        return "no opt-22"
    command = [opt, "-S", "-mtriple=nvptx64", "-passes=nvptx-ir-peephole"]
    run = partial(subprocess.run, command, input=text, text=True, capture_output=True, check=True)
    return best_times(run, rounds=2)[0]


def row(title, write, policy):
    chosen, chip = resolve_pass(f"fma<policy={policy}>"), get_target("gfx942")
    modules = [wb.load(write(size)) for size in SIZES]
    left = chosen.run(modules[0], chip).module.function().instructions()
    assert not any(inst.op == "fadd" for inst in left), title
    small, large = best_times(*(partial(chosen.run, each, chip) for each in modules), rounds=2)
    return [title, policy, small, large, large / small, peer_seconds(write(SIZES[1]))]


def main():
    header = ["shape", "policy", "5,000: seconds", "50,000: seconds", "ratio", "opt, 50,000"]
    print_table(header, [row(*job) for job in JOBS])


if __name__ == "__main__":
    main()
