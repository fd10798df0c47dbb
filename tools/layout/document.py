"""What an answer consists of, whatever the format that it is written in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

LANES_PER_COLOUR = 16


class Cell(NamedTuple):
    text: str
    lane: int | None = None  # gives the colour


class Table(NamedTuple):
    rows: list[list[Cell]]
    head: int = 1  # leading rows that label the columns
    keys: int = 1  # leading columns that label the rows
    group: int = 0  # columns that belong together, if any do
    numeric: bool = False

    def widths(self) -> list[int]:
        """In characters. The columns of a grid of numbers are equally wide."""
        widths = [max(len(cell.text) for cell in column) for column in zip(*self.rows, strict=True)]
        keys, values = widths[: self.keys], widths[self.keys :]
        return keys + [max(2, *values)] * len(values) if self.numeric else widths

    def transposed(self) -> Table:
        return Table([list(row) for row in zip(*self.rows, strict=True)], self.keys, self.head, numeric=self.numeric)

    def flattened(self) -> list[list[str]]:
        """The texts under a single row of labels."""
        rows = [[cell.text for cell in row] for row in self.rows]
        head, body = rows[: self.head], rows[self.head :]
        # In a grid of numbers, the last key column names each row of labels.
        names = [f"{row[self.keys - 1]} " if self.numeric else "" for row in head]
        labels = [
            ", ".join(name + text for name, text in zip(names, column, strict=True) if text)
            for column in zip(*head, strict=True)
        ]
        return [head[-1][: self.keys] + labels[self.keys :], *body]


class Section(NamedTuple):
    title: str = ""
    notes: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    table: Table | None = None
    code: Sequence[Sequence[str]] = ()  # listings that may stand side by side
    operand: str = ""


def cells(*texts: object) -> list[Cell]:
    return [Cell(str(text)) for text in texts]
