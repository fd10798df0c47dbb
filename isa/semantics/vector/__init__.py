"""The vector ALU. Importing this package defines its instructions; `framework` explains how one is written."""

from cdna_emu.isa.semantics.vector import (  # noqa: F401
    arithmetic,
    bitwise,
    compare,
    convert,
    cross_lane,
    division,
    dot,
    extremes,
    integer,
    six_bit_floats,
    small_floats,
    transcendental,
)
