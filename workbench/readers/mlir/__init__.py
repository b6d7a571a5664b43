"""MLIR, translated to the text of LLVM IR. `translate.translate` is the way in."""
