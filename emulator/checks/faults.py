"""Findings for the things that stop a kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cdna_emu.engine.address_space import HOST_SERVICES, IMAGE_ADDRESS, KERNARG, LARGEST_BUFFER, SCRATCH, region_address
from cdna_emu.engine.state import POISON, Status
from cdna_emu.findings import Finding, Place
from cdna_emu.isa.semantics.machine import Fault
from cdna_emu.isa.targets import LANES
from cdna_emu.listing import NO_CODE

if TYPE_CHECKING:
    from cdna_emu.engine.execution import Execution
    from cdna_emu.engine.worker import Worker

_FAULTS = {
    Fault.TRAP: ("trap", "traps, as a failed assertion or abort() does"),
    Fault.REGISTER_INDEX: ("instruction", "indexes a register outside its allocation"),
    Fault.MISALIGNED: ("memory", "uses an address that is not aligned as this instruction requires"),
    Fault.BUFFER_FORMAT: ("instruction", "uses a buffer format that the hardware does not define"),
    Fault.PARTIAL_EXEC: ("instruction", "has lanes switched off, but this instruction needs all 64"),
    Fault.CONTROL_STACK: ("instruction", "overruns the stack of forked branches"),
    Fault.SCRATCH_ATOMIC: ("memory", "aims an atomic at scratch memory, which has none"),
}


def refusal(reason: str, worker: Worker, execution: Execution) -> Finding:
    listing, site = execution.launch.kernel.listing, worker.site_of(worker.wave)
    if listing.instructions[site] is NO_CODE:
        leads_here = (
            each for each in range(len(listing)) if site in (listing.fall_through(each), listing.branch_target(each))
        )
        repair = "end every path through the kernel with s_endpgm"
        return Finding("instruction", reason, Place.of(listing, next(leads_here, site)), repair=repair)
    return Finding("instruction", reason, Place.of(listing, site))


def explain_fault(status: Status, worker: Worker, execution: Execution) -> Finding:
    wave, launch = worker.wave, execution.launch
    address, size = int(wave["fault_address"]), int(wave["fault_size"])
    who = launch.geometry.describe(worker.group, int(wave["number"]))
    site = worker.site_of(wave)
    place = Place.of(launch.kernel.listing, site)
    if status is Status.FAULTED:
        kind, what = _FAULTS[Fault(int(wave["fault"]))]
        return Finding(kind, f"{who} {what}", place)
    if status is Status.BAD_JUMP:
        offset = address - IMAGE_ADDRESS
        where = f"offset {offset:#x} of the program" if 0 <= offset < LARGEST_BUFFER else f"{address:#x}"
        return Finding("memory", f"{who} jumps to {where}, where no instruction starts", place)
    if abs(address - region_address(HOST_SERVICES)) < LARGEST_BUFFER:
        needs = "as printf, a failed assertion, malloc and a cooperative grid sync do"
        return Finding("instruction", f"{who} calls on the host's runtime, {needs}; that is not emulated", place)
    if launch.kernel.listing.instructions[site].family != "SMEM":
        who = f"lane {wave['fault_lane']} of {who}"
    verb = "reads" if status is Status.BAD_READ else "writes"
    where, repair = _whereabouts(address, size, execution)
    return Finding("memory", f"{who} {verb} {size} bytes at {address:#x}, {where}", place, repair=repair)


def _whereabouts(address: int, size: int, execution: Execution) -> tuple[str, str]:
    if abs(address - region_address(SCRATCH)) < LARGEST_BUFFER:
        offset, room = (address - region_address(SCRATCH)) // (4 * LANES) * 4, execution.launch.scratch_bytes
        repair = "look for runaway recursion, or an index past the end of a local array"
        return f"offset {offset:,} of its scratch memory, which has {room:,} bytes", repair
    buffer = execution.space.nearest(address)
    offset, name = address - buffer.address, f"{buffer.name} ({len(buffer.data):,} bytes)"
    if buffer.address <= address <= buffer.end - size:
        return f"offset {offset:,} of {name}, which is read-only", ""
    if address < LARGEST_BUFFER:
        return "outside every buffer", "this is a null pointer, or an address that has lost its upper half"
    if abs(offset) > LARGEST_BUFFER:
        unset = address >> 32 & 0xFFFF == POISON & 0xFFFF
        repair = f"{POISON:#x} fills registers that were never written" if unset else ""
        return f"outside every buffer; the nearest is {name} at {buffer.address:#x}", repair
    if offset < 0:
        return f"{-offset:,} bytes before {name}", ""
    repair = "pass every argument that the kernel loads" * (buffer.address == region_address(KERNARG))
    return f"offset {offset:,} of {name}: {address + size - buffer.end:,} bytes too far", repair
