"""The opcode table: one row for each instruction and intrinsic that passes may match or build."""

import functools
import re
from typing import Literal, NamedTuple

Effect = Literal["none", "read", "write", "other"]


class Opcode(NamedTuple):
    form: str  # which instructions share its syntax; "intrinsic" for a call
    arity: int | None  # None where it varies
    kind: str  # what the instruction-count chart files it under
    effect: Effect = "none"
    commutes: bool = False  # in its first two operands
    overloads: tuple[int, ...] = (-1,)  # the types in an intrinsic's name: operands, -1 the result


def _rows(names: str, row: Opcode) -> dict[str, Opcode]:
    prefix = "llvm." if row.form == "intrinsic" else ""
    return {prefix + name: row for name in names.split()}


OPCODES: dict[str, Opcode] = {
    "fmul": Opcode("binary", 2, "multiply", commutes=True),
    "fadd": Opcode("binary", 2, "add", commutes=True),
    "fsub": Opcode("binary", 2, "add"),
    "fneg": Opcode("unary", 1, "other float"),
    **_rows("fdiv frem", Opcode("binary", 2, "other float")),
    **_rows("add mul and or xor", Opcode("binary", 2, "integer", commutes=True)),
    **_rows("sub udiv sdiv urem srem shl lshr ashr", Opcode("binary", 2, "integer")),
    **_rows("fpext fptrunc fptoui fptosi uitofp sitofp", Opcode("cast", 1, "other float")),
    **_rows("trunc zext sext ptrtoint ptrtoaddr inttoptr", Opcode("cast", 1, "integer")),
    **_rows("bitcast addrspacecast", Opcode("cast", 1, "move")),
    "icmp": Opcode("compare", 2, "integer"),
    "fcmp": Opcode("compare", 2, "other float"),
    "select": Opcode("list", 3, "move"),
    "freeze": Opcode("unary", 1, "move"),
    "extractelement": Opcode("list", 2, "move"),
    **_rows("insertelement shufflevector", Opcode("list", 3, "move")),
    "extractvalue": Opcode("list", 1, "move"),
    "insertvalue": Opcode("list", 2, "move"),
    "getelementptr": Opcode("getelementptr", None, "integer"),
    "alloca": Opcode("alloca", None, "memory", "other"),
    "load": Opcode("load", 1, "memory", "read"),
    "store": Opcode("store", 2, "memory", "write"),
    "phi": Opcode("phi", None, "control", "other"),
    **_rows("br ret switch unreachable", Opcode("list", None, "control", "other")),
    "call": Opcode("call", None, "control", "other"),
    **_rows("fma fmuladd amdgcn.fmad.ftz", Opcode("intrinsic", 3, "multiply-add", commutes=True)),
    **_rows(
        "fabs sqrt floor ceil trunc rint nearbyint round roundeven canonicalize "
        "exp exp2 exp10 log log2 log10 sin cos tan tanh amdgcn.sqrt amdgcn.rcp amdgcn.rsq",
        Opcode("intrinsic", 1, "other float"),
    ),
    **_rows(
        "minnum maxnum minimum maximum minimumnum maximumnum",
        Opcode("intrinsic", 2, "other float", commutes=True),
    ),
    **_rows("copysign pow", Opcode("intrinsic", 2, "other float")),
    "llvm.amdgcn.fmed3": Opcode("intrinsic", 3, "other float"),
    "llvm.arithmetic.fence": Opcode("intrinsic", 1, "move"),
    **_rows("smin smax umin umax", Opcode("intrinsic", 2, "integer", commutes=True)),
    **_rows("abs ctlz cttz", Opcode("intrinsic", 2, "integer")),
    **_rows("ctpop bswap bitreverse", Opcode("intrinsic", 1, "integer")),
    **_rows("fshl fshr", Opcode("intrinsic", 3, "integer")),
    "llvm.vector.reduce.add": Opcode("intrinsic", 1, "integer", overloads=(0,)),
    "llvm.vector.reduce.fadd": Opcode("intrinsic", 2, "add", overloads=(1,)),
    "llvm.matrix.transpose": Opcode("intrinsic", 3, "matrix"),
    "llvm.matrix.multiply": Opcode("intrinsic", 5, "matrix", overloads=(-1, 0, 1)),
    "llvm.matrix.column.major.load": Opcode("intrinsic", 5, "memory", "read", overloads=(-1, 1)),
    "llvm.matrix.column.major.store": Opcode("intrinsic", 6, "memory", "write", overloads=(0, 2)),
}

TERMINATORS = frozenset(
    {"br", "ret", "switch", "unreachable", "indirectbr", "invoke", "callbr", "resume"}
    | {"catchswitch", "catchret", "cleanupret"}
)

FAST = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})
# In the order in which LLVM prints them.
FLAGS = (
    *("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
    *("inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign"),
)

_TYPE_SUFFIXES = re.compile(r"(\.((nx)?v\d+)?([ifp]\d+|bf16|ppcf128))+$")


@functools.lru_cache(maxsize=4096)
def op_of_callee(callee: str) -> str:
    """`llvm.fma` for `llvm.fma.f32`, `amdgpu.mfma` for an MLIR operation, else `call`."""
    if callee.startswith("llvm."):
        return _TYPE_SUFFIXES.sub("", callee)
    return ".".join(callee.split(".")[:2]) if callee.startswith("amdgpu.") else "call"


@functools.lru_cache(maxsize=1024)
def parse_flags(words: str) -> frozenset[str]:
    """The flags in a list of words, with `fast` spelt out."""
    flags = frozenset(words.split())
    return flags - {"fast"} | FAST if "fast" in flags else flags


@functools.lru_cache(maxsize=1024)
def flags_text(flags: frozenset[str]) -> str:
    """The flags as printed after an opcode, each with a space before it."""
    return " fast" if flags >= FAST else "".join(f" {flag}" for flag in FLAGS if flag in flags)


def kind_of(op: str) -> str:
    """The kind of instruction that the chart files `op` under."""
    if op in OPCODES:
        return OPCODES[op].kind
    if "mfma" in op or "wmma" in op:
        return "matrix"
    if any(word in op for word in ("load", "store", "atomic", "cmpxchg", "llvm.mem")):
        return "memory"
    return "control" if op in TERMINATORS else "other"
