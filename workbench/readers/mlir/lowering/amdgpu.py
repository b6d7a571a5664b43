"""The operations of `amdgpu` on matrices and memory. Those that depend on the chip stay calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from workbench.ir import amdgpu_calls as calls
from workbench.ir.address_spaces import FAT_POINTER_SPACE, GENERIC_SPACE, GLOBAL_SPACE, SHARED_SPACE
from workbench.ir.amdgpu_calls import BLGP_NAMES, BufferOp, ChipOp, MatrixOp
from workbench.ir.mlir_types import MemRefType, ValueType, element_bits
from workbench.ir.tokens import quoted
from workbench.readers.mlir.lowering.context import Op, call, lowers
from workbench.readers.mlir.lowering.memory import address
from workbench.readers.mlir.lowering.writer import (
    Value,
    argument_list,
    memref_value,
    part_types,
)
from workbench.readers.mlir.syntax.tree import I32, MlirType
from workbench.readers.mlir.syntax.types import Flattened

_MATRIX_ATTRIBUTES = {
    "amdgpu.mfma": "blocks cbsz abid reducePrecision negateA negateB negateC",
    "amdgpu.wmma": "unsignedA unsignedB clamp subwordOffset",
    "amdgpu.scaled_mfma": "scalesIdxA scalesIdxB",
    "amdgpu.scaled_wmma": "a_first_scale_lane b_first_scale_lane",
    "amdgpu.sparse_mfma": "cbsz abid",
    "amdgpu.sparse_wmma": "unsignedA unsignedB clamp",
}
_COUNTERS = ("load", "store", "ds", "exp", "tensor")
# By the bits of an element: how many a lane gets, and the end of the intrinsic's name.
_TRANSPOSING = {4: (16, "tr4.b64"), 6: (16, "tr6.b96"), 8: (8, "tr8.b64"), 16: (4, "tr16.b64")}
_KINDS = {bool: "true or false", int: "a whole number", str: "a name"}
_I14, _I64 = ValueType("i14"), ValueType("i64")


def unselected_call(
    op: Op, callee: str, result: MlirType | None, values: Sequence[Value]
) -> Value | None:
    start = f"{result.llvm if result else 'void'} @{quoted(callee)}"
    types = ", ".join(str(part) for value in values for part in part_types(value.type))
    attributes = " ".join(calls.declared_attributes(callee))
    op.output.declarations[f"declare {start}({types}) {attributes}"] = op.node.offset
    text = f"call {start}({argument_list(values)})"
    if result is None:
        op.writer.do(text)
    return op.result(result, text) if result else None


def one_dimensional(op: Op, group: str) -> ValueType:
    type = op.value_type(group)
    flat = ValueType(*type)
    cause = f"takes vectors of one dimension. Write {flat}, and vector.shape_cast to or from {type}"
    op.check(not isinstance(type, Flattened), cause)
    return type


def known_attributes(op: Op, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Those not yet asked for. MLIR ignores a misspelt one; one with a dot is another dialect's."""
    rest = [name for name in op.node.attributes if name not in op.node.consulted]
    given = {name: op.given(name) for name in rest if "." not in name}
    for name, value in given.items():
        op.check_known("attribute", name, defaults)
        kind = type(defaults[name])
        op.check(type(value) is kind, f"needs {_KINDS[kind]} for {name}")
        op.check(kind is str or -(2**31) <= value < 2**31, f"needs an i32 for {name}")
    return given


@lowers("", calls.MATRIX_OPS)
def matrix_operation(op: Op) -> Value | None:
    """Whether a chip can do it is for `select-mfma` to say, so any shape and types are read."""
    known = {name: MatrixOp._field_defaults[name] for name in _MATRIX_ATTRIBUTES[op.name].split()}
    if op.name == "amdgpu.mfma":
        known["blgp"] = "none"
    op.given("wave64")  # the vectors' lengths say it too
    fields = known_attributes(op, known | dict.fromkeys("mnk", 0))
    if op.name == "amdgpu.wmma":  # it had no shape until late 2025
        op.check(fields.get("k", 1) > 0, "needs a depth above 0")
        m, n, k = fields.pop("m", 16), fields.pop("n", 16), fields.pop("k", 0)
    else:
        m, n, k = (fields.pop(name, 0) for name in "mnk")
        op.check(min(m, n, k) > 0, "needs its shape, such as 16x16x4, after its name")
    if "blgp" in fields:
        op.check_known("blgp", fields["blgp"], BLGP_NAMES)
        fields["blgp"] = BLGP_NAMES.index(fields["blgp"])
    groups = [each for each in ("a", "b", "c", "scale_a", "scale_b", "index") if op.names(each)]
    a, b, c, *further = (one_dimensional(op, each) for each in groups)
    described = MatrixOp(op.name, m, n, k, a, b, c, tuple(further), **fields)
    return unselected_call(op, described.callee, c, list(map(op.operand, groups)))


