"""Sections as coloured text that fits a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import wrap

from rich.box import ASCII, SQUARE, Box
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from cdna_emu.tools.layout.document import LANES_PER_COLOUR, Section, Table

_Line = list[Segment]
_BOLD, _DIM = Style(bold=True), Style(dim=True)
_COLOURS = [Style(color=name) for name in ("cyan", "yellow", "green", "magenta")]
_PROSE_WIDTH = 100
_INDENT = "  "


def print_sections(sections: Sequence[Section], console: Console) -> None:
    # Cells are padded here because rich's own tables take a second to measure a few thousand of them.
    box = ASCII if console.options.ascii_only else SQUARE
    lines = [line for section in sections for line in (*_section(section, console.width, box), [])]
    console.print(Segments(part for line in lines[:-1] for part in (*line, Segment.line())), crop=False, end="")


def _section(section: Section, width: int, box: Box) -> Iterator[_Line]:
    prose = max(20, min(width, _PROSE_WIDTH))
    yield from ([Segment(line, _BOLD)] for line in wrap(section.title, prose, subsequent_indent=_INDENT))
    for note in section.notes:
        yield from ([Segment(line)] for line in wrap(note, prose, break_on_hyphens=False))
    if section.facts:
        yield []
        margin = max(len(label) for label, _ in section.facts) + 2 * len(_INDENT)
        for label, text in section.facts:
            for name, line in zip_longest([label], wrap(text, max(20, width - margin)), fillvalue=""):
                yield [Segment(f"{_INDENT}{name}".ljust(margin), _BOLD), Segment(line)]
    if section.table:
        for columns in _bands(section.table, width):
            yield []
            yield from _band(section.table, columns, box)
    if section.code:
        yield []
        yield from _listings(section.code, width)


def _listings(listings: Sequence[Sequence[str]], width: int) -> Iterator[_Line]:
    widths = [max(map(len, listing)) + 4 for listing in listings]
    if sum(widths) <= width:
        rows = zip_longest(*listings, fillvalue="")
        lines = ["".join(map(str.ljust, row, widths)) for row in rows]
    else:
        lines = [line for listing in listings for line in ("", *listing)][1:]
    yield from ([Segment((_INDENT + line).rstrip(), _DIM if line.startswith("#") else None)] for line in lines)


def _gap(table: Table, column: int, bar: str = "|") -> str:
    """What stands before a column. Among numbers, a bar tells the labels from the lanes."""
    if not table.numeric or column < table.keys:
        return _INDENT
    if column == table.keys:
        return f" {bar} "
    return "   " if table.group > 1 and (column - table.keys) % table.group == 0 else " "


def _bands(table: Table, width: int) -> list[list[int]]:
    """The columns of each part of a table that is too wide. Halving keeps blocks and registers whole."""
    spaces = [len(_gap(table, column)) + size for column, size in enumerate(table.widths())]
    keys, values = list(range(table.keys)), list(range(table.keys, len(spaces)))
    count = len(values)
    while True:
        bands = [keys + values[start : start + count] for start in range(0, len(values), count)]
        if count == 1 or all(sum(spaces[column] for column in band) <= width for band in bands):
            return bands
        count = (count + 1) // 2


def _band(table: Table, columns: list[int], box: Box) -> Iterator[_Line]:
    widths = list(map(table.widths().__getitem__, columns))
    gaps = [_gap(table, place, box.mid_vertical) for place in range(len(columns))]
    for number, row in enumerate(table.rows):
        if number == table.head:
            blank = "".join(gap + " " * width for gap, width in zip(gaps, widths, strict=True)).removeprefix(_INDENT)
            rule = blank.replace(" ", box.row_horizontal).replace(box.mid_vertical, box.row_cross)
            yield [Segment(_INDENT + rule, _DIM)]
        line = []
        for gap, width, (text, lane) in zip(gaps, widths, map(row.__getitem__, columns), strict=True):
            style = _COLOURS[lane // LANES_PER_COLOUR] if lane is not None else _BOLD if number < table.head else None
            padded = text.rjust(width) if table.numeric else text.ljust(width)
            line += [Segment(gap, _DIM if gap.strip() else None), Segment(padded, style)]
        yield _trimmed(line)


def _trimmed(line: _Line) -> _Line:
    while line and not line[-1].text.strip():
        line.pop()
    return [*line[:-1], *(Segment(last.text.rstrip(), last.style) for last in line[-1:])]
