"""`load` and `example`: whatever the user has, as a `Module`."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from workbench.ir.core import Module, Source
from workbench.loading import from_numba, from_triton, run_defaults
from workbench.loading.dump import last_module
from workbench.loading.from_c import load_c, with_flags
from workbench.loading.llvm import load_fragment
from workbench.readers import parts, rewrites
from workbench.readers import text as texts
from workbench.readers.alive2.module import REPORT_NOTE
from workbench.readers.c_family import language_of
from workbench.readers.dump.records import is_dump
from workbench.readers.llvm import repairs
from workbench.readers.llvm.repairs.results import with_results_of
from workbench.readers.run_lines import RunLine, without_run_lines
from workbench.support import limits
from workbench.support.bundled_files import EXAMPLES
from workbench.support.errors import WorkbenchError, unknown_name
from workbench.tools.clang import Flags
from workbench.tools.verifier import disassemble

Part = str | int | None

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
# No IR fits on one line without one of these.
_NO_PATH = re.compile(r"[\n\r{}=\0`]| %|^\W*(;|declare\s|ret\s|store\s|(tail )?call\s|br\s)|^\s*$")
_FILE_NAME = re.compile(r"[^\s;%]*\.(ll|llir|bc|mlir|txt|log)")
_FENCE = re.compile(r"^```", re.M)
_LONGEST_PATH = 32_767
_LAYOUTS = ("column-major", "row-major")
_SIDES = ("before => (src)", "after => (tgt)")
_EXAMPLE_SUFFIXES = (".ll", ".mlir")


class _Unstated(str):
    """A default that can be told from the same word given by the user, who overrules a RUN line."""


USUAL_LAYOUT: str = _Unstated("column-major")


def load(
    source: object,
    *,
    layout: str = USUAL_LAYOUT,
    part: Part = None,
    run_line: int | None = None,
    name: str | None = None,
    flags: Flags = None,
) -> Module:
    """Like `open_any`, but always a module: of a dump or a trace, the IR at its end."""
    given = source if isinstance(source, Module) else getattr(source, "module", None)
    if isinstance(given, Module):
        _refuse_flags(flags, "a module that is already loaded")
        return _in_layout(given, layout)
    if from_numba.is_numba(source):
        return _in_layout(from_numba.load_numba(source, part), layout)
    return load_source(source_of(source, part, name, flags), layout, run_line)


def example(name: str) -> Module:
    """One of the programs that come with the workbench; a wrong name lists them."""
    files = example_files()
    if not isinstance(name, str) or name not in files:
        raise unknown_name("example", name, files)
    return load(files[name].read_bytes(), name=files[name].name)


@cache
def example_files() -> Mapping[str, Path]:
    paths = (path for path in EXAMPLES.rglob("*") if path.suffix in _EXAMPLE_SUFFIXES)
    return {path.stem: path for path in sorted(paths)}


def read_file(name: str | os.PathLike[str]) -> bytes:
    try:
        path = Path(name).expanduser()
        texts.check_size(path.stat().st_size, str(name))
        with path.open("rb") as file:
            return file.read(limits.MAX_SOURCE_BYTES + 1)
    except (OSError, RuntimeError, ValueError) as error:
        cause = texts.wrong_language(str(name)) or getattr(error, "strerror", None) or error
        raise WorkbenchError(f"cannot read {str(name)[:200]!r}: {cause}{_hint(name)}") from None


def source_of(
    given: object, part: Part = None, name: str | None = None, flags: Flags = None
) -> Source:
    """The clean text of one module or dump. Text that comes with a `name` is never a path."""
    original, (given, name) = given, _content(given, name)
    if isinstance(given, bytes) and given.startswith(parts.BINARY_BUNDLE):
        entries = parts.binary_parts(given, name)
        _, start, end = entries[parts.choose([each.label for each in entries], part, name)]
        given, part = given[start:end], None
    source = with_flags(_chosen(read_text(given, name), part), flags)
    if not source.is_c_family:
        _refuse_flags(flags, name)
    return from_triton.with_metadata(source, original)


def c_source_of(given: object, name: str | None = None, flags: Flags = None) -> Source:
    """For what only clang can do. A module or a trace stands for the source that it came from."""
    module = given if isinstance(given, Module) else getattr(given, "module", None)
    source = module.source if isinstance(module, Module) else given
    if isinstance(source, Source):
        source = Source(source.name, source.text, source.language)
    else:
        source = _chosen(read_text(source, name), None)
    source = with_flags(source, flags)
    if not source.is_c_family:
        raise WorkbenchError(
            f"{source.name} is not C, C++, HIP, CUDA or OpenCL. If it is, add -x c to the flags; "
            "IR goes to wb.run, as in wb.run(ir, ['llvm:O2'])"
        )
    return source


def _refuse_flags(flags: Flags, what: str) -> None:
    if flags:
        raise WorkbenchError(
            f"flags are clang's, and {what} is not C or one of its kin. If it is, add -x c to them"
        )


def _content(given: object, name: str | None) -> tuple[object, str]:
    if from_triton.is_compiled_kernel(given):
        given, own_name = from_triton.ir_of(given)
        return given, name or own_name
    if isinstance(given, os.PathLike) or (isinstance(given, str) and not name and _is_path(given)):
        path = given.strip() if isinstance(given, str) else os.fspath(given)
        if os.path.isdir(os.path.expanduser(path)):
            path = from_triton.file_in(path)
        given, name = read_file(path), name or path
    name = name or "<input>"
    if isinstance(given, bytes | bytearray):
        texts.check_size(len(given), name)
        given = bytes(given)
    return given, name


def read_text(given: object, name: str | None = None) -> Source:
    """The clean text, with all the modules that it holds."""
    given, name = _content(given, name)
    if isinstance(given, bytes):
        read = disassemble if given.startswith(_BITCODE_MAGIC) else texts.decode
        given = read(given, name)
    if not isinstance(given, str):
        hint = ". Put @numba.njit on it and call it once" if callable(given) else ""
        raise WorkbenchError(
            f"load wants IR text, bytes, a path or a compiled numba function, "
            f"not {type(given).__name__}{hint}"
        )
    text = texts.clean(given, name)
    if language := language_of(name, text):
        return Source(name, text, language)
    text, notes = repairs.strip_markup(text)
    return Source(name, text, notes=notes)


def side_of_arrow(source: Source, rewrite: rewrites.Rewrite, side: int) -> Source:
    """0 is the side before the arrow, and 1 that after it."""
    before, after = (
        parts.cut_out(source.text, parts.Part("", *span))
        for span in (rewrite.before, rewrite.after)
    )
    text = rewrites.with_borrowed_values(before, with_results_of(before, after)) if side else before
    notes = (*source.notes, REPORT_NOTE) if rewrite.is_report else source.notes
    return replace(source, text=text, notes=notes)


def load_source(source: Source, layout: str = USUAL_LAYOUT, run_line: int | None = None) -> Module:
    if source.is_c_family:
        return _in_layout(load_c(source), layout)
    if is_dump(source.text):
        return _in_layout(last_module(source), layout)
    command = run_defaults.chosen_line(source, run_line)
    if texts.is_mlir(source.text):
        return _in_layout(_load_mlir(source, command), layout)
    module = load_fragment(source)
    if command:
        overruled = layout is not USUAL_LAYOUT
        module = run_defaults.apply(module, command, with_layout=not overruled)
        layout = layout if overruled else run_defaults.layout_of(command) or layout
    return _in_layout(module, layout)


def _load_mlir(source: Source, command: RunLine | None) -> Module:
    from workbench.loading.mlir import load_mlir

    # The reader takes the first chip that the text names, so it sees only the chosen line's.
    chip = command.options.get("mcpu") if command else None
    text = without_run_lines(source.text) + (f"\n// chipset={chip}" if chip else "")
    module = load_mlir(text, source.name)
    notes = source.notes + module.source.notes
    if command:
        notes += run_defaults.notes_on(source, command, [f"chip {chip}"] if chip else [])
    return replace(module, source=replace(module.source, text=source.text, notes=notes))


def _in_layout(module: Module, layout: str) -> Module:
    if layout not in _LAYOUTS:
        raise unknown_name("layout", layout, _LAYOUTS)
    if layout != "row-major":
        return module
    from workbench.passes.matrix.row_major import restate_row_major

    return restate_row_major(module)


def _chosen(source: Source, part: Part) -> Source:
    """One module's text, without the prose, the markup and the other modules around it."""
    file = source.name
    if source.is_c_family and not _FENCE.search(source.text):
        blocks = []
    else:
        blocks = parts.fenced_parts(source.text)
    if blocks:
        index, part = _block_meant(source, blocks, part)
        text, inner = repairs.strip_markup(parts.cut_out(source.text, blocks[index]))
        notes = (*source.notes, ("markdown-fence", f"only {blocks[index].label} was read"), *inner)
        source = Source(file, text, language_of(file, text) or "llvm", notes)
    if options := {} if source.is_c_family or is_dump(source.text) else _modules_in(source, part):
        label = list(options)[parts.choose(list(options), part, file)]
        source = options[label]()
        note = ("bundle-part", f"of the parts of {file}, only {label} was read")
        return replace(source, notes=(*source.notes, note))
    if part not in (None, 1, "1"):
        raise WorkbenchError(f"{file} holds one module, so there is no part {part!r} to choose")
    return source


