"""Text for a terminal."""

from __future__ import annotations


def printable(text: str) -> str:
    """Line breaks stay, tabs become spaces, and whatever a terminal would obey is spelled out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text.expandtabs(4))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
