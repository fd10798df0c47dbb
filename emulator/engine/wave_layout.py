"""Where a kernel's registers and constants lie in a wave's memory."""

from __future__ import annotations

import numpy as np

from cdna_emu.engine.state import ALIGNMENT, WAVE
from cdna_emu.isa import instruction as numbers
from cdna_emu.isa.instruction import Constant, Operand, Register
from cdna_emu.isa.program import KernelInfo
from cdna_emu.isa.semantics.machine import PRIVATE_APERTURE, SHARED_APERTURE, Unsupported
from cdna_emu.isa.targets import LANES, REGISTER_BYTES
from cdna_emu.listing import Listing

_FILE_REGISTERS = 256
_WORK_ITEM_IDS = 3
_APERTURES = {
    numbers.SHARED_BASE: SHARED_APERTURE,
    numbers.SHARED_LIMIT: SHARED_APERTURE + 0xFFFFFFFF,
    numbers.PRIVATE_BASE: PRIVATE_APERTURE,
    numbers.PRIVATE_LIMIT: PRIVATE_APERTURE + 0xFFFFFFFF,
}


class WaveLayout:
    """Only the vector registers that the code names get room. Constants are read like scalar registers."""

    def __init__(self, listing: Listing, kernel: KernelInfo, stamps: int) -> None:
        used, constants = {"v": _WORK_ITEM_IDS, "a": 0, "s": 0}, dict.fromkeys(_APERTURES.values())
        for instruction in listing.distinct:
            for operand in instruction.operands.values():
                if isinstance(operand, Constant):
                    constants[operand.bits] = None
                else:
                    used[operand.file] = max(used[operand.file], operand.first + operand.dwords)
        descriptor = kernel.descriptor
        allocated = descriptor["next_free_vgpr"] if descriptor else _FILE_REGISTERS
        shared_from = descriptor["accum_offset"] if descriptor else 0  # from gfx90a on, the two files are one
        self.allocated = {"v": allocated, "a": allocated - shared_from}
        if any(instruction.name.startswith(("s_set_gpr_idx", "s_setreg")) for instruction in listing.distinct):
            used |= {file: max(used[file], min(self.allocated[file], _FILE_REGISTERS)) for file in "va" if used[file]}
        self.first_agpr = shared_from or used["v"]
        self.counts = {"v": used["v"], "a": used["a"]}
        vectors = max(used["v"], self.first_agpr + used["a"] if used["a"] else 0)
        self.agpr_end = WAVE.itemsize + vectors * REGISTER_BYTES  # how far an indexed register may lie
        self.vgpr_end = self.agpr_end if shared_from else WAVE.itemsize + used["v"] * REGISTER_BYTES
        self.constants = list(constants)
        self._constants_at = {bits: self.stamp(stamps + index) for index, bits in enumerate(self.constants)}
        spare = ALIGNMENT + -self.stamp(stamps + len(constants)) % ALIGNMENT  # a wide operand may be a constant
        self.dtype = np.dtype(
            [
                ("state", WAVE),
                ("vectors", "u4", (vectors, LANES)),
                ("stamps", "u8", (stamps,)),
                ("constants", "u8", (len(constants),)),
                ("spare", "u1", (spare,)),
            ]
        )

    def stamp(self, index: int) -> int:
        return self.agpr_end + 8 * index

    def vector_index(self, register: Register) -> int:
        return register.first + (self.first_agpr if register.file == "a" else 0)

    def offset(self, operand: Operand) -> int:
        if isinstance(operand, Constant):
            return self._constants_at[operand.bits]
        file, first, dwords = operand
        if file == "s":
            return self._constants_at[_APERTURES[first]] if first in _APERTURES else 4 * first
        if first + dwords > self.allocated[file]:
            raise Unsupported(
                f"{file}{first + dwords - 1} is beyond the {max(self.allocated[file], 0)} {file.upper()}GPRs that "
                "the kernel's descriptor allocates; raise .amdhsa_next_free_vgpr"
            )
        return WAVE.itemsize + self.vector_index(operand) * REGISTER_BYTES
