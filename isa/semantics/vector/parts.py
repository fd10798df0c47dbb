"""What sources and results share: parts of a dword, and the codes of floats."""

from __future__ import annotations

from cdna_emu.isa.lanes import select
from cdna_emu.isa.semantics.machine import Unsupported
from cdna_emu.isa.semantics.vector.alu import Alu
from cdna_emu.isa.semantics.vector.kinds import Kind, Z

_SDWA_PARTS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))


def sdwa_part(alu: Alu, name: str) -> tuple[int, int]:
    """The lowest bit and the width that a select field names: the whole dword if there is no such field."""
    choice = alu.field(name, len(_SDWA_PARTS) - 1)
    if choice >= len(_SDWA_PARTS):
        raise Unsupported(f"{name} {choice} is reserved")
    return _SDWA_PARTS[choice]


def flushed_code(code: Z, kind: Kind, keeps_sign: bool = True) -> Z:
    sign = 1 << kind.bits - 1
    return select(code & sign - (1 << kind.fraction_bits) == code.of(0), code & sign * keeps_sign, code)
