"""The tables of an answer as one picture."""

from __future__ import annotations

from html import escape
from itertools import accumulate
from typing import NamedTuple

from cdna_emu.tools.layout.answers import Answer
from cdna_emu.tools.layout.document import LANES_PER_COLOUR, Section, Table, cells

_CHARACTER, _TITLE_CHARACTER, _PADDING, _ROW, _TITLE, _GAP = 7, 8, 8, 19, 26, 20
_STYLE = (
    "text{font:11px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1c2330;text-anchor:middle}"
    ".label{fill:#566074}.left{text-anchor:start}.title{font-size:13px;font-weight:bold;text-anchor:start}"
    ".g0{fill:#cfe5fa}.g1{fill:#fde3b4}.g2{fill:#c9ecd5}.g3{fill:#ecd5f3}"
)


class _Panel(NamedTuple):
    markup: str
    width: int
    height: int
    grid_width: int  # the title may be wider


def as_svg(answer: Answer) -> str:
    """Where their sizes allow it, A stands left of D and B above it, as in a product worked by hand."""
    first, *others = answer.sections
    tables = {section.operand: section.table for section in answer.sections if section.table}
    if any(table.numeric for table in tables.values()):
        first = first._replace(title=f"{first.title}: the lane of each element")
    panels = [(section.operand, _panel(section)) for section in (first, *others)]
    placed, top = [], _GAP
    if {"A", "B", "D"} <= tables.keys() and _aligned(tables["A"], tables["B"], tables["D"]):
        (_, heading), named = panels[0], dict(panels)
        a, b, d = named["A"], named["B"], named["D"]
        right = _GAP + a.width + _GAP + max(b.grid_width, d.grid_width)
        middle = top + heading.height + b.height + _GAP
        bottom = middle + max(a.height, d.height)
        placed = [(_GAP, top, heading), (right - b.grid_width, top + heading.height, b)]
        placed += [(_GAP, bottom - a.height, a), (right - d.grid_width, bottom - d.height, d)]
        panels, top = [entry for entry in panels[1:] if entry[0] not in ("A", "B", "D")], bottom + _GAP
    for _, panel in panels:
        placed.append((_GAP, top, panel))
        top += panel.height + _GAP
    width = max(x + panel.width for x, _, panel in placed) + _GAP
    groups = "\n".join(f'<g transform="translate({x} {y})">{panel.markup}</g>' for x, y, panel in placed)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}">\n'
        f"<title>{escape(first.title)}</title><style>{_STYLE}</style>\n"
        f'<rect width="{width}" height="{top}" fill="#fff"/>\n{groups}\n</svg>\n'
    )


def _aligned(a: Table, b: Table, d: Table) -> bool:
    same_rows = len(a.rows) - a.head == len(d.rows) - d.head
    return d.numeric and same_rows and len(b.rows[0]) - b.keys == len(d.rows[0]) - d.keys == d.group


def _panel(section: Section) -> _Panel:
    """A section's title over its table, or over its text if it has no table."""
    texts = [cells(*fact) for fact in section.facts] + [cells("", line) for code in section.code for line in code]
    table = section.table or Table(texts, head=0)
    widths = [width * _CHARACTER + _PADDING for width in table.widths()]
    edges = [0, *accumulate(widths)]
    parts = [f'<text class="title" y="13">{escape(section.title)}</text>']
    for number, row in enumerate(table.rows):
        y = _TITLE + number * _ROW
        for x, width, (text, lane) in zip(edges, widths, row, strict=False):
            if lane is not None:
                size = f'width="{width - 1}" height="{_ROW - 1}"'
                parts.append(f'<rect class="g{lane // LANES_PER_COLOUR}" x="{x}" y="{y}" {size}/>')
            if text:
                classes = " ".join(["label"] * (lane is None) + ["left"] * (not table.numeric))
                anchor = x + (width if table.numeric else _PADDING) // 2
                style = f' class="{classes}"' if classes else ""
                parts.append(f'<text{style} x="{anchor}" y="{y + 13}">{escape(text)}</text>')
    width = max(edges[-1], len(section.title) * _TITLE_CHARACTER)
    return _Panel("".join(parts), width, _TITLE + len(table.rows) * _ROW, edges[-1])
