"""Scalar instructions. Importing this package defines them."""

from cdna_emu.isa.semantics.scalar import arithmetic, control, state

__all__ = ["arithmetic", "control", "state"]
