"""The corner that knows LLVM: it turns lane expressions into host code."""
