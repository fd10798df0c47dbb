"""Memory instructions. Importing this package defines them."""

from cdna_emu.isa.semantics.memory import atomics, permutes, transfers, typed

__all__ = ["atomics", "permutes", "transfers", "typed"]