@lowers("", (calls.BUFFER_LOAD, calls.BUFFER_STORE, *calls.BUFFER_ATOMICS))
def buffer_access(op: Op) -> Value | None:
    loads, memref, rank = (
        op.name == calls.BUFFER_LOAD,
        op.memref_type("memref"),
        len(op.names("indices")),
    )
    op.check(rank == len(memref.sizes), f"has {rank} indices for {memref}")
    op.check(not rank or "indices" in op.node.types, "needs the type i32 for each index")
    type = one_dimensional(op, "result" if loads else "data")
    fields = known_attributes(op, {"boundsCheck": True, "indexOffset": 0})
    callee = BufferOp(op.name, type, memref, sgprOffset=bool(op.names("sgpr")), **fields).callee
    types: dict[str, MlirType] = {"data": type, "expected": type, "memref": memref}
    types |= {"indices": I32, "sgpr": I32}
    values = [value for group in types for value in op.operands(group, types[group])]
    result = unselected_call(op, callee, None if op.name == calls.BUFFER_STORE else type, values)
    return result if op.node.results or op.result_types else None


@lowers("", [calls.BUFFER_CAST])
def fat_cast(op: Op) -> Value:
    # The custom form does not state the type of validBytes, which was an i32 until late 2025.
    scope = op.writer.scope
    valid = [
        op.body.value(name, scope[name.text].type if name.text in scope else _I64)
        for name in op.names("valid_bytes")
    ]
    swizzle = op.operands("swizzle", _I14)
    op.check(len(valid) < 2 and len(swizzle) < 2, "is given an option twice")
    source, type = op.memref_type("source"), op.memref_type("result")
    fields = known_attributes(op, {"boundsCheck": True, "resetOffset": False})
    described = BufferOp(
        op.name, None, source, validBytes=bool(valid), cacheSwizzleStride=bool(swizzle), **fields
    )
    _check_cast_result(op, described, type)
    memref = op.operand("source")
    operands = [memref, *(_byte_count(op, each) for each in valid), *swizzle]
    pointer, extent = (
        unselected_call(op, described.callee, type, operands),
        op.writer.extent(memref),
    )
    assert pointer
    extent = replace(extent, offset=0) if described.resetOffset else extent
    return memref_value(type, pointer.text, extent)


def _check_cast_result(op: Op, cast: BufferOp, type: MemRefType) -> None:
    source = cast.memref
    offset = 0 if cast.resetOffset else source.offset
    wanted = source._replace(offset=offset, space=FAT_POINTER_SPACE)
    plain = type.strides is None and cast.resetOffset and _is_row_major(source)
    op.check(
        type == (wanted._replace(strides=None) if plain else wanted), f"gives {wanted}, not {type}"
    )


def _is_row_major(memref: MemRefType) -> bool:
    if memref.strides is None or None in memref.sizes[1:]:
        return memref.strides is None
    plain = MemRefType(memref.element, memref.sizes)
    return list(memref.strides) == plain.extent([1], int.__mul__).strides


def _byte_count(op: Op, value: Value) -> Value:
    op.check(value.type in (I32, _I64), f"needs an i64 for validBytes, not {value.type}")
    if value.type == _I64:
        return value
    known = isinstance(value.as_index, int)
    return Value(
        _I64, str(int(value.as_index) % 2**32) if known else op.step(f"zext {value} to i64")
    )


@lowers("amdgpu", "memory_counter_wait")
def wait(op: Op) -> None:
    counts = known_attributes(op, dict.fromkeys(_COUNTERS, 0))
    op.check(all(count >= 0 for count in counts.values()), "needs counts of 0 or more")
    unselected_call(op, ChipOp(op.name, **counts).callee, None, [])


def _element_at(op: Op, group: str, indices: str, spaces: Sequence[int], where: str) -> Value:
    type = op.memref_type(group)
    op.check(type.space in spaces, f"needs its {group} in {where}, and {type} is not")
    return address(op, op.indices(indices), ValueType(type.element), group).pointer


@lowers("amdgpu", "gather_to_lds")
def gather_to_shared(op: Op) -> None:
    bits = op.attribute("transferType", ValueType).bits
    known_attributes(op, {})
    op.check(bits in (8, 16, 32, 96, 128), f"moves 8, 16, 32, 96 or 128 bits a lane, not {bits}")
    spaces = GENERIC_SPACE, GLOBAL_SPACE, FAT_POINTER_SPACE
    source = _element_at(op, "source", "indices", spaces, "global memory")
    target = _element_at(op, "target", "target_indices", [SHARED_SPACE], "shared memory")
    op.writer.do(
        call("amdgcn.load.to.lds", "void", source, target, f"i32 {bits // 8}, i32 0, i32 0")
    )


@lowers("amdgpu", "transpose_load")
def transposing_load(op: Op) -> Value:
    type = op.value_type("result")
    known_attributes(op, {})
    count, name = _TRANSPOSING.get(element_bits(type.element), (0, ""))
    lengths = ", ".join(f"{lanes} of {bits} bits" for bits, (lanes, _) in _TRANSPOSING.items())
    op.check(type.lanes == count, f"gives one of: {lengths}; not {type}")
    pointer = _element_at(op, "source", "indices", [SHARED_SPACE], "shared memory")
    if type.llvm.scalar.bits == 16:
        return op.result(type, call(f"amdgcn.ds.read.{name}", type.llvm, pointer))
    words = ValueType("i32", type.bits // 32).llvm
    found = op.step(call(f"amdgcn.ds.read.{name}", words, pointer))
    return op.result(type, f"bitcast {words} {found} to {type.llvm}")
