"""Breakpoints and watchpoints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from cdna_emu.engine.address_space import SCRATCH
from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.engine.state import Array
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Register
from cdna_emu.launch import Launch
from cdna_emu.stepping import Wave
from cdna_emu.trace.elements import Element
from cdna_emu.trace.recorder import LDS, Buffer


def contents(buffer: Buffer, launch: Launch, wave: Wave) -> Array:
    """The bytes of a buffer, of the LDS of a wave's workgroup, or of its scratch memory."""
    if buffer is LDS:
        return wave.lds
    region = buffer.address >> REGION_SHIFT
    return wave.worker.scratch[wave.number] if region == SCRATCH else launch.space.buffers[region].data


class Memory(NamedTuple):
    """Elements that follow each other."""

    buffer: Buffer
    offset: int
    kind: Element
    length: int  # in elements

    @property
    def size(self) -> int:
        return -(-self.length * self.kind.bits // 8)

    def view(self, launch: Launch, wave: Wave) -> Array:
        whole = contents(self.buffer, launch, wave)
        if not 0 <= self.offset <= len(whole) - self.size:
            span = f"{self.offset:,} to {self.offset + self.size - 1:,}"
            raise Error(f"bytes {span} do not lie inside {self.buffer.name}, which has {len(whole):,}")
        return whole[self.offset :][: self.size]


@dataclass(frozen=True)
class Point:
    """A breakpoint stops before one of `sites`. A watchpoint stops after one has changed what it watches."""

    description: str
    sites: frozenset[int]
    any_wave: bool = False  # or else only the current one
    register: Register | None = None
    memory: Memory | None = None

    @property
    def is_watchpoint(self) -> bool:
        return bool(self.register or self.memory)

    @property
    def reaches_other_groups(self) -> bool:
        return self.any_wave and not (self.memory and self.memory.buffer is LDS)

    @property
    def kind(self) -> str:
        return "watchpoint" if self.is_watchpoint else "breakpoint"

    def concerns(self, wave: Wave, group: int, number: int) -> bool:
        """Whether a wave can hit it, given the current one."""
        return self.reaches_other_groups or (wave.group == group and (self.any_wave or wave.number == number))

    def read(self, launch: Launch, wave: Wave) -> Array:
        """A copy of what it watches."""
        if self.memory:
            return self.memory.view(launch, wave).copy()
        assert self.register
        return wave.view(self.register).copy()
