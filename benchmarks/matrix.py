"""Our default pipeline against LLVM's matrix lowering: machine instructions, then run time.

    python -m benchmarks.matrix [size|speed] [FILE.ll ...]

With no files it takes the matrix examples. LLVM is given the best of three pipelines for each
kernel. It needs opt-22, llc-22 and clang-22, and an x86-64 host for the run times.
"""

import ctypes
import functools
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import workbench as wb
from benchmarks.timing import best_times, print_table
from workbench.bundled_files import EXAMPLES
from workbench.targets.chips import get_target

SIZE_TARGETS = ("skylake-avx512", "neoverse-v1")
SPEED_TARGETS = {"haswell": "__AVX2__", "skylake-avx512": "__AVX512VL__"}
LLVM_PIPELINES = (
    ["-passes=lower-matrix-intrinsics"],
    ["-passes=lower-matrix-intrinsics,instcombine<no-verify-fixpoint>"],
    ["-enable-matrix", "-passes=default<O3>"],
)
_CHIP = re.compile(
    r'^target \w+ = .*| "(target-cpu|target-features|tune-cpu|min-legal-vector-width)"="[^"]*"',
    re.M,
)
_BUFFER_BYTES = 2**16 + 320  # no multiple of the page size, or loads would seem to meet stores
_SECONDS_PER_ROUND = 0.0001


def run(*command: object, text: str = "") -> str:
    words = list(map(str, command))
    return subprocess.run(words, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


@functools.cache
def assemblies(path: Path, target: str) -> list[str]:
    """Ours, then LLVM's, all from the same llc."""
    chip = f"-mtriple={get_target(target).triple}", f"-mcpu={target}"
    source = _CHIP.sub("", path.read_text(encoding="utf-8"))
    llc = "llc-22", "-O3", *chip, "-relocation-model=pic"
    found = [run(*llc, text=str(wb.run(source, target=target).module))]
    for passes in LLVM_PIPELINES:
        try:
            found.append(run(*llc, text=run("opt-22", "-S", *chip, *passes, text=source)))
        except subprocess.CalledProcessError:
            print(f"{path.stem}: LLVM fails on its own output after {passes}", file=sys.stderr)
    return found


def sizes(path: Path, target: str) -> tuple[float, float]:
    ours, *theirs = (len(re.findall(r"(?m)^\t[a-z]", each)) for each in assemblies(path, target))
    return ours, min(theirs)


def nanoseconds(path: Path, target: str) -> tuple[float, float]:
    """For one call, repeated on the same buffers."""
    function = wb.load(path).function()
    pool = np.ones(_BUFFER_BYTES * (len(function.parameters) + 1) // 4, np.float32)
    first = -(-pool.ctypes.data // 64) * 64
    arguments = []
    for number, parameter in enumerate(function.parameters):
        address = f"inttoptr (i64 {first + number * _BUFFER_BYTES} to ptr)"
        value = {"ptr": address, "int": "8", "float": "1.0"}.get(parameter.type.kind)
        arguments.append(f"{parameter.type} {value or 'zeroinitializer'}")
    with tempfile.TemporaryDirectory() as folder:
        call = f"call {function.header.returns} @NAME({', '.join(arguments)})"
        loops = native_loops(assemblies(path, target), function.name, call, target, Path(folder))
        once = max(best_times(lambda: loops[0](100), rounds=2)[0] / 100, 1e-9)
        calls = int(_SECONDS_PER_ROUND / once) + 1
        ours, *theirs = best_times(*(functools.partial(each, calls) for each in loops), rounds=300)
    return ours / calls * 1e9, min(theirs) / calls * 1e9


def native_loops(
    variants: Sequence[str], name: str, call: str, target: str, folder: Path
) -> list[Callable[[int], object]]:
    """For each variant, a native function that calls it so many times."""
    driver = ""
    for number, text in enumerate(variants):
        aligned = re.sub(rf"\b{name}\b", f"variant{number}", text).replace(
            ".text", ".text\n.p2align 6"
        )
        (folder / f"{number}.s").write_text(aligned, encoding="utf-8")
        driver += f"""
            declare hidden void @variant{number}()
            define void @repeat{number}(i32 %calls) align 64 {{
              br label %again
            again:
              %done = phi i32 [1, %0], [%next, %again]
              {call.replace("@NAME", f"@variant{number}")}
              %next = add i32 %done, 1
              %more = icmp slt i32 %done, %calls
              br i1 %more, label %again, label %end
            end:
              ret void
            }}"""
    run(
        "llc-22", f"-mcpu={target}", "-relocation-model=pic", "-o", folder / "driver.s", text=driver
    )
    run("clang-22", "-shared", *folder.glob("*.s"), "-o", folder / "kernels.so")
    library = ctypes.CDLL(str(folder / "kernels.so"))
    return [library[f"repeat{number}"] for number in range(len(variants))]


def report(
    paths: Sequence[Path],
    targets: Sequence[str],
    measure: Callable[[Path, str], tuple[float, float]],
) -> None:
    rows: list[list[object]] = [[path.stem] for path in paths]
    means: list[object] = ["geometric mean"]
    worst: list[object] = ["worst"]
    for target in targets:
        pairs = [measure(path, target) for path in paths]
        for row, (ours, theirs) in zip(rows, pairs, strict=True):
            row += [ours, theirs, ours / theirs]
        ratios = [ours / theirs for ours, theirs in pairs]
        means += ["", "", statistics.geometric_mean(ratios)]
        worst += ["", "", max(ratios)]
    header = [title for target in targets for title in (f"{target}: ours", "LLVM", "ratio")]
    print_table(["kernel", *header], [*rows, means, worst])


def main(arguments: Sequence[str]) -> None:
    parts = {"size", "speed"} & {*arguments} or {"size", "speed"}
    paths = [Path(each) for each in arguments if each not in parts]
    paths = paths or sorted((EXAMPLES / "matrix").glob("*.ll"))
    if "size" in parts:
        print("Machine instructions after llc -O3\n")
        report(paths, SIZE_TARGETS, sizes)
    if "speed" in parts:
        host = run("clang-22", "-march=native", "-dM", "-E", "-x", "c", "-")
        print("\nNanoseconds per call\n")
        report(paths, [name for name, macro in SPEED_TARGETS.items() if macro in host], nanoseconds)


if __name__ == "__main__":
    main(sys.argv[1:])
