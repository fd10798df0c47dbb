"""A launch as an iterator of events."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from cdna_emu.engine.execution import Execution
from cdna_emu.engine.state import Array
from cdna_emu.findings import Finding
from cdna_emu.isa.effects import overlap
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Register
from cdna_emu.isa.targets import ALL_LANES, LANES
from cdna_emu.launch import Launch, Result, whole_number
from cdna_emu.listing import LAST_LINE
from cdna_emu.stepping import Stepper, Stop, Wave
from cdna_emu.trace import choices
from cdna_emu.trace.choices import Choice
from cdna_emu.trace.elements import element
from cdna_emu.trace.events import Event, Write, lanes_of
from cdna_emu.trace.recorder import Recorder


class Trace:
    """Runs the kernel as it is iterated, once. Findings are not raised while it runs: `finish` does that.

    Filters take numbers, lists, or text as on the command line. `watch` adds registers to every event, `inputs` adds
    those that its instruction reads, and `names` has the arrays of the launch by the names to show for them.
    """

    def __init__(
        self,
        launch: Launch,
        *,
        workgroups: object = None,
        waves: Choice | None = None,
        lanes: Choice | None = None,
        registers: Choice | None = None,
        lines: Choice | None = None,
        count: int | None = None,
        watch: Choice = (),
        inputs: bool = True,
        names: Mapping[str, Array] | None = None,
    ) -> None:
        geometry = launch.geometry
        self.launch, self.recorder = launch, Recorder(launch, inputs, names)
        groups = None if workgroups is None else choices.parse_workgroups(workgroups, geometry)
        numbers = None if waves is None else choices.parse_numbers(waves, "wave", geometry.waves)
        self._lanes = ALL_LANES
        if lanes is not None:
            self._lanes = sum(1 << lane for lane in choices.parse_numbers(lanes, "lane", LANES))
        self._registers = [*map(self.recorder.register, choices.words(() if registers is None else registers))]
        self._watched = [*map(self.recorder.register, choices.words(watch))]
        self._left = None if count is None else whole_number(count, "count", 0)
        self._wanted = self._wanted_sites(lines)
        self._unset = launch.uninitialized()
        self._stepper = Stepper(launch, groups, numbers)
        self._stepper.stops[:] = np.where(self._wanted, Stop.ALL, Stop.NONE)
        self._stops = iter(self._stepper)
        self._events = self._select()
        self.wave: Wave | None = None  # of the latest event

    def _wanted_sites(self, lines: Choice | None) -> list[bool]:
        listing = self.recorder.listing
        sites = {site for site, instruction in enumerate(listing.instructions) if instruction is not LAST_LINE}
        if lines is not None:
            named = choices.words(lines)
            sites = {site for word in named for site in choices.find_sites(listing, word)}
            if not sites:
                raise Error(f"the kernel has no instruction at {', '.join(named) or 'an empty list of lines'}")
        if self._registers:
            sites = {site for site in sites if self.recorder.may_write(site, self._registers)}
        return [site in sites for site in range(len(listing))]

    def __iter__(self) -> Iterator[Event]:
        return self

    def __next__(self) -> Event:
        return next(self._events)

    def _record(self) -> Iterator[Event]:
        recorder, stepper = self.recorder, self._stepper
        wave = next(self._stops, None)
        while wave:
            site = wave.site
            if not self._wanted[site]:
                wave = next(self._stops, None)
                continue
            event, self.wave = recorder.begin(wave, site), wave
            if event.mnemonic == "s_endpgm":  # the next workgroup may take its registers
                self.wave = wave.frozen()
            stepper.stop_next()
            following = next(self._stops, None)
            fault = stepper.execution.fault if following is None else None
            if fault and fault[0] is wave.worker and fault[1].kind != "hang" and self._stands_at(wave, event):
                event.fault, event.writes = fault[1].message, []
            if self.wave is wave:
                recorder.complete(event, wave, site)
            if self._watched:
                event.watched = recorder.values(self._watched, site + 1, self.wave)
            yield event
            wave = following

    @staticmethod
    def _stands_at(wave: Wave, event: Event) -> bool:
        has_turn = (wave.worker.group, wave.worker.state["turn"]) == (wave.group, wave.number)
        return has_turn and wave.steps_before(wave.site) < event.step

    def _select(self) -> Iterator[Event]:
        if self._left != 0:
            for event in self._record():
                if self._registers and not _keep_registers(event, self._registers):
                    continue
                if self._lanes != ALL_LANES:
                    _keep_lanes(event, self._lanes)
                yield event
                if self._left is not None:
                    self._left -= 1
                    if not self._left:
                        break
        self._run_on()

    def _run_on(self) -> None:
        self._stepper.release()
        for _ in self._stops:
            pass

    def register(self, name: str, type: str | None = None) -> Array:
        """A copy of registers of the latest event's wave, as that event left them: uint32, or decoded as `type`."""
        if self.wave is None:
            raise Error("the trace has given no event yet")
        bits = self.wave.view(self.recorder.register("".join(name.split()))).copy()
        return bits if type is None else element(type, self.recorder.target).decode_registers(bits)

    def html(self) -> str:
        """A self-contained page that steps through the events that are left, or the first 10,000 of them."""
        from cdna_emu.tools.trace.page import trace_page

        return trace_page(self).html

    @cached_property
    def _frame(self) -> str:
        from cdna_emu.tools.trace.page import trace_frame

        return trace_frame(self)

    def _repr_html_(self) -> str:
        return self._frame

    @property
    def instructions(self) -> int:
        """That all waves have run so far."""
        return self._stepper.instructions

    def findings(self) -> list[Finding]:
        """Runs what is left at full speed, and gives the findings, errors too."""
        return self.launch.findings(self._run_to_end(), self._unset)

    def finish(self) -> Result:
        """Runs what is left at full speed. Raises `KernelError` if any finding is an error."""
        return self.launch.result(self._run_to_end(), self._unset)

    def _run_to_end(self) -> Execution:
        self._events = iter(())
        self._run_on()
        return self._stepper.execution


def _keep_registers(event: Event, registers: list[Register]) -> bool:
    """Cuts writes down to the chosen registers, where that leaves whole elements. Says if anything is left."""
    kept = []
    for write in event.writes:
        where = write.where
        unit, first = element(where.type, where.target).unit, where.register.first
        parts = [part for register in registers if (part := overlap(register, where.register))]
        if parts:
            start = min(part.first - first for part in parts) // unit * unit
            end = -(-max(part.first + part.dwords - first for part in parts) // unit) * unit
            register = Register(where.register.file, first + start, end - start)
            where = where._replace(name=choices.name_of(register), register=register)
            kept.append(Write(where, write.after[start:end], write.before[start:end]))
    event.writes = kept
    return bool(kept or event.fault)


def _keep_lanes(event: Event, mask: int) -> None:
    event.lanes, lanes = mask, lanes_of(mask)
    for value in (*event.reads, *event.writes, *event.watched, *(event.initial or ())):
        if value.bits.ndim > 1:
            value.bits = value.bits[:, lanes]
            if isinstance(value, Write):
                value.before = value.before[:, lanes]
    if event.site.instruction.family == "SMEM":
        return
    for access in event.accesses:
        kept = np.isin(access.lanes, lanes)
        access.lanes, access.addresses = access.lanes[kept], access.addresses[kept]
        if access.before is not None and access.after is not None:
            access.before, access.after = access.before[kept], access.after[kept]
    event.accesses = [access for access in event.accesses if len(access.lanes)]
