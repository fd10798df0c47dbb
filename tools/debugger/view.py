"""What the debugger prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import gcd
from pathlib import PurePath

import numpy as np
from rich.console import Console

from cdna_emu.engine.state import Array
from cdna_emu.isa.effects import EXEC
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Register
from cdna_emu.isa.targets import LANES
from cdna_emu.stepping import Wave
from cdna_emu.tools.debugger.arguments import buffers_of
from cdna_emu.tools.debugger.points import Memory, contents
from cdna_emu.tools.debugger.session import Hit, Position, Session
from cdna_emu.tools.printable import counted, printable
from cdna_emu.tools.trace.rows import BOLD, DIM, NAME, Rows
from cdna_emu.tools.trace.text import INDENT, EventText, instruction_text, line_label
from cdna_emu.tools.trace.values import POISON_BYTES, UNSET, Formatter
from cdna_emu.trace import Event
from cdna_emu.trace.choices import name_of
from cdna_emu.trace.elements import Element
from cdna_emu.trace.events import Typed

_CONTEXT = 5  # lines on either side
_ARROW = "=>"


class View:
    def __init__(self, session: Session, console: Console) -> None:
        self._session, self._console = session, console
        self._launch, self._recorder = session.launch, session.recorder
        self._program = self._launch.kernel.module.program
        self._formatter = Formatter(self._recorder.buffers.values())
        self._brief = Rows(console, self._formatter, INDENT, every_lane=False)
        self._full = Rows(console, self._formatter, 0, every_lane=True)
        self._text = EventText(self._brief, self._program.name, inputs=False)

    def say(self, text: str) -> None:
        self._write(self._full.prose(printable(text)))

    def _write(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._console.file.write(f"{line}\n")

    def _name(self, wave: Wave) -> str:
        return self._launch.geometry.describe(wave.group, wave.number)

    def event(self, event: Event) -> None:
        self._text.forget()
        self._write(self._text.lines(event))

    def next_instruction(self) -> None:
        wave = self._session.wave
        if self._session.has_ended(wave):
            self.say(f"{self._name(wave)} has ended, after {counted(self._session.steps, 'instruction')}")
        else:
            mask = int(wave.view(EXEC).view(np.uint64)[0])
            self._write(self._text.instruction(self._recorder.site(wave.site), _ARROW, mask))

    def place(self) -> None:
        wave = self._session.wave
        if not self._session.has_ended(wave):
            waiting = ", waiting at a barrier" * self._session.is_at_barrier(wave)
            self.say(f"{self._name(wave)}, before step {self._session.steps + 1}{waiting}")
        self.next_instruction()

    def hit(self, hit: Hit) -> None:
        point = hit.point
        self.say(f"hit {point.kind} {hit.number} {point.description}")
        if hit.event is None or hit.before is None or hit.after is None:
            return
        self._write(self._text.instruction(hit.event.site, hit.event.step, hit.event.exec))
        if point.memory:
            self._write(self._memory_rows(point.memory, [("was", hit.before), ("now", hit.after)], INDENT))
        elif point.register:
            site = self._recorder.listing.site_at[hit.event.site.address]
            for where in self._recorder.contents(point.register, site + 1, self._session.wave):
                part = slice(start := where.register.first - point.register.first, start + where.register.dwords)
                states = [("was", hit.before[part]), ("now", hit.after[part])]
                self._write(self._brief.registers(where, states, range(LANES)))

    # Registers and memory

    def register(self, register: Register, kind: Element | None, lanes: Sequence[int]) -> None:
        wave = self._session.wave
        if kind is None:
            pieces = self._recorder.contents(register, wave.site, wave)
        elif register.dwords % kind.unit or (kind.name == "descriptor" and register.file != "s"):
            file = "scalar " * (kind.name == "descriptor")
            raise Error(
                f"{kind.name} takes {file}registers {kind.unit} at a time, and {name_of(register)} does not fit"
            )
        else:
            pieces = [Typed(name_of(register), register, kind.name, self._recorder.target)]
        for where in pieces:
            bits = wave.view(where.register)
            self._write(self._full.registers(where, [("", bits[:, lanes] if bits.ndim > 1 else bits)], lanes))

    def all_registers(self) -> None:
        wave, rows = self._session.wave, Rows(self._console, self._formatter, 0, every_lane=False)
        for value in self._recorder.values(self._recorder.registers_with_values(wave), wave.site, wave):
            self._write(rows.registers(value.where, [("", value.bits)], range(LANES)))

    def memory(self, memory: Memory) -> None:
        self._write(self._memory_rows(memory, [("", memory.view(self._launch, self._session.wave))], 0))

    def _memory_cells(self, memory: Memory, data: Array) -> list[str]:
        kind = memory.kind
        if kind.name == "descriptor":
            return [self._formatter.cell(each, kind) for each in data.reshape(memory.length, -1)]
        texts = [self._formatter.number(value, kind) for value in kind.decode(data)[: memory.length]]
        # What nothing has written holds a pattern, which is looked for in whole dwords.
        raw, skew = data.tobytes(), memory.offset % 4
        starts = ((skew + index * kind.bits // 8) // 4 * 4 - skew for index in range(len(texts)))
        return [UNSET if raw[at : at + 4] == POISON_BYTES else text for at, text in zip(starts, texts, strict=True)]

    def _memory_rows(self, memory: Memory, states: Sequence[tuple[str, Array]], indent: int) -> Iterator[str]:
        """Rows that are the same in every state are left out, if there are several states."""
        rows, kind, name = self._full, memory.kind, printable(memory.buffer.name)
        cells = [self._memory_cells(memory, data) for _, data in states]
        width = max(len(cell) for row in cells for cell in row)
        label_width = len(f"{name}+{memory.offset + memory.size}")
        room = rows.width - indent - label_width - len(f" {kind.name} {states[0][0]} ")
        count = max(1 << max(room // (width + 1), 1).bit_length() - 1, 8 // gcd(kind.bits, 8))
        for start in range(0, memory.length, count):
            parts = [row[start : start + count] for row in cells]
            if len(parts) > 1 and parts[0] == parts[1]:
                continue
            label = f"{name}+{memory.offset + start * kind.bits // 8}".ljust(label_width)
            head = f"{rows.paint(label, NAME)} {rows.paint(kind.name, DIM)}"
            for (word, _), part in zip(states, parts, strict=True):
                yield f"{' ' * indent}{head} {word} {' '.join(cell.rjust(width) for cell in part)}"
                head = " " * len(f"{label} {kind.name}")

    def matrices(self, event: Event, only: Sequence[str]) -> None:
        from cdna_emu.tools.trace.matrices import print_matrices

        is_next = event.step > self._session.steps
        matrices = event.matrices()
        names = {name.lower(): name for name in matrices}
        if unknown := [name for name in only if name.lower() not in names]:
            raise Error(f"{unknown[0]} is no operand of this instruction, which has {', '.join(matrices)}")
        self._write(self._text.instruction(event.site, _ARROW if is_next else event.step, event.exec))
        self._console.line()
        chosen = [names[name.lower()] for name in only]
        print_matrices(event.site.instruction, event.site.target, matrices, self._console, chosen)

    # Lists

    def source(self, site: int) -> None:
        """The lines around a site, or in a binary its neighbours."""
        listing, wave = self._recorder.listing, self._session.wave
        marks = {
            each: "*" for point in self._session.points.values() if not point.is_watchpoint for each in point.sites
        }
        marks |= {} if self._session.has_ended(wave) else {wave.site: _ARROW}
        file, line = listing.source(site).outer_place
        if line:
            marked = {listing.source(each).outer_place: mark for each, mark in marks.items()}
            lines = list(enumerate(self._program.files[file], 1))[max(line - 1 - _CONTEXT, 0) : line + _CONTEXT]
            shown = [(marked.get((file, number), ""), str(number), text) for number, text in lines]
        else:
            near = [each for each in range(len(listing)) if abs(each - site) <= _CONTEXT]
            near = [each for each in near if listing.instructions[each].size]
            shown = [(marks.get(each, ""), hex(listing.addresses[each]), listing.source(each).text) for each in near]
        if file != self._program.name:
            self.say(f"in {PurePath(file).name}:")
        for mark, label, text in shown:
            row = self._clipped(f"{mark:>5} {label:>5}  {printable(text)}".rstrip())
            self._write([self._full.paint(row, BOLD) if mark == _ARROW else row])

    def _clipped(self, row: str) -> str:
        return row if len(row) <= self._full.width else row[: self._full.width - 3] + "..."

    def waves(self) -> None:
        session = self._session
        self._write([self._full.paint("  wave   step  line  next instruction", DIM)])
        for wave in session.neighbours():
            if session.has_ended(wave):
                state = f"{'':13}(has ended)"
            else:
                site, waiting = self._recorder.site(wave.site), "(at a barrier) " * session.is_at_barrier(wave)
                state = f"{Position.of(wave).steps + 1:5} {line_label(site):>5}  {waiting}{instruction_text(site)}"
            self._write(
                [self._clipped(f"{'*' if wave.number == session.wave.number else ' '} {wave.number:4}  {state}")]
            )

    def buffers(self) -> None:
        buffers = buffers_of(self._session)
        width = max(map(len, buffers))
        for name, buffer in buffers.items():
            size = counted(len(contents(buffer, self._launch, self._session.wave)), "byte")
            address = f" at {buffer.address:#x}" * bool(buffer.address)
            self.say(f"{name:{width}}  {size}{f' of {buffer.type}' * bool(buffer.type)}{address}")

    def commands(self, entries: Sequence[tuple[str, Sequence[str], str]]) -> None:
        """Each with its usage, aliases and summary."""
        for usage, aliases, summary in entries:
            self._write([self._full.paint(usage, BOLD) + "".join(f"  ({alias})" for alias in aliases)])
            self._write(self._brief.prose(summary))

    def points(self) -> None:
        for number, point in self._session.points.items():
            self.say(f"{point.kind} {number} {point.description}")
        if not self._session.points:
            self.say("there are no breakpoints or watchpoints")
