"""LLVM itself, through llvmlite in worker processes."""
