"""The types that the workbench has a meaning for."""

import math
import re
from collections.abc import Sequence

from workbench.ir.address_spaces import FAT_POINTER_SPACE, GLOBAL_SPACE, PRIVATE_SPACE, SHARED_SPACE
from workbench.ir.mlir_types import MemRefType, ValueType
from workbench.ir.types import Type, parse_type, pointer, vector
from workbench.readers.mlir.syntax.scanner import STRING, Scanner
from workbench.readers.mlir.syntax.tree import FunctionType, LlvmType, MlirType, from_llvm
from workbench.support import limits

# IREE hands a kernel its buffers as these; each is a pointer to global memory.
BINDING = MemRefType("i8", (), space=1)

BUFFERIZE = (
    "mlir-opt --one-shot-bufferize='bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map'"
)

_DIMENSION = re.compile(r"(?:[0-9]{1,18}|\?)\s*x")
_LLVM_PREFIX, _LLVM_KINDS = re.compile(r"!llvm\."), ("ptr", "struct", "array")
_COUNT, _SPACE = re.compile(r"[0-9]{1,18}\s*x"), re.compile("[0-9]{1,7}")
_LONGEST_TYPE = 100_000
_ELEMENT = re.compile(
    r"(?:index|bf16|f(?:16|32|64|80|128)|[su]?i[1-9][0-9]{0,2}|f4E2M1FN|f6E2M3FN|f6E3M2FN"
    r"|f8E(?:4M3(?:FN|FNUZ|B11FNUZ)?|5M2(?:FNUZ)?|3M4|8M0FNU))\b"
)
_NAMED_SPACES = {"global": GLOBAL_SPACE, "workgroup": SHARED_SPACE, "private": PRIVATE_SPACE}
_NAMED_SPACES |= {"fat_raw_buffer": FAT_POINTER_SPACE, "storage_buffer": GLOBAL_SPACE}


class Flattened(ValueType):
    """A vector of several dimensions or of none, held as one, in row-major order."""

    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"vector<{'x'.join([*map(str, self.shape), self.element])}>"


def shaped(element: str, shape: Sequence[int]) -> ValueType:
    """A scalar if the shape is empty."""
    if len(shape) < 2:
        return ValueType(element, *shape)
    found = Flattened(element, math.prod(shape))
    found.shape = tuple(shape)
    return found


def shape_of(type: ValueType) -> tuple[int, ...]:
    if isinstance(type, Flattened):
        return type.shape
    return (type.length,) if type.length else ()


class TypeParser(Scanner):
    def type(self) -> MlirType:
        with self.through_alias():
            if self.accept("!stream.binding"):
                return BINDING
            if self.accept("memref"):
                return self._memref()
            if self.match(_LLVM_PREFIX) or self.at("<"):
                return LlvmType(self._llvm_type())
            if self.peek() == "tensor":
                raise self.error(f"a tensor has no place in memory. Make memrefs with: {BUFFERIZE}")
            if self.accept("vector"):
                return self._vector()
            return ValueType(self._element("a type (an integer, a float, a vector or a memref)"))

    def result_types(self) -> list[MlirType]:
        return self.bracketed("(", self.type) if self.at("(") else [self.type()]

    def function_type(self) -> FunctionType:
        if self.accept("!llvm.func"):
            self.expect("<")
            results = [] if self.accept("void") else [from_llvm(self._member())]
            found = FunctionType(list(map(from_llvm, self.bracketed("(", self._member))), results)
            self.expect(">")
            return found
        inputs = self.bracketed("(", self.type)
        self.expect("->")
        return FunctionType(inputs, self.result_types())

    def _member(self) -> Type:
        """Inside a type of the `llvm` dialect, others of it need no prefix."""
        return self._llvm_type() if self.peek() in _LLVM_KINDS else self.type().llvm

    def _llvm_type(self) -> Type:
        """Where only one kind can stand, MLIR leaves out its name: `<3>`, `<(i32, i32)>`."""
        start, kind = self.offset, "" if self.at("<") else self.word()
        if kind not in ("", *_LLVM_KINDS):
            raise self.error(f"of LLVM's types, these are read: {', '.join(_LLVM_KINDS)}", start)
        if kind == "ptr" and not self.at("<"):
            return pointer()
        with self.nested():
            self.expect("<")
            if kind == "array":
                count = self.take(_COUNT, "a length").rstrip("x \t\n")
                found = parse_type(f"[{count} x {self._member()}]")
            elif kind == "ptr" or (not kind and not self.at("(")):
                found = pointer(int(self.take(_SPACE, "an address space")))
            else:
                found = self._struct()
            self.expect(">")
        if len(found.text) > _LONGEST_TYPE:
            raise self.error(
                f"this type is too long; the limit is {_LONGEST_TYPE:,} characters", start
            )
        return found

    def _struct(self) -> Type:
        """Its name, if it has one, changes nothing in the code."""
        if self.match(STRING):
            self.expect(",")
        is_packed, members = self.accept("packed"), self.bracketed("(", self._member)
        text = f"{{ {', '.join(map(str, members))} }}" if members else "{}"
        return parse_type(f"<{text}>" if is_packed else text)

    def _element(self, what: str = "integers or floats as the elements") -> str:
        with self.through_alias():
            return self.take(_ELEMENT, what)

    def _dimensions(self) -> list[int | None]:
        self.expect("<")
        sizes: list[int | None] = []
        while size := self.match(_DIMENSION):
            sizes.append(None if size[0] == "?" else int(size[:-1]))
        return sizes

    def _vector(self) -> MlirType:
        start, shape = self.offset, tuple(size or 0 for size in self._dimensions())
        if self.at("[") or not all(shape):
            raise self.error("a vector is read only with fixed sizes above 0", start)
        if math.prod(shape) > limits.MAX_VECTOR_LENGTH:
            limit = limits.MAX_VECTOR_LENGTH
            raise self.error(f"this vector is too long; the limit is {limit:,} elements", start)
        if len(shape) == 1 and self.match(_LLVM_PREFIX):
            pointers = LlvmType(vector(shape[0], self._llvm_type()))
            self.expect(">")
            return pointers
        element = self._element()
        self.expect(">")
        return shaped(element, shape) if shape else Flattened(element, 1)

    def _memref(self) -> MemRefType:
        sizes = tuple(self._dimensions())
        found = MemRefType(self._element(), sizes)
        while self.accept(","):
            with self.through_alias():
                if self.accept("strided"):
                    found = self._strided(found)
                else:
                    found = found._replace(space=self._memory_space())
        self.expect(">")
        return found

    def _strided(self, memref: MemRefType) -> MemRefType:
        def size() -> int | None:
            return None if self.accept("?") else self.integer()

        self.expect("<")
        start, strides, offset = self.offset, tuple(self.bracketed("[", size)), None
        if len(strides) != len(memref.sizes):
            raise self.error(f"{memref} needs {len(memref.sizes)} strides", start)
        if has_offset := self.accept(","):
            self.expect("offset")
            self.expect(":")
            offset = size()
        self.expect(">")
        return memref._replace(strides=strides, offset=offset if has_offset else 0)

    def _memory_space(self) -> int:
        start = self.offset
        if self.accept("#"):
            self.skip()
            space = _NAMED_SPACES.get(self.skip().strip("<> "), -1)
        else:
            space = self.integer() if self.peek()[:1].isdecimal() else -1
            if self.accept(":"):
                self.type()
        if not 0 <= space <= FAT_POINTER_SPACE:
            known = f"a strided<...> layout, or one of the spaces {', '.join(_NAMED_SPACES)}"
            raise self.error(f"expected {known}", start)
        return space
