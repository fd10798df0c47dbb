"""Registers and memory as rows of text that fit a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    kind: Element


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

    def registers(
        self,
        where: Typed,
        states: Sequence[tuple[str, Array]],
        lanes: Sequence[int],
        earlier: Sequence[Element | None] = (),
    ) -> Iterator[str]:
        """Each state is a word and [dword], or [dword, lane] with a column for each of `lanes`.

        A single register's state may be narrower than a dword. `earlier` has each dword's type in the first state.
        """
        kind, (file, first, dwords) = element(where.type, where.target), where.register
        held = [(word, np.ascontiguousarray(np.atleast_2d(bits.T)).view(np.uint8)) for word, bits in states]
        size, rows = 4 * kind.unit, {}
        is_one_row = dwords == kind.unit or all(_repeats(data, size) for _, data in held)
        for start in range(0, 1 if is_one_row else dwords, kind.unit):
            parts = [State(word, data[:, 4 * start :][:, :size], kind) for word, data in held]
            if earlier and (was := earlier[start]) and was.unit == kind.unit == 1:
                parts[0] = parts[0]._replace(kind=was)
            rows[where.name if is_one_row else name_of(Register(file, first + start, kind.unit))] = parts
        return self.rows(rows, lanes)

    def rows(self, rows: Mapping[str, Sequence[State]], lanes: Sequence[int]) -> Iterator[str]:
        """Each has a name, and one state or those before and after. The lanes of all rows line up."""
        parts = {name: self._summarised(states, lanes) for name, states in rows.items()}
        irregular = [state for states in parts.values() for state, text in states if text is None]
        widths = self._widths(irregular, lanes) if irregular and not self._every_lane else []
        for name, states in parts.items():
            label, type_name = name.ljust(_NAME_WIDTH), rows[name][-1].kind.name.ljust(_TYPE_WIDTH)
            margin = len(self._indent) + len(label) + len(type_name) + 3
            head = f"{self._indent}{self.paint(label, NAME)} {self.paint(type_name, DIM)}  "
            for line in self._lines(states, lanes, widths, margin):
                yield head + line
                head = " " * margin

    def _summarised(self, states: Sequence[State], lanes: Sequence[int]) -> list[tuple[State, str | None]]:
        if len(states) == 2 and states[0].data.tobytes() == states[1].data.tobytes():
            states = [states[1]._replace(word="still")]
        return [(each, self.formatter.summary(each.data, lanes or [0], each.kind)) for each in states]

    def _lines(
        self, states: Sequence[tuple[State, str | None]], lanes: Sequence[int], widths: Sequence[int], margin: int
    ) -> Iterator[str]:
        room, (_, before), (last, after) = self.width - margin, states[0], states[-1]
        if len(states) == 2 and before:
            left = room - len(before) - len(" -> ")
            if after is None and widths and left > room * 2 // 3 and not _has_gaps(lanes):
                after = _listed(self._cells(last), widths, left, len(lanes))
            if after and len(after) <= left:
                yield f"{self.paint(before + ' ->', DIM)} {self.paint(after, NEW)}"
                return
        irregular = [state for state, text in states if text is None]
        has_labels = bool(irregular and widths) and _has_gaps(lanes)
        word_width = max(len("lane") * has_labels, *(len(state.word) for state, _ in states))
        for state, text in states:
            if text is None and self._every_lane:
                if state is irregular[-1]:
                    yield from self._table(irregular, lanes, room)
                continue
            word = f"{state.word:{word_width}} " * bool(word_width)
            if has_labels and state is irregular[0]:
                labels = _listed(map(str, lanes), widths, room - len(word), len(lanes))
                yield self.paint("lane".ljust(len(word)) + labels, DIM)
            text = text or _listed(self._cells(state), widths, room - len(word), len(lanes))
            for line in self._folded(text, margin + len(word)):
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

    def _cells(self, state: State) -> Iterator[str]:
        return (self.formatter.cell(each, state.kind) for each in state.data)

    def _widths(self, states: Sequence[State], lanes: Sequence[int]) -> list[int]:
        """Of the columns of as many lanes as could fit."""
        labels = [map(str, lanes)] * _has_gaps(lanes)
        widths, room = [], self.width - len(self._indent) - _NAME_WIDTH - _TYPE_WIDTH
        for cells in zip(*labels, *map(self._cells, states), strict=True):
            widths.append(max(map(len, cells)))
            room -= widths[-1] + 1
            if room < 0:
                break
        return widths

    def _table(self, states: Sequence[State], lanes: Sequence[int], room: int) -> Iterator[str]:
        """A line is named by its first lane, or if lanes are left out, stands under the numbers of all its own."""
        cells = [list(self._cells(state)) for state in states]
        width, word_width = max(2, *(len(cell) for row in cells for cell in row)), len(states[0].word)
        is_scattered = lanes[-1] - lanes[0] >= len(lanes)
        margin = len("lane") if is_scattered else len("lane 00:") + word_width + bool(word_width)
        count = 1 << max((room - margin) // (width + 1), 1).bit_length() - 1
        width = min(width, room - margin - 1)
        for start in range(0, len(lanes), count):
            label = "" if is_scattered else f"lane {lanes[start]:2}: "
            if is_scattered:
                yield self.paint("lane" + "".join(f" {lane:{width}}" for lane in lanes[start : start + count]), DIM)
            for state, row in zip(states, cells, strict=True):
                head = (label + state.word).rstrip().ljust(margin)
                text = " ".join(cell.rjust(width) for cell in row[start : start + count])
                for line in self.wrapped(text, self.width - room + margin + 1, hanging=" "):
                    yield f"{self.paint(head, DIM)} {self._styled(line, state)}"
                    label, head = " " * len(label), " " * margin


def _listed(cells: Iterable[str], widths: Sequence[int], room: int, count: int) -> str:
    """As many of `count` cells as fit."""
    if len(widths) == count and sum(widths) + count + 1 <= room:
        return f"[{' '.join(map(str.rjust, cells, widths))}]"
    line = "["
    for width, cell in zip(widths, cells, strict=False):
        if line != "[" and len(line) + width + len(f" {_ELLIPSIS}]") > room:
            break
        line += f"{cell:>{width}} "
    return f"{line}{_ELLIPSIS}]"


def _has_gaps(lanes: Sequence[int]) -> bool:
    """Whether the place of a value in a list differs from its lane."""
    return bool(lanes) and lanes[-1] != len(lanes) - 1


def _repeats(data: Array, size: int) -> bool:
    return data[:, size:].tobytes() == data[:, :-size].tobytes()
