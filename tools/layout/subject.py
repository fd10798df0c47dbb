"""An instruction with its modifiers, as the matrices that every view shows."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix import catalog
from cdna_emu.isa.matrix.catalog import MatrixOp, TransposeRead
from cdna_emu.isa.matrix.layout import (
    LANE,
    LOW_BIT,
    REGISTER,
    TRANSPOSE_LANES,
    WIDTH,
    Layout,
    check_modifiers,
    layout,
    operands,
    transpose_layout,
)
from cdna_emu.isa.targets import GFX950, LANES, Target

Position = tuple[int, int, int]  # block, row, column
SCALE_BYTES = range(4)
_AXES = {"A": "ik", "index": "ik", "scale_A": "ik", "B": "kj", "scale_B": "kj", "C": "ij", "D": "ij"}


class Modifiers(NamedTuple):
    cbsz: int = 0
    abid: int = 0
    blgp: int = 0
    scale_a_byte: int = 0
    scale_b_byte: int = 0


class Operand(NamedTuple):
    name: str
    contents: str  # what one item is
    axes: tuple[str, str]
    spans: tuple[int, int]  # how many indices share a row, and a column: a scale covers 32 k
    places: Layout
    registers: int
    in_memory: bool = False

    @property
    def blocks(self) -> int:
        return len(self.places)

    @property
    def width(self) -> int:
        return int(self.places[0, 0, 0, WIDTH])

    @property
    def lanes(self) -> Layout:
        return self.places[..., LANE]

    @property
    def items(self) -> Layout:
        """Each element's number among the equal fields of its lane's registers."""
        return (self.places[..., REGISTER] * 32 + self.places[..., LOW_BIT]) // self.width

    @property
    def extents(self) -> tuple[int, int]:
        return self.places.shape[1] * self.spans[0], self.places.shape[2] * self.spans[1]

    def label(self, axis: int, first: int, last: int | None = None) -> str:
        """The indices that some rows (axis 0) or columns (axis 1) stand for."""
        span = self.spans[axis]
        return interval(first * span, (first if last is None else last) * span + span - 1)

    def element(self, blocks: Iterable[int], row: int, column: int) -> str:
        block = f"[{ranges(blocks, ',')}]" if self.blocks > 1 else ""
        return f"{self.name}{block}[{self.label(0, row)},{self.label(1, column)}]"

    def field(self, first: int, last: int | None = None) -> tuple[str, str]:
        """The registers that hold some items, and their bits unless they fill those registers."""
        last = first if last is None else last
        if self.in_memory:
            return f"[{interval(first, last)}]", ""
        register, low = divmod(first * self.width, 32)
        high = low + (last - first + 1) * self.width - 1
        whole = low == 0 and high % 32 == 31
        return register_range("v", register, high // 32 + 1), "" if whole else f"{high}:{low}"

    def location(self, lane: int, item: int) -> str:
        registers, bits = self.field(item)
        if self.in_memory:
            return f"addr{{{lane}}}{registers}"
        return f"{registers}{{{lane}}}" + (f".[{bits}]" if bits else "")


class Subject(NamedTuple):
    instruction: MatrixOp | TransposeRead
    modifiers: Modifiers = Modifiers()

    @property
    def target(self) -> Target:
        return self.instruction.target if isinstance(self.instruction, MatrixOp) else GFX950

    @property
    def operand_names(self) -> tuple[str, ...]:
        return operands(self.instruction) if isinstance(self.instruction, MatrixOp) else ("source", "result")

    def distinct_operands(self) -> list[Operand]:
        """All but C, which lies as D does."""
        return [self.operand(name) for name in self.operand_names if name != "C"]

    def operand(self, name: str) -> Operand:
        known = {known.lower(): known for known in self.operand_names}
        if name.lower() not in known:
            raise Error(f"{self.instruction.name} has no operand {name}; its operands are {', '.join(known.values())}")
        if isinstance(self.instruction, MatrixOp):
            return _matrix_operand(self.instruction, known[name.lower()], self.modifiers)
        return _tile_operand(self.instruction, known[name.lower()])

    def unmoved(self) -> Subject:
        """The same without broadcasts and lane patterns, so that each element is read from a place of its own."""
        op, modifiers = self
        if isinstance(op, MatrixOp) and op.cbsz_abid == "broadcast":
            modifiers = modifiers._replace(cbsz=0, abid=0)
        if isinstance(op, MatrixOp) and op.blgp == "lanes":
            modifiers = modifiers._replace(blgp=0)
        return Subject(op, modifiers)


def find_subject(mnemonic: str, target: str | Target | None, modifiers: Modifiers) -> Subject:
    name = mnemonic.strip().lower()
    if not name.startswith("ds_"):  # only decides which names a misspelling is compared with
        return modified(catalog.find_matrix_op(name, target), modifiers)
    read = catalog.find_transpose_read(name, target)
    if any(modifiers):
        raise Error(f"{name} takes no matrix modifiers")
    return Subject(read)


def modified(op: MatrixOp, modifiers: Modifiers) -> Subject:
    cbsz, abid, blgp, *scale_bytes = modifiers
    check_modifiers(op, cbsz, abid, blgp)
    if any(scale_bytes) and not op.scaled:
        raise Error(f"{op.name} has no scales")
    if not set(scale_bytes) <= set(SCALE_BYTES):
        raise Error("a scale is byte 0, 1, 2 or 3 of its register")
    return Subject(op.with_formats(cbsz, blgp), modifiers)


def _matrix_operand(op: MatrixOp, name: str, modifiers: Modifiers) -> Operand:
    places = layout(op, name, modifiers.cbsz, modifiers.abid, modifiers.blgp)
    row, column = axes = _AXES[name][0], _AXES[name][1]
    if name in ("scale_A", "scale_B"):
        places = places.copy()
        places[..., LOW_BIT] += 8 * (modifiers.scale_a_byte if name == "scale_A" else modifiers.scale_b_byte)
        spans = (catalog.SCALE_BLOCK if row == "k" else 1, catalog.SCALE_BLOCK if column == "k" else 1)
        return Operand(name, catalog.E8M0.short, axes, spans, places, 1)
    if op.sparse and name in ("A", "index"):
        contents, registers = (f"{op.a_type.short} pairs", op.a_regs) if name == "A" else ("position pairs", 1)
        return Operand(
            name, contents, axes, (1, catalog.SPARSE_GROUP), places[:, :, :: catalog.SPARSE_GROUP], registers
        )
    kind, registers = {"A": (op.a_type, op.a_regs), "B": (op.b_type, op.b_regs)}.get(name, (op.d_type, op.d_regs))
    return Operand(name, kind.short, axes, (1, 1), places, registers)


def _tile_operand(read: TransposeRead, name: str) -> Operand:
    """A transposing read is two layouts of one tile for each 16 lanes: who loads an element, and who receives it."""
    in_memory = name == "source"
    pairs = transpose_layout(read) if in_memory else np.moveaxis(np.indices((LANES, read.elements)), 0, -1)
    lane, item = pairs.reshape(-1, TRANSPOSE_LANES, read.elements, 2).transpose(3, 0, 2, 1)
    register, low_bit = np.divmod(item * read.bits, 32)
    places = np.stack([register, lane, low_bit, np.full_like(lane, read.bits)], axis=-1).astype(np.int16)
    return Operand(name, f"{read.bits}-bit values", ("row", "col"), (1, 1), places, read.regs, in_memory)


def interval(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def ranges(numbers: Iterable[int], separator: str = ", ") -> str:
    """Such as `0-3, 8`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])]
    return separator.join(interval(run[0], run[-1]) for run in runs)


def register_range(prefix: str, first: int, count: int) -> str:
    return f"{prefix}{first}" if count == 1 else f"{prefix}[{first}:{first + count - 1}]"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
