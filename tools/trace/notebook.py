"""One event as the output of a notebook cell."""

from __future__ import annotations

import io
from html import escape

from rich.console import Console

from cdna_emu.tools.trace.matrices import print_matrices
from cdna_emu.tools.trace.rows import Rows
from cdna_emu.tools.trace.text import HEADER, INDENT, EventText
from cdna_emu.tools.trace.values import Formatter
from cdna_emu.trace.events import Event

_WIDTH = 132


def event_html(event: Event) -> str:
    text = io.StringIO()
    console = Console(file=text, width=_WIDTH, color_system=None, force_jupyter=False)
    main_file = event.site.source.outer_place[0]
    lines = EventText(Rows(console, Formatter(), INDENT, every_lane=False), main_file, inputs=False).lines(event)
    print(HEADER, *lines, sep="\n", file=text)
    if event.has_matrices:
        console.line()
        print_matrices(event.site.instruction, event.site.target, event.matrices(), console)
    return f'<pre style="white-space:pre;overflow-x:auto">{escape(text.getvalue())}</pre>'
