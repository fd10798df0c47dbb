"""A listing of compiled code often lacks the descriptor, which says what the first SGPRs hold."""

from __future__ import annotations

from functools import lru_cache

from cdna_emu.isa.effects import effects
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.errors import AssemblyError
from cdna_emu.isa.instruction import FLAT_SCRATCH, Register
from cdna_emu.isa.semantics.flow import INDIRECT_JUMPS
from cdna_emu.listing import Listing

_SET_IN_A_BARE_FILE = range(5)
_REPAIR = "list it with llvm-objdump -D -j .text -j .rodata, or turn off Compiler Explorer's filter of directives"


@lru_cache(maxsize=1)  # a kernel is often launched many times
def check_starts_as_bare_file(listing: Listing) -> None:
    """Refuses code that expects more SGPRs to be set than a bare file has."""
    written = set(_SET_IN_A_BARE_FILE)
    for site in range(listing.entry, len(listing)):
        instruction = listing.instructions[site]
        touched = effects(instruction, listing.program.target)
        reads, writes = (
            {first + n for file, first, dwords in registers if file == "s" for n in range(dwords)}
            for registers in (touched.reads, touched.writes)
        )
        if unset := sorted(number for number in reads - written if number <= FLAT_SCRATCH):
            name = register_name(Register("s", unset[0], 1))
            cause = f"the listing lacks the kernel's descriptor, so nothing says what {name} holds at the start"
            source = listing.source(site)
            raise AssemblyError(cause, source.file, source.line, 0, source.text, [_REPAIR])
        if instruction.name in INDIRECT_JUMPS:  # other functions follow
            return
        written |= writes
