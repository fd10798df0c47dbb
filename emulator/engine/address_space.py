"""The guest's global memory. Each buffer lies alone in a vast region, so a stray access meets no neighbour."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.engine.state import REGION, Array, host_address
from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import Program

LARGEST_BUFFER = 1 << REGION_SHIFT - 1
_REGIONS = 1 << 48 - REGION_SHIFT  # a buffer descriptor holds 48 bits of address
IMAGE, KERNARG, DISPATCH, SCRATCH, HOST_SERVICES, _FIRST_BUFFER = range(1, 7)


def region_address(region: int) -> int:
    return (region << REGION_SHIFT) + LARGEST_BUFFER


IMAGE_ADDRESS = region_address(IMAGE)


class Buffer(NamedTuple):
    name: str  # for messages
    address: int
    data: Array  # bytes, shared with their owner
    writable: range  # of those bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)


def load_image(program: Program) -> Buffer:
    """A program's code, constants and device globals, as a loader would place them."""
    data = np.zeros(max((each.address + len(each.data) for each in program.sections), default=0), np.uint8)
    for section in program.sections:
        data[section.address :][: len(section.data)] = np.frombuffer(section.data, np.uint8)
    for pointer in program.pointers:
        word = data[pointer : pointer + 8].view(np.uint64)
        word += np.uint64(IMAGE_ADDRESS)
    spans = [(each.address, each.address + len(each.data)) for each in program.sections if each.writable]
    writable = range(min(spans)[0], max(spans)[1]) if spans else range(0)
    return Buffer("the program's own code and data", IMAGE_ADDRESS, data, writable)


class AddressSpace:
    def __init__(self, image: Buffer) -> None:
        self.buffers = {IMAGE: image}
        self._regions: dict[tuple[int, int, bool], int] = {}

    def place(self, region: int, name: str, data: Array) -> int:
        """Gives the guest address of some bytes."""
        if len(data) > LARGEST_BUFFER:
            raise Error(f"{name} has {len(data):,} bytes; a buffer can have at most {LARGEST_BUFFER:,}")
        self.buffers[region] = Buffer(name, region_address(region), data, range(len(data) * data.flags.writeable))
        return region_address(region)

    def add(self, name: str, data: Array) -> int:
        """The same bytes passed twice get the same address."""
        region = self._regions.setdefault(
            (host_address(data), len(data), data.flags.writeable), _FIRST_BUFFER + len(self._regions)
        )
        if region >= _REGIONS:
            raise Error(f"a launch can have at most {_REGIONS - _FIRST_BUFFER:,} buffers")
        return region_address(region) if region in self.buffers else self.place(region, name, data)

    def table(self) -> Array:
        """The regions as native code reads them. The last one is empty, and stands for all higher addresses."""
        table = np.zeros(_FIRST_BUFFER + len(self._regions) + 1, REGION)
        for region, (_, start, data, writable) in self.buffers.items():
            delta = (host_address(data) - start) % (1 << 64)
            table[region] = start, start + len(data), start + writable.start, start + writable.stop, delta, 0
        return table

    def nearest(self, address: int) -> Buffer:
        return min(self.buffers.values(), key=lambda buffer: max(buffer.address - address, address - buffer.end))

    def copy(self) -> AddressSpace:
        """One in which a kernel can run without changing this one."""
        twin = AddressSpace(self.buffers[IMAGE])
        twin._regions = self._regions
        twin.buffers = self.buffers.copy()
        for run in self._overlapping_runs():
            start = host_address(run[0][1].data)
            private = np.empty(max(host_address(each.data) + len(each.data) for _, each in run) - start, np.uint8)
            for region, buffer in run:
                data = private[host_address(buffer.data) - start :][: len(buffer.data)]
                data[:] = buffer.data
                twin.buffers[region] = buffer._replace(data=data)
        return twin

    def _overlapping_runs(self) -> list[list[tuple[int, Buffer]]]:
        runs: list[list[tuple[int, Buffer]]] = []
        end = 0
        for region, buffer in sorted(self.buffers.items(), key=lambda item: host_address(item[1].data)):
            if host_address(buffer.data) >= end:
                runs.append([])
            runs[-1].append((region, buffer))
            end = max(end, host_address(buffer.data) + len(buffer.data))
        return runs
