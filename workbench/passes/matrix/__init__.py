"""The llvm.matrix intrinsics: folding them, and lowering them to vector code."""
