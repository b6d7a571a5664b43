"""Load, `fma` and print, against xDSL on the same job; and how time and memory grow with size."""

import io
import itertools
import tracemalloc

import workbench as wb
from benchmarks.timing import best_times, print_table

_serial = itertools.count()


def llvm_workload(size):
    """Groups of address, load, multiply and add. New names each time defeat every cache."""
    serial = next(_serial)
    lines, total = [f"define float @f{serial}(ptr %p, float %x) {{"], "%x"
    for index in range(size // 4):
        i = f"{serial}.{index}"
        lines += [
            f"  %g{i} = getelementptr float, ptr %p, i64 {index}",
            f"  %l{i} = load float, ptr %g{i}, align 4",
            f"  %m{i} = fmul contract float %l{i}, %x",
            f"  %s{i} = fadd contract float %m{i}, {total}",
        ]
        total = f"%s{i}"
    return "\n".join([*lines, f"  ret float {total}", "}"])


def mlir_workload(size):
    lines, total = ["llvm.func @f(%p: !llvm.ptr, %x: f32) -> f32 {"], "%x"
    flags = "{fastmathFlags = #llvm.fastmath<contract>}"
    for i in range(size // 4):
        lines += [
            f"  %g{i} = llvm.getelementptr %p[{i}] : (!llvm.ptr) -> !llvm.ptr, f32",
            f"  %l{i} = llvm.load %g{i} : !llvm.ptr -> f32",
            f"  %m{i} = llvm.fmul %l{i}, %x {flags} : f32",
            f"  %s{i} = llvm.fadd %m{i}, {total} {flags} : f32",
        ]
        total = f"%s{i}"
    return "\n".join([*lines, f"  llvm.return {total} : f32", "}"])


def ours(size):
    printed = str(wb.run(wb.load(llvm_workload(size)), ["fma"]).module)
    assert printed.count("call contract float @llvm.fma") == size // 4


def xdsl(size):
    from xdsl.context import Context
    from xdsl.dialects import builtin, llvm
    from xdsl.parser import Parser
    from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
    from xdsl.printer import Printer

    class Fusion(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            product = op.lhs.owner if isinstance(op, llvm.FAddOp) else None
            if isinstance(product, llvm.FMulOp) and op.lhs.has_one_use():
                rewriter.replace(op, llvm.FMAOp(*product.operands, op.rhs, op.fastmathFlags))
                rewriter.erase(product)

    context, printed = Context(), io.StringIO()
    for dialect in (builtin.Builtin, llvm.LLVM):
        context.load_dialect(dialect)
    module = Parser(context, mlir_workload(size)).parse_module()
    PatternRewriteWalker(Fusion(), apply_recursively=False).rewrite_module(module)
    Printer(stream=printed).print_op(module)
    assert printed.getvalue().count("llvm.intr.fma") == size // 4


def peak_mib(size):
    tracemalloc.start()
    ours(size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main():
    first, peer = best_times(lambda: ours(5_000), lambda: xdsl(5_000), rounds=9, collect=True)
    small, large = best_times(lambda: ours(5_000), lambda: ours(50_000), collect=True)
    memory = peak_mib(5_000), peak_mib(50_000)
    print_table(
        ["load, fma, print", "seconds", "peak MiB of Python objects", "ratio"],
        [
            ["5,000 instructions", first, "", ""],
            ["xDSL, 5,000", peer, "", f"{peer / first:.1f} times our time"],
            ["5,000 again", small, memory[0], ""],
            [
                "50,000 instructions",
                large,
                memory[1],
                f"{large / small:.1f} times the time, {memory[1] / memory[0]:.1f} times the memory",
            ],
        ],
    )


if __name__ == "__main__":
    main()
