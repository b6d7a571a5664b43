"""A script for the worker pool, and the only code that imports llvmlite.

It imports nothing of the workbench. The worker calls `start` once, and `after_reply` each time.
"""

import contextlib
import functools
import re
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm

Machine = tuple[str, str, str]  # triple, cpu, features

_SCALABLE_MATRIX = re.compile(r"llvm\.matrix\.[a-z.]+?(\.nxv\w+)+(\.i\d+)?")

_PARSED = contextlib.ExitStack()
_CONTEXTS: list[Any] = []  # made ahead, for the next parse


def start(options: Sequence[str]) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    with contextlib.suppress(RuntimeError):
        llvm.initialize_native_asmparser()
    for option in options:
        llvm.set_option("workbench", option)


def after_reply() -> None:
    """Freeing a module and making the next context take time that nobody need wait for."""
    _PARSED.close()
    if not _CONTEXTS:
        _CONTEXTS.append(llvm.create_context())


def _parse(source: str | bytes) -> Any:
    # In the global context, a second parse would rename the type %S to %S.0.
    parse = llvm.parse_bitcode if isinstance(source, bytes) else llvm.parse_assembly
    context = _CONTEXTS.pop() if _CONTEXTS else llvm.create_context()
    return _PARSED.enter_context(parse(source, context))


def _verify(module: Any) -> None:
    # This verifier aborts on a matrix intrinsic of scalable vectors, which `opt` accepts.
    hidden = [(f, f.name) for f in module.functions if _SCALABLE_MATRIX.fullmatch(f.name)]
    for function, name in hidden:
        function.name = f"llvm.unverified.{name}"
    module.verify()
    for function, name in hidden:
        function.name = name


@functools.lru_cache(maxsize=32)
def _machine(machine: Machine, level: int) -> Any:
    triple, cpu, features = machine
    made = llvm.Target.from_triple(triple).create_target_machine(
        cpu=cpu,
        features=features,
        opt=level,
        codemodel="default",
        abiname="lp64d" if triple.startswith("riscv64") and "+d" in features.split(",") else "",
    )
    made.set_asm_verbosity(triple.startswith("amdgcn"))  # for the register counts
    return made


def normalise(source: str | bytes) -> str:
    module = _parse(source)
    _verify(module)
    return str(module)


def verify(text: str) -> None:
    _verify(_parse(text))


@functools.lru_cache(maxsize=32)
def data_layout(machine: Machine) -> str:
    return str(_machine(machine, 2).target_data)


def optimise(text: str, machine: Machine, method: str | None, level: int) -> tuple[str, str]:
    """The module before and after one pass, or with no `method` the pipeline of that level.

    The method "function_pipeline" is the part of that pipeline that simplifies each function.
    """
    module = _parse(text)
    _verify(module)
    # Passes take the C library from the triple. The verifier must not see it: under AMD's, it
    # refuses the stack slots of code that was written for a CPU.
    own_triple, module.triple = module.triple, machine[0]
    before = str(module)
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.slp_vectorization = level > 1  # as in opt and clang
    builder = llvm.create_pass_builder(_machine(machine, 2), tuning)
    if method == "function_pipeline":
        manager = builder.getFunctionPassManager()
        for function in module.functions:
            manager.run(function, builder)
    elif method:
        manager = llvm.create_new_module_pass_manager()
        getattr(manager, f"add_{method}_pass")()
        manager.run(module, builder)
    else:
        builder.getModulePassManager().run(module, builder)
    after, module.triple = str(module), own_triple
    _verify(module)
    return before, after


def assembly(text: str, machine: Machine, level: int) -> str:
    module = _parse(text)
    module.triple, module.data_layout = machine[0], data_layout(machine)
    _verify(module)
    for function in module.functions:
        # It would become an ordinary call to a function that exists nowhere.
        if function.name.startswith("llvm.") and "; Unknown intrinsic" in str(function):
            raise RuntimeError(f"LLVM 22 does not know the intrinsic {function.name}")
    return str(_machine(machine, level).emit_assembly(module))
