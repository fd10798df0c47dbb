"""Runs a launch and stops before each instruction of chosen waves. The other waves run at full speed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator

from cdna_emu.engine.execution import Execution
from cdna_emu.engine.state import NEVER, Array, Status, host_address
from cdna_emu.engine.worker import Worker
from cdna_emu.isa.instruction import Register
from cdna_emu.launch import Launch


class Wave:
    """A live view of a wave. It is good until its workgroup ends and the run goes on."""

    def __init__(self, worker: Worker, number: int, execution: Execution) -> None:
        self.worker, self.number, self.group = worker, number, worker.group
        self.state = worker.waves["state"][number]
        self.scalars: Array = self.state["scalars"]  # by register number, special ones included
        self.vectors: Array = worker.waves["vectors"][number]  # [register, lane], VGPRs and then AGPRs
        self.lds: Array = worker.lds[: execution.launch.lds_bytes]
        self.layout = execution.code.layout

    @property
    def site(self) -> int:
        """Of the instruction that it will run next."""
        return self.worker.site_of(self.state)

    def view(self, register: Register) -> Array:
        """[dword] or [dword, lane]. A vector register that the kernel never names has no room: see `layout.counts`."""
        if register.file == "s":
            return self.scalars[register.first : register.first + register.dwords]
        first = self.layout.vector_index(register)
        return self.vectors[first : first + register.dwords]


class Stepper:
    """Gives each chosen wave just before each of its instructions, in the order in which they run.

    At each stop, and when the iteration ends, the instruction of the stop before is done unless it faulted
    (`execution.fault`), and that wave's `worker.take_journal()` has its memory accesses. Between the two, only
    waves that are not chosen have run, and none has if that instruction accessed memory.
    """

    def __init__(self, launch: Launch, groups: Collection[int] | None, waves: Collection[int] | None) -> None:
        """Workgroups are given by their number in launch order. None chooses all."""
        self._groups = range(launch.geometry.groups) if groups is None else sorted(groups)
        self._waves = [wave for wave in range(launch.geometry.waves) if waves is None or wave in waves]
        self.execution = Execution(launch, launch.plan())
        self._code = self.execution.stepping_code = launch.kernel.code(launch.plan(journal=True), steps=True)
        self.execution.first_pause = self._next_chosen(0)
        self.resident: dict[Worker, list[Wave]] = {}  # all waves of the chosen workgroups that have started

    def _next_chosen(self, group: int) -> int:
        index = bisect_left(self._groups, group)
        return self._groups[index] if index < len(self._groups) else NEVER

    def __iter__(self) -> Iterator[Wave]:
        for status, worker in self.execution.pauses():
            if status is Status.STEPPED:
                yield self.resident[worker][worker.state["turn"]]
            elif status is Status.GROUP_STARTED:
                self._start(worker)
            elif status is Status.JOURNAL_FULL:
                worker.take_journal()

    def _start(self, worker: Worker) -> None:
        worker.state["pause_at"] = self._next_chosen(worker.group + 1)
        if self._next_chosen(worker.group) == worker.group:
            states = worker.waves["state"]
            self.resident[worker] = [Wave(worker, number, self.execution) for number in range(len(states))]
            states["pc"][self._waves] = self._code.entry(self.execution.launch.start.mode)
            states["jumps"][self._waves] = host_address(self._code.jumps)
            states["variants"][self._waves] = host_address(self._code.variants)
