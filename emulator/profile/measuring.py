"""Runs a launch with its counters and its journal on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cdna_emu.engine.execution import Execution, Progress
from cdna_emu.engine.state import Note, Status
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Instruction
from cdna_emu.isa.matrix.catalog import matrix_ops
from cdna_emu.isa.matrix.job import op_of
from cdna_emu.isa.semantics.flow import BRANCHES, INDIRECT_JUMPS
from cdna_emu.isa.targets import Target
from cdna_emu.profile.counts import Counts, Profile, Site
from cdna_emu.profile.occupancy import Occupancy, Resources
from cdna_emu.profile.traffic import Traffic, vector_line_bytes

if TYPE_CHECKING:
    from cdna_emu.launch import Launch

_UNITS = {
    **dict.fromkeys(("SOP1", "SOP2", "SOPC", "SOPK", "SOPP"), "scalar ALU"),
    **dict.fromkeys(("MUBUF", "MTBUF", "GLOBAL", "SCRATCH", "FLAT"), "vector memory"),
    "SMEM": "scalar memory",
    "DS": "LDS",
}
_WAITS = ("s_waitcnt", "s_barrier", "s_nop", "s_sleep")
_MASKED_UNITS = ("vector ALU", "vector memory", "LDS")
_UNMASKED = ("v_readlane_b32", "v_readfirstlane_b32", "v_writelane_b32")


def measure(launch: Launch, progress: Progress | None = None) -> Profile:
    """Errors are among the profile's findings. After a fault or a hang, the counts go up to that point."""
    unset = launch.uninitialized()
    execution = Execution(launch, launch.plan(journal=True, counts=True))
    traffic = Traffic(launch.kernel.listing, launch.lds_bytes)
    for status, worker in execution.pauses():
        if status is Status.JOURNAL_FULL:
            traffic.add(worker.take_journal())
        elif progress:
            progress(execution.finished_groups, execution.instructions)
    for worker in execution.workers:
        traffic.add(worker.take_journal())
    target, resources = launch.kernel.module.target, Resources.of(launch, traffic.lds_reached)
    return Profile(
        list(_sites(execution, traffic)),
        vector_line_bytes(target),
        resources,
        Occupancy.of(resources, target),
        execution.instructions,
        launch.findings(execution, unset),
    )


def _unit(instruction: Instruction, target: Target) -> str:
    name = instruction.name
    if name in matrix_ops(target):
        return "matrix"
    if name in BRANCHES or name in INDIRECT_JUMPS or name == "s_endpgm":
        return "branch"
    return "wait" if name in _WAITS else _UNITS.get(instruction.family, "vector ALU")


def _sites(execution: Execution, traffic: Traffic) -> Iterator[Site]:
    listing = execution.launch.kernel.listing
    target = listing.program.target
    times, lanes = (np.sum([each.tallies[name] for each in execution.workers], axis=0) for name in ("times", "lanes"))
    columns = {
        "executions": times[:, Note.EXECUTED],
        "lanes_out_of_range": lanes[:, Note.BUFFER_RANGE] + lanes[:, Note.LDS_BOUNDS],
        **traffic.counts,
    }
    for site, instruction in enumerate(listing.instructions):
        if not instruction.size:
            continue
        unit, counts = _unit(instruction, target), {name: int(column[site]) for name, column in columns.items()}
        executions = counts["executions"]
        if unit in _MASKED_UNITS and instruction.name not in _UNMASKED:
            counts.update(masked_executions=executions, active_lanes=int(lanes[site, Note.EXECUTED]))
        elif unit == "matrix" and executions:
            passes, flops = _matrix_work(instruction, target)
            counts.update(mfma_passes=passes * executions, mfma_flops=flops * executions)
        yield Site(listing.addresses[site], listing.source(site), instruction.name, unit, Counts(**counts))


def _matrix_work(instruction: Instruction, target: Target) -> tuple[int, int]:
    """The passes and FLOPs of one execution."""
    try:
        op = op_of(instruction, target)
    except Error:  # the run stopped here, with a finding that says why
        return 0, 0
    return op.passes, 2 * op.blocks * op.m * op.n * op.k
