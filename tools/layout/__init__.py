"""Views of matrix layouts."""

from cdna_emu.tools.layout.notebook import show

__all__ = ["show"]
