"""Runs a launch and stops before instructions of chosen waves. The other waves run at full speed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from enum import IntEnum

import numpy as np

from cdna_emu.engine import probes
from cdna_emu.engine.code import Code, Draft, Recipe
from cdna_emu.engine.execution import Execution
from cdna_emu.engine.handler import Handler
from cdna_emu.engine.state import NEVER, WAVE, Array, Fields, Status, host_address, offset_of, structure
from cdna_emu.engine.worker import Worker
from cdna_emu.findings import Finding
from cdna_emu.geometry import LARGEST_BLOCK
from cdna_emu.isa.instruction import Register
from cdna_emu.isa.lanes import U8, U64, join, load, when
from cdna_emu.isa.targets import LANES
from cdna_emu.launch import Launch

MODE = Register("s", offset_of(WAVE, "mode") // 4)  # it lies past the scalar registers, and is read like one
_MOST_WAVES = LARGEST_BLOCK // LANES
# A `Stop` for each site follows. `wave` is the one that stopped, and `followed` is a wave's number in the launch.
_CONTROL = structure("clock until followed followed_until wave")
_CLOCK, _UNTIL, _FOLLOWED, _FOLLOWED_UNTIL, _WAVE = range(5)


class Stop(IntEnum):
    """Which chosen waves stop at a site."""

    NONE = 0
    FOLLOWED = 1
    ALL = 2


def _stop_if_wanted(handler: Handler) -> None:
    """Decides in native code, so that what is passed over costs no Python. Two slots hold the control's address."""
    control = Fields(_CONTROL, join(handler.record.slot(0), handler.record.slot(1)))
    clock, number = control["clock"] + 1, handler.wave["number"]
    control["clock"] = clock
    is_followed = handler.worker["group"] * _MOST_WAVES + number == control["followed"]
    stop = load(U8, control.neighbour(1).address + handler.record["site"]).to(U64) + is_followed.to(U64)
    is_due = (clock == control["until"]) | (is_followed & (handler.clock() == control["followed_until"]))
    with when(is_due | (stop >= Stop.ALL)):
        control["wave"] = number
        probes.step(handler)
    handler.go_on()


class _SteppedExecution(Execution):
    expects_to_go_on = False

    def _fail(self, worker: Worker, finding: Finding) -> None:
        # When a hang is noticed depends on the time, so a repeated run might notice it sooner.
        if not (self.expects_to_go_on and finding.kind == "hang"):
            super()._fail(worker, finding)


class Wave:
    """A live view of a wave. It is good until its workgroup ends and the run goes on."""

    def __init__(self, worker: Worker, number: int, execution: Execution) -> None:
        self.worker, self.number, self.group = worker, number, worker.group
        self.layout = execution.code.layout
        self._look_at(worker.waves[number : number + 1], worker.lds[: execution.launch.lds_bytes])

    def _look_at(self, memory: Array, lds: Array) -> None:
        self._memory = memory
        self.state = memory["state"][0]
        self.scalars: Array = memory.view(np.uint32)[: MODE.first + 1]  # by register number, special ones included
        self.vectors: Array = memory["vectors"][0]  # [register, lane], VGPRs and then AGPRs
        self.lds = lds

    def frozen(self) -> Wave:
        """A copy that stays as it is."""
        twin = copy(self)
        twin._look_at(self._memory.copy(), self.lds.copy())
        return twin

    @property
    def site(self) -> int:
        """Of the instruction that it will run next."""
        return self.worker.site_of(self.state)

    def steps_before(self, site: int) -> int:
        """How many instructions it has run, given its `site`."""
        return (int(self.state["counted"]) + site) % (1 << 64)

    def view(self, register: Register) -> Array:
        """[dword] or [dword, lane]. A vector register that the kernel never names has no room: see `layout.counts`."""
        file, first, dwords = register
        if file == "s":
            return self.scalars[first : first + dwords]
        first = self.layout.vector_index(register)
        return self.vectors[first : first + dwords]


