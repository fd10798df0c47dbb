"""The instructions that a kernel can reach, and the paths between them."""

from __future__ import annotations

from functools import cached_property

from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.printer import format_instruction
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Instruction
from cdna_emu.isa.limits import KERNEL_INSTRUCTIONS
from cdna_emu.isa.program import KernelInfo, Program, Section, SourceLine
from cdna_emu.isa.semantics.flow import BRANCHES, INDIRECT_JUMPS, NO_FALL_THROUGH

NO_CODE = Instruction("", "NO_CODE", "", {}, {}, 0)  # bytes that are no instruction, or a place outside the code
LAST_LINE = Instruction("", "LAST_LINE", "", {}, {}, 0)  # what follows the last line of a bare file
_PRELOAD_PROLOGUE = 256


class Listing:
    """Instructions in address order. A *site* is an index into them."""

    def __init__(self, program: Program, kernel: KernelInfo) -> None:
        self.program = program
        self._code = [section for section in program.sections if section.executable]
        self._is_bare = kernel.descriptor is None
        start = kernel.entry
        if kernel.descriptor and kernel.descriptor["user_sgpr_kernarg_preload_length"]:
            start += _PRELOAD_PROLOGUE
        found: dict[int, Instruction] = {}
        self._follow([start], found)
        if any(instruction.name in INDIRECT_JUMPS for instruction in found.values()):
            self._follow([*program.symbols.values(), *(section.address for section in self._code)], found, sweep=True)
        self.addresses = sorted(found)
        self.instructions = [found[address] for address in self.addresses]
        self.site_at = {address: site for site, address in enumerate(self.addresses)}
        self.entry = self.site_at[start]

    def _section_at(self, address: int) -> Section | None:
        return next((section for section in self._code if 0 <= address - section.address <= len(section.data)), None)

    def _follow(self, starts: list[int], found: dict[int, Instruction], sweep: bool = False) -> None:
        """Decodes along every path. A sweep also goes on past jumps, since a computed one may land anywhere."""
        target, seen = self.program.target, set()
        if sweep:
            starts = [address for address in starts if address % 4 == 0 and self._section_at(address)]
        while starts:
            address = starts.pop()
            section = self._section_at(address)
            while address not in seen:
                seen.add(address)
                if len(seen) > KERNEL_INSTRUCTIONS:
                    raise Error(f"the kernel's code is longer than the limit of {KERNEL_INSTRUCTIONS:,} instructions")
                if section is None or address - section.address >= len(section.data):
                    found[address] = LAST_LINE if self._is_bare and (section or not self._code) else NO_CODE
                    break
                try:
                    instruction = found[address] = decode(section.data, address - section.address, target)
                except Error:
                    found[address] = NO_CODE
                    if not sweep:
                        break
                    address += 4
                    continue
                if instruction.name in BRANCHES:
                    starts.append(_branch_target(address, instruction))
                if instruction.name in NO_FALL_THROUGH and not sweep:
                    break
                address += instruction.size

    def __len__(self) -> int:
        return len(self.instructions)

    def branch_target(self, site: int) -> int | None:
        instruction = self.instructions[site]
        if instruction.name not in BRANCHES:
            return None
        return self.site_at[_branch_target(self.addresses[site], instruction)]

    def fall_through(self, site: int) -> int | None:
        instruction = self.instructions[site]
        if instruction.name in NO_FALL_THROUGH or not instruction.size:
            return None
        return self.site_at[self.addresses[site] + instruction.size]

    @cached_property
    def distinct(self) -> list[Instruction]:
        """Each instruction object once; the decoder shares one among equal bytes."""
        return list({id(instruction): instruction for instruction in self.instructions}.values())

    @cached_property
    def loops(self) -> list[range]:
        """The sites that each backward branch spans."""
        branches = [site for site, instruction in enumerate(self.instructions) if instruction.name in BRANCHES]
        spans = [range(self.branch_target(site) or 0, site + 1) for site in branches]
        return [span for span in spans if span]

    def source(self, site: int) -> SourceLine:
        """The line of a site. A binary has none, so it gets line 0 and its disassembly."""
        address, instruction = self.addresses[site], self.instructions[site]
        if line := self.program.lines.get(address):
            return line
        text = format_instruction(instruction, self.program.target) if instruction.size else "(no instruction)"
        return SourceLine(self.program.name, 0, text)

    def place(self, site: int) -> str:
        """How a message refers to a site."""
        line = self.source(site)
        if not line.line:
            return f"address {self.addresses[site]:#x}"
        return f"line {line.line}" if line.file == self.program.name else f"{line.file}:{line.line}"


def _branch_target(address: int, instruction: Instruction) -> int:
    return address + 4 + 4 * ((instruction.modifiers["simm16"] ^ 0x8000) - 0x8000)
