"""The debugger's commands, and the loop that reads them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import count
from typing import NamedTuple

from rich.console import Console

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.targets import LANES
from cdna_emu.tools.debugger import arguments
from cdna_emu.tools.debugger.points import Point
from cdna_emu.tools.debugger.session import Hit, Session
from cdna_emu.tools.debugger.view import View
from cdna_emu.tools.launching import Job
from cdna_emu.tools.printable import printable
from cdna_emu.trace import choices

_PROMPT = "(cdna) "
_ELEMENTS_SHOWN = 32
_ANY = 99  # arguments


class Command(NamedTuple):
    usage: str
    summary: str
    aliases: tuple[str, ...]
    counts: range  # of arguments
    run: Callable[..., None]


COMMANDS: dict[str, Command] = {}


def _command(usage: str, aliases: str, least: int, most: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The method's docstring is its help."""

    def register(method: Callable[..., None]) -> Callable[..., None]:
        summary = method.__doc__ or ""
        COMMANDS[usage.split()[0]] = Command(usage, summary, tuple(aliases.split()), range(least, most + 1), method)
        return method

    return register


def _find_command(word: str) -> Command:
    """By its name, an alias, or the start of only one name."""
    starts = [name for name in COMMANDS if name.startswith(word)]
    for name, command in COMMANDS.items():
        if word in (name, *command.aliases):
            return command
    if len(starts) > 1:
        raise Error(f"{word} could be {' or '.join(starts)}")
    if not starts:
        raise Error(f"there is no command {word}{did_you_mean(word, COMMANDS) or '; `help` lists them'}")
    return COMMANDS[starts[0]]


