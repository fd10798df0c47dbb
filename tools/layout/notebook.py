"""Layouts in Jupyter and at the Python prompt."""

from __future__ import annotations

import io

from cdna_emu.isa.targets import Target
from cdna_emu.tools.layout.answers import overview
from cdna_emu.tools.layout.subject import Modifiers, Subject, find_subject

_FRAME_HEIGHT = 820


class LayoutDisplay:
    """The interactive page in a notebook, and the tables of `cdna-emu layout` elsewhere."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def __repr__(self) -> str:
        from rich.console import Console

        from cdna_emu.tools.layout.terminal import print_sections

        text = io.StringIO()
        console = Console(file=text, width=120, color_system=None, force_jupyter=False)
        print_sections(overview(self._subject, self._subject.distinct_operands()).sections, console)
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        from cdna_emu.tools.layout.page import layout_page
        from cdna_emu.tools.pages import notebook_frame

        return notebook_frame(layout_page(self._subject, others=False), _FRAME_HEIGHT)


def show(
    mnemonic: str,
    target: str | Target | None = None,
    *,
    cbsz: int = 0,
    abid: int = 0,
    blgp: int = 0,
    scale_a_byte: int = 0,
    scale_b_byte: int = 0,
) -> LayoutDisplay:
    """The layouts of a matrix instruction or a transposing LDS read. With no target, one that has it is used."""
    return LayoutDisplay(find_subject(mnemonic, target, Modifiers(cbsz, abid, blgp, scale_a_byte, scale_b_byte)))