class Stepper:
    """Gives chosen waves just before their instructions, in the order in which they run.

    It stops at every instruction until `stops` is changed. A wave that stops and is followed by `stop_next` has done
    its instruction by the next stop or the end, unless it faulted (`execution.fault`), and `worker.take_journal()`
    has its memory accesses. In between, only waves that are not chosen have run, and none has if it accessed memory.
    """

    def __init__(self, launch: Launch, groups: Sequence[int] | None, waves: Collection[int] | None) -> None:
        """Workgroups are given by their numbers in launch order, rising. None chooses all."""
        self._launch = launch
        self._waves = [wave for wave in range(launch.geometry.waves) if waves is None or wave in waves]
        block = np.zeros(_CONTROL.itemsize + len(launch.kernel.listing), np.uint8)
        self._control = block.data[: _CONTROL.itemsize].cast("Q")
        self.stops: Array = block[_CONTROL.itemsize :]  # a `Stop` for each site
        self.stops[:] = Stop.ALL
        self._control[_FOLLOWED] = NEVER
        address = host_address(block)
        probe = Draft(Recipe(_stop_if_wanted), [address & 0xFFFFFFFF, address >> 32])
        self._code = Code(launch.kernel.listing, launch.kernel.info, launch.plan(journal=True), [probe])
        self.restart(groups)

    def restart(self, groups: Sequence[int] | None) -> None:
        """Makes the next iteration a new run. The buffers are as the last one left them."""
        launch = self._launch
        self._groups = range(launch.geometry.groups) if groups is None else groups
        self.execution = _SteppedExecution(launch, launch.plan())
        self.execution.stepping_code = self._code
        if self.execution.ordered_seats:  # else workgroups may wait for each other, and cannot be run in parts
            self.execution.groups = range(self._groups[0], self._groups[-1] + 1)
        self._control[_CLOCK] = self._control[_UNTIL] = 0
        self._resident: dict[Worker, list[Wave]] = {}
        self._unobserved: list[Worker] = []
        if len(self._groups) == len(self.execution.groups):
            self._choose_waves(self.execution.templates)
        else:
            self.execution.first_pause = self._next_chosen(0)

    @property
    def clock(self) -> int:
        """How many instructions the chosen waves have come to."""
        return self._control[_CLOCK]

    @property
    def instructions(self) -> int:
        """That all waves have run."""
        return self.execution.instructions + sum(int(worker.state["executed"]) for worker in self._unobserved)

    def stop_at(self, clock: int) -> None:
        self._control[_UNTIL] = clock

    def stop_next(self) -> None:
        self._control[_UNTIL] = self._control[_CLOCK] + 1

    def follow(self, group: int, wave: int, until: int = NEVER) -> None:
        """Gives `Stop.FOLLOWED` its wave, which also stops when it has run `until` instructions."""
        self._control[_FOLLOWED], self._control[_FOLLOWED_UNTIL] = group * _MOST_WAVES + wave, until

    def release(self) -> None:
        """Stops no more, and runs the workgroups that have not started at full speed."""
        self.stops[:] = Stop.NONE
        execution = self.execution
        if execution.ordered_seats:
            execution.groups = range(execution.groups.start, max(int(execution.queue[0, 0]), execution.groups.start))
            for worker in execution.workers:
                worker.state["groups"] = 0

    def waves_of(self, worker: Worker) -> list[Wave]:
        """All those of the workgroup that a worker holds."""
        waves = self._resident.get(worker)
        if waves is None or waves[0].group != worker.state["group"]:
            waves = [Wave(worker, number, self.execution) for number in range(len(worker.waves))]
            self._resident[worker] = waves
        return waves

    def __iter__(self) -> Iterator[Wave]:
        execution = self.execution
        self._run_unobserved(range(execution.groups.start))
        for status, worker in () if execution.fault else execution.pauses():
            if status is Status.STEPPED:
                yield self.waves_of(worker)[self._control[_WAVE]]
            elif status is Status.GROUP_STARTED:
                worker.state["pause_at"] = self._next_chosen(worker.group + 1)
                if self._next_chosen(worker.group) == worker.group:
                    self._choose_waves(worker.waves)
            elif status is Status.JOURNAL_FULL:
                worker.take_journal()
        self._run_unobserved(range(execution.groups.stop, self._launch.geometry.groups))
        execution.workers += self._unobserved  # findings are gathered from them
        self._unobserved = []

    def _run_unobserved(self, groups: range) -> None:
        """On all threads."""
        if groups and not self.execution.fault:
            part = Execution(self._launch, self.execution.plan)
            part.groups = groups
            part.run()
            self._unobserved += part.workers
            self.execution.fault = part.fault

    def _next_chosen(self, group: int) -> int:
        index = bisect_left(self._groups, group)
        return self._groups[index] if index < len(self._groups) else NEVER

    def _choose_waves(self, waves: Array) -> None:
        states = waves["state"]
        states["pc"][self._waves] = self._code.entry(self._launch.start.mode)
        states["jumps"][self._waves] = host_address(self._code.jumps)
        states["variants"][self._waves] = host_address(self._code.variants)
