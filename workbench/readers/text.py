"""Source text: decoding, cleaning, size limits, and telling which language it is in."""

import functools
import graphlib
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from workbench.ir.core import Global
from workbench.ir.types import Type
from workbench.readers.llvm.spellings import STRINGS_AND_COMMENTS
from workbench.support import limits
from workbench.support.errors import WorkbenchError, error_at

_T = TypeVar("_T")

_ODD_SPACES = re.compile(r'"[^"\n]*"|([\u00a0\u2000-\u200a\u202f\u3000\f\v\u200b\u2060\ufeff])')
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_INVISIBLE = "\u200b\u2060\ufeff"
_IGNORED = re.compile(rf"{STRINGS_AND_COMMENTS}|operator<")  # as in a demangled name
_BRACKET = re.compile(r"[][<>(){}]")
_VECTOR = re.compile(r"<\s*(?:vscale\s+x\s+)?(\d{5,})\s+x\s")
_INSTRUCTION = re.compile(r"^[ \t]*(?:%|store\b|call\b|tail\b|br\b|ret\b)", re.M)

_DIALECTS = "affine|amdgpu|arith|builtin|gpu|linalg|llvm|math|memref|rocdl|scf|ub|vector"
_MLIR = re.compile(
    r"^[ \t]*(?:(?:builtin\.)?module\s*(?:[{@]|attributes)"
    r"|\"?(?:func|gpu|llvm)\.(?:func|module)\b(?!:)"
    rf"|%[\w:.$%, ]+=\s*\"?(?:{_DIALECTS})\.\w|\"?(?:{_DIALECTS})\.[\w.]+(?:\"\(| +%)"
    r"|(?:(?:amdgpu|linalg|rocdl)\.[\w.]+|gpu\.barrier)(?: (?! *=)|$))",
    re.M,
)
_LLVM = re.compile(r"^[ \t]*(?:define\b|declare\b|target (?:triple|datalayout)|[%@]\S+\s*=)", re.M)
_C = re.compile(
    r"(?:^|(?<=\);))[ \t]*(?:#\s*(?:include|define|pragma)\b|typedef\b|template\s*<"
    r'|__(?:global|kernel)|extern "C"|(?:[\w:<>,]+(?:[ \t*&]+\n?|\n)){1,12}[\w:]+\s*'
    r"\((?:[^()]|\([^()]*\))*\)[\w\s]*\{)",
    re.M,
)
_PYTHON = re.compile(r"^def \w+\(.*:$", re.M)
_RUST = re.compile(r"^[ \t]*(?:#\[.*\] *)?(?:pub |unsafe |extern \"C\" )*fn \w+[<(]", re.M)
_SELECTION_DAG = re.compile(r"^[ \t]*t\d+: \S+ = \w", re.M)
_MACHINE_IR = re.compile(r"^[ \t]*(?:bb\.\d+\S*:|%\d+:\w+(?:\(\w+\))? = )", re.M)
_ASSEMBLY = re.compile(
    r"^[ \t]*(?:\.(?:text|globl|section|file|p2align|version|visible)\b|[sv]_\w+\s"
    r"|(?:v?(?:mov|mul|add|fmadd)\w*|f(?:madd|mul|add|mla)\S*|ldr|push\w?)\s+(?:%[xyzre]|[a-z]+\d|[re]\w\w\b)"
    r"|\w+(?:\.\w+)+\s+%\w+,.*;|retq?;?\s*$)",
    re.M,
)