def _block_meant(source: Source, blocks: list[parts.Part], part: Part) -> tuple[int, Part]:
    """Its index, and what is left to choose inside it."""
    if len(blocks) == 1:
        return 0, part
    if part in ("src", "tgt"):
        for index, block in enumerate(blocks):
            text = source.text[block.start : block.end]
            if rewrites.twins(text):
                return index, part
    return parts.choose([each.label for each in blocks], part, source.name), None


def _modules_in(source: Source, part: Part) -> dict[str, Callable[[], Source]]:
    """By label; empty if there is one. `@src` and `@tgt` are one module, unless a part is asked."""
    text = source.text

    def holding(cut: Callable[[], str]) -> Callable[[], Source]:
        return lambda: replace(source, text=cut())

    if found := parts.rewrites_in(text):
        return {
            f"{label} of {each.label}" if found[1:] else label: partial(
                side_of_arrow, source, each, side
            )
            for each in found
            for side, label in enumerate(_SIDES)
        }
    if bundle := parts.bundled_parts(text):
        return {each.label: holding(partial(parts.cut_out, text, each)) for each in bundle}
    if part is not None and rewrites.twins(text):
        return {
            "@src": holding(partial(rewrites.source_side, text)),
            "@tgt": holding(partial(rewrites.target_side, text, keeps_lone_name=True)),
        }
    return {}


def _is_path(text: str) -> bool:
    name = text.strip()
    if len(name) > _LONGEST_PATH:
        return False
    if not _NO_PATH.search(name) or _FILE_NAME.fullmatch(name):
        return True
    return "\n" not in name and os.path.isfile(name)


def _hint(name: object) -> str:
    if name in example_files():
        return f". For the example of that name, use wb.example({name!r})"
    if re.match(r"https?://", str(name)):
        return ". The workbench fetches nothing: paste the IR, or save it to a file"
    if re.fullmatch(r"[-\w ().]+(?:[*@+][-\w ().]+)+", str(name)):
        return ". For an expression, use wb.kernel"
    return ""
