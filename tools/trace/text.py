"""Events as text."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
from rich.console import Console

from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.geometry import Geometry, Triple
from cdna_emu.isa.effects import EXEC, SCC
from cdna_emu.isa.encoding.printer import format_instruction
from cdna_emu.isa.program import SourceLine
from cdna_emu.tools.printable import printable
from cdna_emu.tools.trace.patterns import brief_mask, formula, lane_ranges
from cdna_emu.tools.trace.rows import ALERT, BOLD, DIM, Rows, State
from cdna_emu.tools.trace.values import Formatter
from cdna_emu.trace import Trace
from cdna_emu.trace.elements import Element, element
from cdna_emu.trace.events import Access, Event, Site, Typed, Value, Write, lanes_of

INDENT = 6
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
HEADER = " step  line  exec   instruction"
_LONGEST_MACRO_TEXT = 56


def describe_wave(geometry: Geometry, workgroup: Triple, wave: int) -> str:
    return geometry.describe(geometry.number_of(workgroup), wave)


def line_label(site: Site) -> str:
    return str(site.source.outer_place[1] or hex(site.address))


def instruction_text(site: Site) -> str:
    """As it is written, unless a macro has filled it with long expressions."""
    text = " ".join(site.source.text.split())
    if site.source.callers and len(text) > _LONGEST_MACRO_TEXT and site.instruction.size:
        return min(text, format_instruction(site.instruction, site.target), key=len)
    return printable(text)


def line_note(source: SourceLine, main_file: str) -> str:
    """Where an instruction is written, if `line_label` does not say it."""
    if source.callers or source.file != main_file:
        return printable(f"{PurePath(source.file).name}:{source.line}")
    return ""


class EventText:
    def __init__(self, rows: Rows, main_file: str, inputs: bool) -> None:
        """Without `inputs`, only a descriptor is shown of what an instruction reads, and only when it is new."""
        self._rows, self._main_file, self._inputs = rows, main_file, inputs
        self._texts: dict[tuple[int, int], list[str]] = {}
        self._types: dict[tuple[str, int], Element] = {}  # in which each register was last written
        self.forget()

    def forget(self) -> None:
        """Shows again what is shown only when it is new."""
        self._descriptors: dict[str, bytes] = {}
        self._known_exec: int | None = None

    def lines(self, event: Event) -> Iterator[str]:
        yield from self.instruction(event.site, event.step, event.exec)
        if event.exec != self._known_exec and "/" in brief_mask(event.exec):
            mask = np.array([event.exec], np.uint64).view(np.uint32)
            yield from self._rows.registers(Typed("exec", EXEC, "mask", event.site.target), [("is", mask)], ())
        self._known_exec = event.exec
        yield from self.effects(event)

    def effects(self, event: Event) -> Iterator[str]:
        for value in event.reads:
            if self._inputs or self._is_new_descriptor(value):
                yield from self._value(
                    value, "read" * self._inputs, event, event.lanes if event.is_matrix else event.exec
                )
        for access in event.accesses:
            yield from self._access(access, event)
        if event.site.instruction.family in ("MUBUF", "MTBUF", "DS"):
            yield from self._lanes_out_of_range(event)
        for write in event.writes:
            is_idle_flag = write.where.register == SCC and len(event.writes) > 1 and write.before[0] == write.after[0]
            if not is_idle_flag:
                yield from self._write(write, event)
            if write.where.register == EXEC:
                self._known_exec = int.from_bytes(write.after.tobytes(), "little")
        if event.taken is not None:
            yield from self._rows.prose("taken" if event.taken else "not taken")
        if event.fault:
            yield from self._rows.prose(f"fault: {printable(event.fault)}", ALERT)
        for value in event.watched:
            yield from self._value(value, "is", event, event.lanes)

    def instruction(self, site: Site, step: int | str, mask: int) -> Iterator[str]:
        head = f"{step:>5} {line_label(site):>5}  {brief_mask(mask):5}  "
        key = site.address, len(head)
        if key not in self._texts:
            self._texts[key] = self._fitted(site, len(head))
        for line in self._texts[key]:
            yield head + line
            head = " " * len(head)

    def _fitted(self, site: Site, margin: int) -> list[str]:
        rows, note = self._rows, line_note(site.source, self._main_file)
        lines = rows.wrapped(instruction_text(site), margin)
        fits = note and margin + len(lines[-1]) + len(f"  ; {note}") <= rows.width
        painted = [rows.paint(line, BOLD) for line in lines]
        return [*painted[:-1], painted[-1] + (rows.paint(f"  ; {note}", DIM) if fits else "")]

    def _is_new_descriptor(self, value: Value) -> bool:
        if value.type != "descriptor" or self._descriptors.get(value.name) == value.bits.tobytes():
            return False
        self._descriptors[value.name] = value.bits.tobytes()
        return True

    def _value(self, value: Value, word: str, event: Event, mask: int) -> Iterator[str]:
        if value.bits.ndim == 1:
            yield from self._rows.registers(value.where, [(word, value.bits)], ())
        elif mask & event.lanes:
            lanes = lanes_of(mask & event.lanes)
            columns = np.searchsorted(lanes_of(event.lanes), lanes)
            yield from self._rows.registers(value.where, [(word, value.bits[:, columns])], lanes.tolist())

    def _write(self, write: Write, event: Event) -> Iterator[str]:
        before, after, lanes = write.before, write.after, lanes_of(event.lanes)
        if before.ndim > 1 and event.lanes & ~event.exec and not event.is_matrix:
            shown = np.isin(lanes, lanes_of(event.exec)) | (before != after).any(axis=0)
            before, after, lanes = before[:, shown], after[:, shown], lanes[shown]
        size = event.accesses[0].size if event.accesses else 4
        if size < 4 and size * 8 >= element(write.type, write.where.target).bits and not (after >> 8 * size).any():
            after = after.astype(f"u{size}")  # the zeros above a byte or a short are not elements
        file, first, dwords = write.where.register
        keys = [(file, first + dword) for dword in range(dwords)]
        earlier = [*map(self._types.get, keys)]
        self._types.update(dict.fromkeys(keys, element(write.type, write.where.target)))
        if len(lanes):
            shown_lanes = lanes.tolist() if before.ndim > 1 else ()
            yield from self._rows.registers(write.where, [("was", before), ("now", after)], shown_lanes, earlier)

    def _access(self, access: Access, event: Event) -> Iterator[str]:
        rows, lanes, addresses = self._rows, access.lanes.tolist(), access.addresses.tolist()
        is_one_buffer = min(addresses) >> REGION_SHIFT == max(addresses) >> REGION_SHIFT
        offsets = [address - access.base for address in addresses] if is_one_buffer else addresses
        pattern = formula(lanes, offsets, str if is_one_buffer else hex)
        name = printable(access.buffer) if is_one_buffer else "several buffers"
        place = name if pattern in (None, "0") else f"{name} + {pattern}" if is_one_buffer else pattern
        size = f"{access.size} byte{'s' * (access.size > 1)}"
        yield from rows.prose(f"{_VERBS[access.kind]} {size} {'at' if pattern else 'in'} {place}")
        if pattern is None:
            data = np.array(offsets, np.uint64)[:, None].view(np.uint8)
            label, type_name = ("  at byte", "i64") if is_one_buffer else ("  at", "ptr")
            yield from rows.rows({label: [State("", data, element(type_name, event.site.target))]}, lanes)
        if access.before is None or access.after is None:
            return
        kind = element(access.type, event.site.target)
        if access.size * 8 % kind.bits or kind.name == "descriptor":
            kind = element(f"b{8 * min(access.size, 4)}", event.site.target)
        step, states = 4 * kind.unit, (("was", access.before), ("now", access.after))
        parts = {
            f"  +{start}": [State(word, data[:, start : start + step], kind) for word, data in states]
            for start in range(0, access.size, step)
        }
        yield from rows.rows(parts, lanes)

    def _lanes_out_of_range(self, event: Event) -> Iterator[str]:
        if event.fault or not any(word in event.mnemonic for word in ("_load", "_store", "_read", "_write", "_atomic")):
            return
        space = "lds" if event.site.instruction.family == "DS" else "global"
        reached = {lane for access in event.accesses if access.space == space for lane in access.lanes.tolist()}
        if missed := sorted(set(lanes_of(event.exec & event.lanes).tolist()) - reached):
            yield from self._rows.prose(f"out of range: lane{'s' * (len(missed) > 1)} {lane_ranges(missed)}")


def print_trace(trace: Trace, console: Console, inputs: bool, every_lane: bool, matrices: bool) -> None:
    launch = trace.launch
    rows = Rows(console, Formatter(trace.recorder.buffers.values()), INDENT, every_lane)
    text, wave = EventText(rows, launch.kernel.module.program.name, inputs), None
    for event in trace:
        if wave != (event.workgroup, event.wave):
            gap, wave = "\n" * bool(wave), (event.workgroup, event.wave)
            text.forget()
            title = rows.paint(describe_wave(launch.geometry, *wave), BOLD)
            console.file.write(f"{gap}{title}\n{rows.paint(HEADER, DIM)}\n")
        console.file.write("\n".join([*text.lines(event), ""]))
        if matrices and event.is_matrix:
            from cdna_emu.tools.trace.matrices import print_matrices

            console.line()
            print_matrices(event.site.instruction, event.site.target, event.matrices(), console)
            console.line()
    console.file.write("\n" if wave else "no instruction was traced\n\n")
