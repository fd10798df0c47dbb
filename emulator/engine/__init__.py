"""Runs waves: each instruction is a record that names a native handler, and each handler jumps to the next."""
