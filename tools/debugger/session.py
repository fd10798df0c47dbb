"""A run that can go both ways.

A launch always runs in the same order, so going back is running it again from its first buffers, and stopping sooner.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cdna_emu.engine.state import NEVER, Array
from cdna_emu.findings import Finding
from cdna_emu.isa.errors import Error
from cdna_emu.launch import Launch
from cdna_emu.listing import LAST_LINE
from cdna_emu.stepping import Stepper, Stop, Wave
from cdna_emu.tools.debugger.points import Point
from cdna_emu.trace import Event
from cdna_emu.trace.recorder import Recorder


class Position(NamedTuple):
    """The moment at which a wave has run so many instructions, and is about to run the next."""

    group: int
    wave: int
    steps: int

    @classmethod
    def of(cls, wave: Wave) -> Position:
        return cls(wave.group, wave.number, wave.steps_before(wave.site))


class Hit(NamedTuple):
    number: int
    point: Point
    position: Position  # before the instruction
    event: Event | None = None  # for a watchpoint, as are the next two
    before: Array | None = None
    after: Array | None = None


class Ending(NamedTuple):
    findings: list[Finding]
    instructions: int


class Session:
    """The run is paused before an instruction of one wave. `wave`, which the user looks at, may be a neighbour."""

    def __init__(self, launch: Launch, names: Mapping[str, Array], group: int, wave: int) -> None:
        self.launch, self.recorder = launch, Recorder(launch, inputs=True, names=names)
        self.points: dict[int, Point] = {}
        self._unset, self._untouched = launch.uninitialized(), launch.on_copies()
        self._stepper = Stepper(launch, None, None)
        instructions = enumerate(launch.kernel.listing.instructions)
        self._last_sites = [site for site, each in instructions if each is LAST_LINE or each.name == "s_endpgm"]
        self._paused: Wave | None = None  # None if the run cannot go on
        self._ending: Ending | None = None
        self._last_seen: Wave | None = None
        self.go_to(Position(group, wave, 0))

    @property
    def wave(self) -> Wave:
        """Once another workgroup has taken its place, a copy from its last instruction."""
        if self._wave is None:
            self.go_to(self._wanted)
        assert self._wave
        is_replaced = self._wave.worker.group != self._wave.group
        return self._last_seen if is_replaced and self._last_seen else self._wave

    def has_ended(self, wave: Wave) -> bool:
        state = wave.worker.state
        is_live = state["group"] == wave.group and int(state["live"]) >> wave.number & 1
        return not is_live or self.recorder.listing.instructions[wave.site] is LAST_LINE

    def is_at_barrier(self, wave: Wave) -> bool:
        return not (self.has_ended(wave) or int(wave.worker.state["ready"]) >> wave.number & 1)

    @property
    def steps(self) -> int:
        """How many instructions the current wave has run."""
        wave = self.wave
        is_copy_from_end = wave is self._last_seen and self.recorder.listing.instructions[wave.site] is not LAST_LINE
        return Position.of(wave).steps + is_copy_from_end

    @property
    def site(self) -> int:
        """Of the current wave's next instruction, or of its last if it has ended."""
        wave = self.wave
        return max(wave.site - self.has_ended(wave), 0)

    def neighbours(self) -> list[Wave]:
        """The waves of the current one's workgroup."""
        wave = self.wave
        return self._stepper.waves_of(wave.worker) if wave.worker.group == wave.group else [wave]

    def take_ending(self) -> Ending | None:
        """Once, after a move in which the launch has ended or faulted."""
        ending, self._ending = self._ending, None
        return ending

    # Running again

    @property
    def _needs_other_groups(self) -> bool:
        return any(point.reaches_other_groups for point in self.points.values())

    def _restart(self, group: int, is_repeat: bool) -> None:
        """Workgroups in which nothing can stop run at full speed."""
        for region, buffer in self.launch.space.buffers.items():
            if buffer.writable:
                buffer.data[:] = self._untouched.space.buffers[region].data
        self._sees_other_groups = self._needs_other_groups
        self._stepper.restart(None if self._sees_other_groups else [group])
        self._stepper.execution.expects_to_go_on = is_repeat
        self._stops = iter(self._stepper)
        self._wave: Wave | None = None
        self._paused = self._last_seen = self._ending = None
        self._is_over = self._is_finished = False
        self._seen: set[Position] = set()  # where the user has left other waves

    def go_to(self, position: Position, is_repeat: bool = False) -> None:
        """Or as far as the wave gets. `is_repeat` says that a run has been there, so that no hang can lie before."""
        self._wanted = position
        self._restart(position.group, is_repeat)
        self._run_to(position)
        self._stepper.execution.expects_to_go_on = False

    def _run_to(self, position: Position) -> None:
        self._stepper.stops[:] = Stop.NONE
        self._stepper.stops[self._last_sites] = Stop.FOLLOWED
        self._stepper.follow(*position)
        if self._paused and Position.of(self._paused) == position:
            return
        if self._advance():
            self._wave = self._paused
            if self._paused and Position.of(self._paused) != position and not self.has_ended(self._paused):
                self._execute()  # its s_endpgm
        self._look_for_ending()

    def _advance(self) -> bool:
        """To the next stop, if there is one."""
        wave = self._paused
        if wave is self._wave and wave and wave.site in self._last_sites:
            self._last_seen = wave.frozen()
        self._paused = None
        self._paused = next(self._stops, None)
        self._is_over = self._paused is None
        return not self._is_over

    def _execute(self) -> Event | None:
        """Runs the instruction before which the run is paused. Gives nothing if it faults."""
        wave = self._paused
        assert wave
        site, position = wave.site, Position.of(wave)
        event = self.recorder.begin(wave, site)
        self._stepper.stop_next()
        fault = None if self._advance() else self._stepper.execution.fault
        if fault and fault[0] is wave.worker and Position.of(wave) == position:
            return None
        if site not in self._last_sites:
            self.recorder.complete(event, wave, site)
        return event

    def _look_for_ending(self) -> None:
        """After a fault, the current wave is the one that made it, just before that instruction."""
        if not self._is_over:
            return
        self._is_over = False
        execution = self._stepper.execution
        ending = Ending(self.launch.findings(execution, self._unset), self._stepper.instructions)
        self._is_finished = not execution.fault
        if execution.fault:
            worker, finding = execution.fault
            self._wave, self._last_seen = self._stepper.waves_of(worker)[worker.state["turn"]], None
            if finding.kind != "hang":  # which may have taken long, and leaves nothing half done
                self.go_to(Position.of(self._wave), is_repeat=True)
        self._ending = ending

    def _make_ready(self) -> None:
        """Runs again if the run cannot go on as the points need it to."""
        wave = self.wave
        if self._paused is None or self._needs_other_groups != self._sees_other_groups:
            steps = self.steps + self.has_ended(wave)
            self.go_to(Position(wave.group, wave.number, steps), is_repeat=True)

    def interrupted(self) -> None:
        """Ctrl-C has ended the run wherever it was. Its waves can still be looked at."""
        self._paused, self._is_over = None, False
        if self._wave and self._wave.worker.group != self._wave.group and not self._last_seen:
            self._wave = None

    # Moving

    def switch(self, group: int, number: int) -> None:
        """A wave of the same workgroup is shown where it stands, and any other at its start."""
        wave = self.wave
        if group == wave.group == wave.worker.group:
            self._seen.add(Position.of(wave))
            self._wave, self._last_seen = self.neighbours()[number], None
        else:
            self.go_to(Position(group, number, 0))

    def step(self) -> Event | None:
        """One instruction of the current wave, and whatever the others must run until it can go on."""
        if self.has_ended(self.wave):
            raise Error("this wave has ended; `back` and `restart` go back, and `wave` chooses another")
        self._make_ready()
        position = Position.of(self.wave)
        self._run_to(position)
        if self._ending:
            return None
        event = self._execute()
        if self._paused and not self.has_ended(self.wave):
            self._run_to(position._replace(steps=position.steps + 1))
        elif self._paused is self._wave:  # past the last line of a bare file
            self._execute()
        self._look_for_ending()
        return event

    def go_to_step(self, steps: int) -> None:
        wave = self.wave
        position = Position(wave.group, wave.number, steps)
        if steps > self.steps and self._paused and not self.has_ended(wave):
            self._run_to(position)
        else:
            self.go_to(position, is_repeat=steps <= self.steps)

    def resume(self) -> list[Hit]:
        """Runs until points are hit, or else to the end."""
        if self._is_finished:
            raise Error("the launch has ended; `back` and `restart` go back")
        self._make_ready()
        wave = self.wave
        seen = {Position.of(wave), *self._seen}
        found = next(self._hits(wave.group, wave.number, NEVER, seen), None) if self._paused else None
        if found:
            self._wave, self._last_seen = found[1], None
        self._look_for_ending()
        return found[0] if found else []

    def resume_backwards(self) -> list[Hit]:
        """To just before the latest instruction at which points were hit, or else to the wave's start."""
        self._make_ready()
        group, number, now = self.wave.group, self.wave.number, self._stepper.clock if self._paused else NEVER
        self._restart(group, is_repeat=now != NEVER)
        latest = next((hits for hits, _ in deque(self._hits(group, number, now, set()), maxlen=1)), [])
        self.go_to(latest[0].position if latest else Position(group, number, 0), is_repeat=True)
        return latest

    def _hits(self, group: int, number: int, until: int, seen: set[Position]) -> Iterator[tuple[list[Hit], Wave]]:
        """Goes on to the clock `until`, and gives the points that are hit on the way, with the wave that did it.

        Breakpoints do not count at the positions in `seen`.
        """
        stepper, points = self._stepper, self.points.items()
        stepper.follow(group, number)
        stepper.stops[:] = Stop.NONE
        stepper.stops[self._last_sites] = Stop.FOLLOWED
        for point in sorted(self.points.values(), key=lambda point: point.any_wave):
            stepper.stops[list(point.sites)] = Stop.ALL if point.any_wave else Stop.FOLLOWED
        stepper.stop_at(until)
        if self._paused is None:
            self._advance()
        while (wave := self._paused) and stepper.clock < until:
            site, position = wave.site, Position.of(wave)
            due = [(key, point) for key, point in points if site in point.sites and point.concerns(wave, group, number)]
            breaks = [Hit(key, point, position) for key, point in due if not point.is_watchpoint]
            if breaks and position not in seen:
                yield breaks, wave
            watched = [(key, point, point.read(self.launch, wave)) for key, point in due if point.is_watchpoint]
            if not watched:
                self._advance()
                continue
            event = self._execute()
            stepper.stop_at(until)
            changes = [
                Hit(key, point, position, event, was, now)
                for key, point, was in watched
                if (was != (now := point.read(self.launch, wave))).any()
            ]
            if event and changes:
                yield changes, wave

    def matrix_event(self) -> Event:
        """The current wave's next instruction if that is a matrix one, or else the last such that it has run."""
        wave, listing = self.wave, self.recorder.listing
        sites = [site for site, instruction in enumerate(listing.instructions) if instruction.family == "MAI"]
        last_step, found = self.steps + (wave.site in sites), None
        lines = [hex(listing.addresses[site]) for site in sites]
        if lines:
            for event in self._untouched.on_copies().trace(workgroups=wave.group, waves=wave.number, lines=lines):
                if event.step <= last_step and event.is_matrix:
                    found = event
                if event.step >= last_step:
                    break
        if found is None:
            raise Error(
                "this wave has not come to a matrix instruction" if lines else "the kernel has no matrix instruction"
            )
        return found
