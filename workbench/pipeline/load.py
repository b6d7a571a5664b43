"""`load` and `example`: whatever the user has, as a `Module`."""

import os
import re
from pathlib import Path

from workbench import limits
from workbench.bundled_files import EXAMPLES
from workbench.errors import WorkbenchError, unknown_name
from workbench.ir.attributes import attribute, edit_attributes, without
from workbench.ir.core import Module, Source
from workbench.llvm.parse import disassemble, normalise
from workbench.readers import spellings
from workbench.readers import text as texts
from workbench.readers.llvm import read_module

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
# No IR fits on one line without one of these.
_NO_PATH = re.compile(r"[\n{}=\0]|^\s*(;|declare\s|ret\s|store\s|call\s|$)")
_LAYOUTS = ("column-major", "row-major")
_EXAMPLE_SUFFIXES = (".ll", ".mlir")


def load(source: object, *, layout: str = "column-major") -> Module:
    """Read LLVM IR, bitcode or MLIR, from text, bytes or a path."""
    if layout not in _LAYOUTS:
        raise unknown_name("layout", layout, _LAYOUTS)
    if layout == "row-major":
        from workbench.passes.matrix.row_major import restate_row_major

        return restate_row_major(load(source))
    if isinstance(source, Module):
        return source
    if isinstance(source, os.PathLike) or (isinstance(source, str) and not _NO_PATH.search(source)):
        return load_bytes(read_file(source), os.fspath(source))
    if isinstance(source, bytes):
        return load_bytes(source, "<input>")
    if isinstance(source, str):
        return load_text(source, "<input>")
    raise WorkbenchError(f"load wants IR text, bytes or a path, not {type(source).__name__}")


def example(name: str) -> Module:
    """One of the programs that come with the workbench; a wrong name lists them."""
    files = example_files()
    if name not in files:
        raise unknown_name("example", name, files)
    return load_bytes(files[name].read_bytes(), files[name].name)


def example_files() -> dict[str, Path]:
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
        raise WorkbenchError(f"cannot read {str(name)[:200]!r}: {cause}") from None


def load_bytes(data: bytes, file: str) -> Module:
    texts.check_size(len(data), file)
    is_bitcode = data.startswith(_BITCODE_MAGIC)
    return load_text(disassemble(data, file) if is_bitcode else texts.decode(data, file), file)


def load_text(text: str, file: str) -> Module:
    text = texts.clean(text, file)
    if texts.is_mlir(text):
        from workbench.pipeline.load_mlir import load_mlir

        return load_mlir(text, file)
    try:
        module = load_llvm(text, Source(file, text))
    except WorkbenchError:
        if advice := texts.wrong_language(text):
            raise WorkbenchError(f"{file}: {advice}") from None
        raise
    if not module.functions and not module.globals and not module.metadata and not module.triple:
        raise WorkbenchError(f"{file} holds no IR: it is empty, or only comments")
    return module


def load_llvm(text: str, source: Source) -> Module:
    """Clean LLVM IR in any spelling. Errors point into `text`, under the source's name."""
    texts.check_limits(text, source.name)
    translated, chip = spellings.translate_triple(text)
    try:
        printed = normalise(translated, text, source.name)
    except WorkbenchError:
        # Only text that LLVM 22 refuses can hold later spellings, so valid IR skips this scan.
        translated = spellings.translate_float_literals(translated, source.name)
        translated = spellings.translate_denormal_attribute(translated)
        printed = normalise(translated, text, source.name)
    module = read_module(printed, source=source)
    if chip and not any(attribute(function, "target-cpu") for function in module.definitions):
        named = f'"target-cpu"="{chip}"'
        module = edit_attributes(module, lambda found: (*without(found, {"target-cpu"}), named))
    return module
