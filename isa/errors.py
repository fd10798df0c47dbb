"""The exceptions that cdna-emu raises."""

from __future__ import annotations

from collections.abc import Iterable


class Error(Exception):
    """The base of everything that cdna-emu raises."""


class AssemblyError(Error):
    """Source text that cannot be assembled. `line` and `column` count from 1; 0 means unknown."""

    def __init__(
        self, message: str, file: str = "", line: int = 0, column: int = 0, source: str = "", notes: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.source = source
        self.notes = list(notes)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        rows = [f"{place}: {self.message}" if place else self.message]
        if self.source:
            rows.append(f"{self.line:5} | {self.source.expandtabs(4)}")
            if self.column:
                rows.append(f"      | {' ' * len(self.source[: self.column - 1].expandtabs(4))}^")
        return "\n".join(rows + [f"note: {note}" for note in self.notes])


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A clause to append to a message, or nothing if no choice is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(choices), n=1)
    return f"; did you mean {close[0]}?" if close else ""