def decode(data: bytes, file: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WorkbenchError(
            f"{file}:{line}: the file is not UTF-8 (byte {data[error.start]:#04x}). "
            "Save it as UTF-8 and load it again."
        ) from None


def check_size(size: int, file: str) -> None:
    if size > limits.MAX_SOURCE_BYTES:
        limit = f"{limits.MAX_SOURCE_BYTES:,} ({limits.MAX_SOURCE_BYTES // 2**20} MiB)"
        raise WorkbenchError(f"{file} has {size:,} bytes; the limit is {limit}")


def clean(text: str, file: str) -> str:
    """Undo what editors, terminals and web pages do to text. Strings stay as they are."""
    check_size(len(text), file)
    text = _COLOUR.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.isascii() or "\f" in text or "\v" in text:
        text = _ODD_SPACES.sub(
            lambda m: m[0] if not m[1] else "" if m[1] in _INVISIBLE else " ", text
        )
        if broken := re.search(r"[\ud800-\udfff]", text):
            shown = text.encode(errors="replace").decode()
            raise error_at(shown, broken.start(), "the text is not UTF-8 here", file)
    if "\0" in text:
        cause = (
            "a NUL character cannot stand in IR. Is the file binary, or UTF-16 instead of UTF-8?"
        )
        raise error_at(text.replace("\0", "␀"), text.index("\0"), cause, file)
    return text


def check_limits(text: str, file: str) -> None:
    """Refuse LLVM IR that is too long, too deep or too wide."""
    is_shallow = sum(map(text.count, "[<({")) <= limits.MAX_NESTING
    if is_shallow and "<" not in text and text.count("\n") <= limits.MAX_INSTRUCTIONS:
        return
    code = _IGNORED.sub(lambda match: " " * len(match[0]), text)
    if code.count("\n") > limits.MAX_INSTRUCTIONS < len(_INSTRUCTION.findall(code)):
        raise WorkbenchError(f"{file} has over {limits.MAX_INSTRUCTIONS:,} instructions, the limit")
    for found in _VECTOR.finditer(code):
        if float(found[1]) > limits.MAX_VECTOR_LENGTH:
            cause = f"this vector is too long; the limit is {limits.MAX_VECTOR_LENGTH:,} elements"
            raise error_at(text, found.start(), cause, file)
    depth = 0
    for found in _BRACKET.finditer(code):
        depth = depth + 1 if found[0] in "[<({" else max(depth - 1, 0)
        if depth > limits.MAX_NESTING:
            cause = f"brackets nest too deeply; the limit is {limits.MAX_NESTING} levels"
            raise error_at(text, found.start(), cause, file)


def check_named_types(types: Mapping[str, Type | None], text: str, file: str) -> None:
    """Refuse types that nest too deeply by way of their names."""
    members: dict[Type, tuple[Type, ...]] = {}
    pending = [body for body in types.values() if body]
    while pending:
        if (type := pending.pop()) not in members:
            members[type] = tuple(types.get(each.text) or each for each in type.members)
            pending += members[type]
    depths = _depths(members)
    _check_depths({name: depths[body] for name, body in types.items() if body}, text, file)


def check_aliases(variables: Iterable[Global], text: str, file: str) -> None:
    """Refuse too long a chain of aliases."""
    depths = _depths({each.name: each.symbols for each in variables if each.kind == "alias"})
    _check_depths({f"@{name}": depth for name, depth in depths.items()}, text, file)


def _depths(parts: Mapping[_T, Iterable[_T]]) -> dict[_T, int]:
    depths: dict[_T, int] = {}
    for node in graphlib.TopologicalSorter(parts).static_order():
        depths[node] = max((depths[each] + 1 for each in parts.get(node, ())), default=0)
    return depths


def _check_depths(depths: Mapping[str, int], text: str, file: str) -> None:
    for name, depth in depths.items():
        if depth > limits.MAX_NESTING:
            cause = f"{name} nests too deeply; the limit is {limits.MAX_NESTING} levels"
            defined = re.search(rf"{re.escape(name)}\s*=", text)
            raise error_at(text, defined.start() if defined else 0, cause, file)


@functools.lru_cache(maxsize=1)  # the editor and the loader ask in turn
def is_mlir(text: str) -> bool:
    signs = ("func", "module", *(f"{name}." for name in _DIALECTS.split("|")))
    return any(word in text for word in signs) and bool(_MLIR.search(text))


def is_c(text: str) -> bool:
    """Whether it is plainly C or one of its kin, with no IR beside it."""
    sample = text[:20_000]
    is_other = _LLVM.search(text) or is_mlir(text) or _RUST.search(sample)
    return not is_other and bool(_C.search(sample))


def wrong_language(text: str) -> str | None:
    """What to do instead, if the text is plainly no IR."""
    sample = text[:20_000]
    if sample.lstrip().startswith("# Machine code for function") or (
        "define " not in text and _MACHINE_IR.search(sample)
    ):
        return (
            "this is machine IR, which comes after LLVM IR. Load the IR that it was made from, or "
            "the whole of llc's -print-after-all output"
        )
    if _LLVM.search(text):
        return None
    if _PYTHON.search(sample):
        return (
            "this looks like Python. Compile it with numba and load the function, or use wb.kernel"
        )
    if _SELECTION_DAG.search(sample):
        return (
            "this is a selection DAG, which comes after LLVM IR. Load the IR that it was made from"
        )
    if _RUST.search(sample):
        return (
            "this looks like Rust, not LLVM IR. Compile it with "
            "`rustc -O --crate-type=lib --emit=llvm-ir file.rs` and load the .ll file"
        )
    if _C.search(sample):
        return "this looks like C or C++, not LLVM IR. Give it to wb.load, or to a %%c cell"
    if _ASSEMBLY.search(sample):
        return (
            "this looks like assembly, not LLVM IR. Ask the compiler for IR instead: "
            "`clang -S -emit-llvm`, or the LLVM IR pane of Compiler Explorer"
        )
    return None
