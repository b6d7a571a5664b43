"""Row-major input. The IR does not record a layout, so it is restated once, as it is loaded."""

from dataclasses import replace

from workbench.ir.core import Module
from workbench.passes.matrix.intrinsics import (
    INTRINSICS,
    LOAD,
    MULTIPLY,
    STORE,
    TRANSPOSE,
    dimensions,
    is_scalable,
    result_shape,
    transposed,
)
from workbench.rewrite.build import copy_of, new
from workbench.rewrite.editor import Editor
from workbench.rewrite.passes import function_pass
from workbench.targets.chips import DEFAULT

_NOTE = (
    "row-major input was restated as column-major: the lanes of a row-major RxC matrix are those "
    "of its column-major CxR transpose, so factors and dimensions changed places"
)
_STRIDED_NOTE = (
    "llvm.matrix.column.major.load and .store still address column-major memory, as their names "
    "say; LLVM does not support them in row-major mode"
)


def restate_row_major(module: Module) -> Module:
    """The module that does the same when its matrices are read as column-major."""
    notes = [("row-major", _NOTE)]
    if any({LOAD, STORE} & function.ops for function in module.definitions):
        notes.append(("row-major-strided", _STRIDED_NOTE))
    source = replace(module.source, notes=(*module.source.notes, *notes))
    return replace(_restate.run(module, DEFAULT).module, source=source)


@function_pass("row-major")
def _restate(fn: Editor) -> None:
    """Read each matrix as its transpose."""
    for node in list(fn):
        operands = node.operands
        if node.op not in INTRINSICS or is_scalable(node):
            continue
        if node.op == MULTIPLY:
            m, k, n = dimensions(node)
            left, right = operands[:2]
            fn.replace(node, new(MULTIPLY, right, left, n, k, m, type=node.type, flags=node.flags))
        elif node.op == TRANSPOSE:
            fn.replace(node, copy_of(node, operands[0], operands[2], operands[1]))
        elif node.op == LOAD:
            fn.replace(node, transposed(copy_of(node, *operands), result_shape(node)))
        else:
            fn.set_operand(node, 0, transposed(operands[0], result_shape(node).flipped))
