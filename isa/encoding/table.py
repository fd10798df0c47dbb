"""The name and number of each opcode. A row's words are left as text, since a kernel uses few of the rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from cdna_emu.isa.matrix.catalog import matrix_ops
from cdna_emu.isa.targets import TARGETS, Target

_ALIASES = {
    "v_mul_lo_u32": ("v_mul_lo_i32",),
    "v_accvgpr_read_b32": ("v_accvgpr_read",),
    "v_accvgpr_write_b32": ("v_accvgpr_write",),
}


class Row(NamedTuple):
    name: str
    family: str
    number: int
    words: str  # operands, settings and traits, as table.txt explains; empty for a matrix opcode
    aliases: tuple[str, ...]


def expand(pattern: str) -> Iterator[tuple[str, ...]]:
    """Each name of a pattern such as `s_{min,max}_{i32,u32}`, in pieces. Every second piece is a choice."""
    return product(*(piece.split(",") for piece in pattern.replace("}", "{").split("{")))


def _covers(span: str, target: Target) -> bool:
    """Whether a span such as `908-90a` or `950` has the target."""
    ends = [TARGETS[f"gfx{end}"].generation for end in span.split("-")]
    return ends[0] <= target.generation <= ends[-1]


def _read_line(line: str, header: str, target: Target) -> Iterator[Row]:
    members, _, common = header.partition("]")
    text, _, span = f"{line} {common}".partition("@")
    span, _, rest = span.partition(" ")
    if span and not _covers(span, target):
        return
    first, pattern, *words = (text + rest).split()
    template = " ".join(words)
    named = [
        (number, "".join(pieces), template.replace("$", pieces[-2]) if "$" in template else template)
        for number, pieces in enumerate(expand(pattern), int(first))
        if "-" not in pieces
    ]
    for member in members.split():
        place, prefix = member.split("=")
        family, _, shift = place.partition("+")
        for number, name, filled in named:
            yield Row(prefix + name, family, number + int(shift or 0), filled, _ALIASES.get(prefix + name, ()))


@cache
def rows(target: Target) -> Mapping[str, Row]:
    """The rows of table.txt and the matrix catalog, by the names that LLVM prints."""
    found: list[Row] = []
    header = ""
    for line in Path(__file__).with_name("table.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            header = line[1:]
        elif line[:1].isdigit():
            found += _read_line(line, header, target)
    found += (Row(op.name, "MAI", op.opcode, "", op.aliases) for op in matrix_ops(target).values())
    return {row.name: row for row in found}
