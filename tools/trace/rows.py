"""Registers and memory as rows of text that fit a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import NamedTuple

import numpy as np
from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style

from cdna_emu.engine.state import Array
from cdna_emu.isa.instruction import Register
from cdna_emu.tools.trace.values import Formatter
from cdna_emu.trace.choices import name_of
from cdna_emu.trace.elements import Element, element
from cdna_emu.trace.events import Typed

BOLD, DIM, NAME, NEW, ALERT = map(Style.parse, ("bold", "dim", "cyan", "green", "bold red"))
_NAME_WIDTH, _TYPE_WIDTH = 9, 4
_NARROWEST = 40
_ELLIPSIS = "..."


class State(NamedTuple):
    """What something held at one time: [lane, byte], or one row for scalar registers."""

    word: str
    data: Array


class Rows:
    def __init__(self, console: Console, formatter: Formatter, indent: int, every_lane: bool) -> None:
        """Irregular values get one line with the first lanes, unless `every_lane` asks for a table."""
        self.width, self.formatter = max(console.width, _NARROWEST), formatter
        self._indent, self._every_lane = " " * indent, every_lane
        self._colours = None if console.no_color or not console.color_system else ColorSystem.STANDARD

    def paint(self, text: str, style: Style) -> str:
        return style.render(text, color_system=self._colours)

    def prose(self, text: str, style: Style | None = None) -> list[str]:
        lines = self.wrapped(text, len(self._indent))
        return [self._indent + (self.paint(line, style) if style else line) for line in lines]

    def wrapped(self, text: str, margin: int, hanging: str = "  ") -> list[str]:
        room = max(self.width - margin, _NARROWEST // 2)
        return [text] if len(text) <= room else wrap(text, room, subsequent_indent=hanging, break_on_hyphens=False)

    def registers(self, where: Typed, states: Sequence[tuple[str, Array]], lanes: Sequence[int]) -> Iterator[str]:
        """Each state is a word and [dword], or [dword, lane] with a column for each of `lanes`.

        The state of a single register may be narrower than a dword.
        """
        kind, (file, first, dwords) = element(where.type, where.target), where.register
        rows = [State(word, np.ascontiguousarray(np.atleast_2d(bits.T)).view(np.uint8)) for word, bits in states]
        size = 4 * kind.unit
        if dwords == kind.unit or all(_repeats(data, size) for _, data in rows):
            yield from self.row(where.name, kind, [State(word, data[:, :size]) for word, data in rows], lanes)
            return
        for start in range(0, dwords, kind.unit):
            parts = [State(word, data[:, 4 * start :][:, :size]) for word, data in rows]
            yield from self.row(name_of(Register(file, first + start, kind.unit)), kind, parts, lanes)

    def row(self, name: str, kind: Element, states: Sequence[State], lanes: Sequence[int]) -> Iterator[str]:
        """One state, or those before and after."""
        label, type_name = name.ljust(_NAME_WIDTH), kind.name.ljust(_TYPE_WIDTH)
        margin = len(self._indent) + len(label) + len(type_name) + 3
        head = f"{self._indent}{self.paint(label, NAME)} {self.paint(type_name, DIM)}  "
        if len(states) == 2 and states[0].data.tobytes() == states[1].data.tobytes():
            states = [State("still", states[0].data)]
        for line in self._lines(kind, states, lanes, margin):
            yield head + line
            head = " " * margin

    def _lines(self, kind: Element, states: Sequence[State], lanes: Sequence[int], margin: int) -> Iterator[str]:
        room = self.width - margin
        texts = [self.formatter.summary(data, lanes[: len(data)] or [0], kind) for _, data in states]
        if len(states) == 2 and texts[0]:
            left = room - len(texts[0]) - len(" -> ")
            after = texts[1]
            if after is None and not self._every_lane and left > room * 2 // 3 and not _has_gaps(lanes):
                after = self._first_lanes(kind, [states[1].data], left)[0]
            if after and len(after) <= left:
                yield f"{self.paint(texts[0] + ' ->', DIM)} {self.paint(after, NEW)}"
                return
        irregular = [state for state, text in zip(states, texts, strict=True) if text is None]
        labels = lanes if irregular and _has_gaps(lanes) and not self._every_lane else ()
        word_width = max(len("lane") * bool(labels), *(len(state.word) for state in states))
        lists = iter(self._first_lanes(kind, [data for _, data in irregular], room - word_width - 1, labels))
        for state, text in zip(states, texts, strict=True):
            if text is None and self._every_lane:
                if state is irregular[-1]:
                    yield from self._table(kind, irregular, lanes, room)
                continue
            if labels and state is irregular[0]:
                yield self.paint(f"lane {next(lists)}", DIM)
            word = f"{state.word:{word_width}} " * bool(word_width)
            for line in self._folded(text or next(lists), margin + len(word)):
                yield self.paint(word, DIM) + self._styled(line, state)
                word = " " * len(word)

    def _folded(self, text: str, margin: int) -> list[str]:
        """Runs of lanes that need several lines get one each."""
        if margin + len(text) <= self.width:
            return [text]
        runs = text.replace(" | ", "\nlanes ").split("\n")
        return [line for run in runs for line in self.wrapped(run, margin)]

    def _styled(self, text: str, state: State) -> str:
        return self.paint(text, NEW) if state.word == "now" else self.paint(text, DIM) if state.word == "was" else text

    def _first_lanes(self, kind: Element, states: Sequence[Array], room: int, labels: Sequence[int] = ()) -> list[str]:
        """As many lanes as fit, in columns, under their `labels` if there are any."""
        lines = ["["] * (len(states) + bool(labels))
        count = len(states[0]) if states else 0
        for lane in range(count):
            cells = [*map(str, labels[lane : lane + 1]), *(self.formatter.cell(data[lane], kind) for data in states)]
            width = max(map(len, cells))
            if lane and len(lines[0]) + width + len(f" {_ELLIPSIS}]") > room:
                return [f"{line}{_ELLIPSIS}]" for line in lines]
            lines = [f"{line}{cell:>{width}} " for line, cell in zip(lines, cells, strict=True)]
        return [line[:-1] + "]" for line in lines]

    def _table(self, kind: Element, states: Sequence[State], lanes: Sequence[int], room: int) -> Iterator[str]:
        cells = [[self.formatter.cell(each, kind) for each in data] for _, data in states]
        width = max(2, *(len(cell) for row in cells for cell in row))
        word_width = max(len(state.word) for state in states)
        fitting = max((room - len("lane 00:") - word_width - 1) // (width + 1), 1)
        count = 1 << fitting.bit_length() - 1
        # A line has lanes that follow each other, so that its first one names them all.
        starts = [at for at, lane in enumerate(lanes) if not at or lane % count == 0 or lanes[at - 1] != lane - 1]
        for start, end in zip(starts, [*starts[1:], len(lanes)], strict=True):
            label = f"lane {lanes[start]:2}:"
            for state, row in zip(states, cells, strict=True):
                word = f" {state.word}" * (state.word != "")
                text = " ".join(cell.rjust(width) for cell in row[start:end])
                for line in self.wrapped(text, self.width - room + len(label + word) + 1, hanging=" "):
                    yield f"{self.paint(label + word, DIM)} {self._styled(line, state)}"
                    label, word = " " * len(label), " " * len(word)


def _has_gaps(lanes: Sequence[int]) -> bool:
    """Whether the place of a value in a list differs from its lane."""
    return bool(lanes) and lanes[-1] != len(lanes) - 1


def _repeats(data: Array, size: int) -> bool:
    return data[:, size:].tobytes() == data[:, :-size].tobytes()