class Prompt:
    def __init__(self, job: Job, session: Session) -> None:
        self._job, self._session, self._view = job, session, View(session, Console())
        self._numbers = count(1)
        self._is_open = True
        self.status: int | None = None  # of the launch, once it has ended
        self.mistakes = 0

    def run(self, is_typed: bool) -> None:
        """A script's commands are echoed, so that its output reads like a session."""
        self._arrive()
        for line in self._typed_lines() if is_typed else self._script_lines():
            try:
                self._obey(line)
            except Error as error:
                self.mistakes += 1
                sys.stdout.flush()
                print(f"error: {printable(str(error))}", file=sys.stderr)
            except KeyboardInterrupt:
                if not is_typed:
                    raise
                self._session.interrupted()
                self._view.say("interrupted")
                self._view.place()
            sys.stdout.flush()
            if not self._is_open:
                return

    def _typed_lines(self) -> Iterator[str]:
        with suppress(ImportError):
            import_module("readline")  # gives `input` editing and history
        line = ""
        while True:
            try:
                line = input(_PROMPT).strip() or line
            except KeyboardInterrupt:
                print()
            except EOFError:
                print()
                return
            else:
                yield line

    def _script_lines(self) -> Iterator[str]:
        for raw in sys.stdin.buffer:
            if line := raw.decode("utf-8-sig", "replace").partition("#")[0].strip():
                print(_PROMPT + printable(line))
                yield line

    def _obey(self, line: str) -> None:
        if not (words := arguments.split_words(line.partition("#")[0])):
            return
        if words[:2] == ["step", "back"]:
            del words[0]
        name, _, kind = words[0].partition("/")  # as in p/f16
        command, given = _find_command(name.lower() or words[0]), words[1:]
        given[1:1] = [kind] * bool(kind)
        if len(given) not in command.counts or (kind and len(given) == 1):
            raise Error(f"write it as: {command.usage}")
        command.run(self, *given)

    def _report_ending(self) -> bool:
        if ending := self._session.take_ending():
            self.status = self._job.finish(*ending, is_traced=True)
        return ending is not None

    def _arrive(self, hits: list[Hit] | None = None) -> None:
        for hit in hits or ():
            self._view.hit(hit)
        self._report_ending()
        self._view.place()

    def _step_while(self, goes_on: Callable[[], bool]) -> None:
        session = self._session
        while True:
            if event := session.step():
                self._view.event(event)
            if self._report_ending():
                self._view.place()
                return
            if session.has_ended(session.wave) or not goes_on():
                self._view.next_instruction()
                return

    @_command("step [N]", "s si stepi", 0, 1)
    def _step(self, times: str = "1") -> None:
        """run an instruction, or N, and show what changes"""
        last = self._session.steps + arguments.number(times, "the number of steps", 1)
        self._step_while(lambda: self._session.steps < last)

    @_command("next", "n", 0, 0)
    def _next(self) -> None:
        """step to another line, so through a whole macro call"""
        session, listing = self._session, self._session.recorder.listing
        line = listing.source(session.site).outer_place

        def is_in_same_call() -> bool:
            source = listing.source(session.site)
            return bool(source.callers) and source.outer_place == line

        self._step_while(is_in_same_call)

    @_command("back [N]", "rs reverse-step", 0, 1)
    def _back(self, times: str = "1") -> None:
        """undo an instruction, or N"""
        steps = arguments.number(times, "the number of steps", 1)
        if not self._session.steps:
            raise Error("this wave is at its first instruction")
        self._session.go_to_step(max(self._session.steps - steps, 0))
        self._arrive()

    @_command("continue [N]", "c r run", 0, 1)
    def _continue(self, times: str = "1") -> None:
        """run to the next breakpoint or watchpoint, or the Nth, or to the end"""
        hits = []
        for _ in range(arguments.number(times, "the number of stops", 1)):
            if not (hits := self._session.resume()):
                break
        self._arrive(hits)

    @_command("reverse-continue", "rc", 0, 0)
    def _reverse_continue(self) -> None:
        """go back to the last breakpoint, or to before the last watched change"""
        self._arrive(self._session.resume_backwards())

    @_command("goto STEP", "", 1, 1)
    def _goto(self, step: str) -> None:
        """go to just before a step of this wave, as a trace numbers them"""
        self._session.go_to_step(arguments.number(step, "the step", 1) - 1)
        self._arrive()

    @_command("restart", "start", 0, 0)
    def _restart(self) -> None:
        """go to this wave's first instruction"""
        self._goto("1")

    def _add(self, point: Point) -> None:
        number = next(self._numbers)
        self._session.points[number] = point
        self._view.say(f"{point.kind} {number} {point.description}")

    @_command("break LINE|LABEL|ADDRESS [all]", "b", 1, 2)
    def _break(self, place: str, waves: str = "") -> None:
        """stop this wave there, or with `all` any wave"""
        if waves not in ("", "all"):
            raise Error(f"only `all` can follow the place of a breakpoint, not {waves}")
        self._add(arguments.breakpoint_at(self._session, place, bool(waves)))

    @_command("watch REGISTERS | PLACE [TYPE] [COUNT]", "", 1, 3)
    def _watch(self, *words: str) -> None:
        """stop when this wave changes the registers, or any wave the memory"""
        self._add(arguments.watchpoint_on(self._session, words))

    @_command("delete [N]", "d", 0, 1)
    def _delete(self, word: str = "") -> None:
        """remove a breakpoint or watchpoint, or all of them"""
        points = self._session.points
        if not word:
            points.clear()
        elif not points.pop(arguments.number(word, "what to delete", 1), None):
            raise Error(f"there is no breakpoint or watchpoint {word}; `info points` lists them")

    @_command("wave N [WORKGROUP]", "thread", 1, 2)
    def _wave(self, number: str, workgroup: str = "") -> None:
        """switch to a wave of this workgroup, or to the start of one of another"""
        geometry = self._session.launch.geometry
        group = choices.one_workgroup(workgroup, geometry) if workgroup else self._session.wave.group
        self._session.switch(group, choices.one_wave(number, geometry))
        self._arrive()

    @_command("print REGISTERS [TYPE] [LANES]", "p", 1, _ANY)
    def _print(self, *words: str) -> None:
        """show registers, as in `print v[4:5] f16 0-3`; or memory, like `x`"""
        session = self._session
        if arguments.names_memory(session, words[0]):
            self._examine(*words)
            return
        registers = [arguments.parse_register(session, word) for word in choices.words(words[0])]
        rest = [word for word in words[1:] if word not in ("lane", "lanes")]
        lanes, types = [word for word in rest if word[0].isdigit()], [word for word in rest if not word[0].isdigit()]
        if len(types) > 1 or not registers:
            raise Error(f"write it as: {COMMANDS['print'].usage}, with commas between registers")
        kind = arguments.parse_type(session, types[0]) if types else None
        for register in registers:
            self._view.register(register, kind, choices.parse_numbers(lanes or f"0-{LANES - 1}", "lane", LANES))

    @_command("x PLACE [TYPE] [COUNT]", "examine", 1, 3)
    def _examine(self, *words: str) -> None:
        """show LDS or memory from a byte on, as in `x lds+64 bf16 16` or `x c`"""
        self._view.memory(arguments.parse_memory(self._session, words, _ELEMENTS_SHOWN))

    @_command("matrix [OPERAND ...]", "m mfma", 0, _ANY)
    def _matrix(self, *operands: str) -> None:
        """show the operands of the MFMA that is next, or else of the last one"""
        self._view.matrices(self._session.matrix_event(), choices.words(operands))

    @_command("list [LINE|LABEL|ADDRESS]", "l", 0, 1)
    def _list(self, place: str = "") -> None:
        """show the source around the next instruction, or around a place"""
        session = self._session
        self._view.source(min(arguments.breakpoint_at(session, place, False).sites) if place else session.site)

    @_command("where", "bt", 0, 0)
    def _where(self) -> None:
        """show the wave and its next instruction"""
        self._view.place()

    @_command("info registers|waves|buffers|points", "i", 1, 1)
    def _info(self, topic: str) -> None:
        """list one of those; points are breakpoints and watchpoints"""
        view = self._view
        topics = {"registers": view.all_registers, "waves": view.waves, "threads": view.waves}
        topics |= dict.fromkeys(("points", "breakpoints", "watchpoints"), view.points) | {"buffers": view.buffers}
        if not (show := next((show for name, show in topics.items() if name.startswith(topic)), None)):
            raise Error(f"there is no info on {topic}; write it as: {COMMANDS['info'].usage}")
        show()

    @_command("help [COMMAND]", "h ?", 0, 1)
    def _help(self, name: str = "") -> None:
        """list the commands"""
        self._view.commands(
            [
                (each.usage, each.aliases[:1], each.summary)
                for each in ([_find_command(name)] if name else COMMANDS.values())
            ]
        )

    @_command("quit", "q exit", 0, 0)
    def _quit(self) -> None:
        """leave, as the end of the input does"""
        self._is_open = False
