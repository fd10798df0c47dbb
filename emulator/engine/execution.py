"""One run of a launch: spreads workgroups over workers, and serves whatever native code stops for."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from cdna_emu.checks.faults import explain_fault, refusal
from cdna_emu.checks.hang import HangWatch
from cdna_emu.engine.address_space import AddressSpace
from cdna_emu.engine.code import Code, Plan
from cdna_emu.engine.state import ALIGNMENT, NEVER, Array, Status, aligned_zeros
from cdna_emu.engine.worker import Poison, Worker, wave_templates
from cdna_emu.findings import Finding
from cdna_emu.isa.semantics.machine import Unsupported

if TYPE_CHECKING:
    from cdna_emu.launch import Launch

Progress = Callable[[int, int], None]  # workgroups finished, and instructions run
Pause = tuple[Status, Worker]

_FIRST_BUDGET = 8192  # instructions; a launch that ends within it starts no thread
_LARGEST_BUDGET = 1 << 21  # so that Ctrl-C still works when cheap instructions give way to dear ones
_SLICE_SECONDS = 0.01
_SHARED_BUDGET = 32768  # fixed, since it decides how workgroups that wait for each other interleave
# Threads that take small workgroups one by one fight over the queue, and defeat the host's prefetching.
_LARGEST_BATCH, _BATCHES_PER_THREAD = 256, 64
_MOST_RESIDENT = 1024
_RESIDENT_BYTES = 200 << 20
_OBSERVED = (Status.STEPPED, Status.JOURNAL_FULL, Status.GROUP_STARTED)


class Execution:
    """If the kernel may wait for another workgroup, many are resident and take turns on one thread.

    Otherwise each thread has one. Either way the order of global atomics is fixed.
    """

    def __init__(
        self, launch: Launch, plan: Plan, space: AddressSpace | None = None, poison: Poison | None = None
    ) -> None:
        kernel = launch.kernel
        self.launch: Launch = launch
        self.plan: Plan = plan
        self.space: AddressSpace = space or launch.space
        self.poison: Poison = poison or Poison()
        self.code: Code = kernel.code(plan)
        self.stepping_code: Code | None = None  # for the waves that an observer has picked
        self.regions: Array = self.space.table()
        self.templates: Array = wave_templates(
            self.code, launch.start, kernel.listing.entry, launch.lds_bytes, len(self.regions), self.poison
        )
        self.ordered_seats: int = 0 if kernel.may_wait_for_other_groups else launch.threads
        self.queue: Array = aligned_zeros(np.uint64, 1 + (self.ordered_seats or _MOST_RESIDENT), ALIGNMENT // 8)
        self.queue[1:] = NEVER
        self.groups: range = range(launch.geometry.groups)  # an observer may run a launch in parts
        self.workers: list[Worker] = []
        self.first_pause = NEVER  # the workgroup at whose start a new worker stops
        self.fault: tuple[Worker, Finding] | None = None
        self._batch = 1  # how many workgroups a worker takes at once
        self._last_wanted = NEVER  # later workgroups are given up
        self._lock = threading.Lock()

    @property
    def instructions(self) -> int:
        return sum(int(worker.state["executed"]) for worker in self.workers)

    @property
    def finished_groups(self) -> int:
        return sum(int(worker.state["finished"]) for worker in self.workers)

    def _add_worker(self) -> Worker:
        worker = Worker(self, len(self.workers))
        worker.state["pause_at"], worker.state["batch"] = self.first_pause, self._batch
        self.queue[1 + len(self.workers)] = 0
        self.workers.append(worker)
        return worker

    @property
    def _has_unstarted_groups(self) -> bool:
        return int(self.queue[0, 0]) < self.groups.stop

    def run(self, progress: Progress | None = None) -> None:
        """Runs to the end on all threads. The calling one is the first worker."""
        threads: list[threading.Thread] = []
        failures: list[BaseException] = []
        if self.ordered_seats and not self.launch.kernel.has_global_atomics:  # those would wait for a whole batch
            self._batch = min(1 + len(self.groups) // (self.ordered_seats * _BATCHES_PER_THREAD), _LARGEST_BATCH)

        def work(worker: Worker) -> None:
            try:
                for _ in self._run_alone(worker):
                    pass
            except BaseException as failure:
                failures.append(failure)
                self._last_wanted = -1

        def report() -> None:
            if progress:
                progress(self.finished_groups, self.instructions)

        try:
            for _ in self.pauses():
                while len(self.workers) < self.ordered_seats and self._has_unstarted_groups:
                    threads.append(threading.Thread(target=work, args=[self._add_worker()], daemon=True))
                    threads[-1].start()
                report()
            for thread in threads:
                while thread.is_alive():
                    thread.join(10 * _SLICE_SECONDS)
                    report()
        finally:
            self._last_wanted = -1
            for thread in threads:
                thread.join()
        if failures:
            raise failures[0]

    def pauses(self) -> Iterator[Pause]:
        """Runs on this thread alone, and yields whenever a worker has something to show or has spent its budget."""
        self.queue[0, 0] = self.groups.start
        first = self._add_worker()
        return self._run_alone(first) if self.ordered_seats else self._run_in_turns()

    def _run_alone(self, worker: Worker) -> Iterator[Pause]:
        budget, watch = _FIRST_BUDGET, HangWatch(self)
        while not worker.is_done:
            started = time.perf_counter()
            yield from self._run_slice(worker, budget)
            ratio = _SLICE_SECONDS / (time.perf_counter() - started)
            budget = min(max(int(budget * min(ratio, 8)), _FIRST_BUDGET), _LARGEST_BUDGET)
            is_oldest = worker.group <= self.queue[1:, 0].min()
            if not worker.is_done and is_oldest and (hang := watch.look([worker])):
                self._fail(worker, hang)

    def _run_in_turns(self) -> Iterator[Pause]:
        first, watch = self.workers[0], HangWatch(self)
        room = min(_RESIDENT_BYTES // (first.waves.nbytes + first.lds.nbytes + first.scratch.nbytes), _MOST_RESIDENT)
        while running := [worker for worker in self.workers if not worker.is_done]:
            claimed = self.queue[0, 0]
            for worker in running:
                yield from self._run_slice(worker, _SHARED_BUDGET)
                if self.fault:
                    return
            if claimed != self.queue[0, 0]:
                continue
            if self._has_unstarted_groups and len(self.workers) < room:
                for _ in range(min(len(self.workers), room - len(self.workers))):
                    self._add_worker()
            elif hang := watch.look(running):
                self._fail(min(running, key=lambda worker: worker.group), hang)
                return

    def _run_slice(self, worker: Worker, budget: int) -> Iterator[Pause]:
        worker.state["budget"] = budget
        while not worker.is_done:
            status = worker.resume()
            if status in _OBSERVED:
                yield status, worker
            elif status is Status.NO_MORE_GROUPS or worker.group > self._last_wanted:
                worker.is_done = True
            elif status in (Status.BUDGET_SPENT, Status.OUT_OF_TURN):
                if status is Status.OUT_OF_TURN:
                    time.sleep(0)  # the thread that this one waits for may need its core
                yield status, worker
                return
            else:
                self._serve(status, worker)

    def _serve(self, status: Status, worker: Worker) -> None:
        wave = worker.wave
        code = self.code
        if self.stepping_code and self.stepping_code.owns(int(wave["variants"])):
            code = self.stepping_code
        try:
            if status is Status.NEW_MODE:
                code.records_for(int(wave["mode"]))
            elif status in (Status.UNTRANSLATED, Status.NEEDS_GENERAL):
                code.translate(int(wave["pc"]), general=status is Status.NEEDS_GENERAL)
            else:
                self._fail(worker, explain_fault(status, worker, self))
        except Unsupported as reason:
            self._fail(worker, refusal(str(reason), worker, self))

    def _fail(self, worker: Worker, finding: Finding) -> None:
        """Earlier workgroups still finish, so that the fault reported is always the first in launch order."""
        worker.is_done = True
        with self._lock:
            if worker.group < self._last_wanted:
                self._last_wanted, self.fault = worker.group, (worker, finding)
