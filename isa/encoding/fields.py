"""Bit fields, and the layouts built from them. An instruction is one little-endian integer of up to 128 bits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from cdna_emu.isa.encoding.opcodes import Opcode
from cdna_emu.isa.encoding.values import INLINE_FLOATS, INLINE_INTEGERS, LITERAL, ValueType
from cdna_emu.isa.instruction import EXECZ, LDS_DIRECT, POPS_EXITING_WAVE_ID, SCC, SHARED_BASE, VCC, VCCZ

# Every operand has a code of 10 bits: the hardware's source code, and a bit that turns a VGPR into an AGPR.
VGPR = 256
AGPR = 768
KINDS = {
    "v": "a VGPR",
    "a": "an AGPR",
    "s": "an SGPR",
    "x": "a read-only register",
    "d": "lds_direct",
    "i": "an inline constant",
    "l": "a literal",
}
KIND_OF_CODE = (
    dict.fromkeys((*range(125), 126, 127), "s")
    | dict.fromkeys((*INLINE_INTEGERS, *INLINE_FLOATS), "i")
    | dict.fromkeys((*range(SHARED_BASE, POPS_EXITING_WAVE_ID + 1), VCCZ, EXECZ, SCC), "x")
    | {LDS_DIRECT: "d", LITERAL: "l"}
    | dict.fromkeys(range(VGPR, VGPR + 256), "v")
    | dict.fromkeys(range(AGPR, AGPR + 256), "a")
)

# Pieces of (first bit in the instruction, mask, first bit in the value). Add fields to join them.
Field: TypeAlias = tuple[tuple[int, int, int], ...]


def bits(first: int, width: int = 1, at: int = 0) -> Field:
    return ((first, (1 << width) - 1, at),)


def extract(field: Field, word: int) -> int:
    value = 0
    for first, mask, at in field:
        value |= (word >> first & mask) << at
    return value


def deposit(field: Field, value: int) -> int:
    word = 0
    for first, mask, at in field:
        word |= (value >> at & mask) << first
    return word


class Encoding(NamedTuple):
    """What tells a family from the others, and where it keeps the opcode."""

    mask: int
    match: int
    opcode: Field
    size: int


def _encoding(prefix: str, opcode: Field, size: int, segment: int | None = None) -> Encoding:
    field = bits(32 - len(prefix), len(prefix))
    if segment is not None:
        field += bits(14, 2, at=len(prefix))
    return Encoding(deposit(field, -1), deposit(field, int(prefix, 2) | (segment or 0) << len(prefix)), opcode, size)


# Where one prefix begins another, the longer comes first.
ENCODINGS = {
    "VOP1": _encoding("0111111", bits(9, 8), 4),
    "VOPC": _encoding("0111110", bits(17, 8), 4),
    "VOP2": _encoding("0", bits(25, 6), 4),
    "SOP1": _encoding("101111101", bits(8, 8), 4),
    "SOPC": _encoding("101111110", bits(16, 7), 4),
    "SOPP": _encoding("101111111", bits(16, 7), 4),
    "SOPK": _encoding("1011", bits(23, 5), 4),
    "SOP2": _encoding("10", bits(23, 7), 4),
    "SMEM": _encoding("110000", bits(18, 8), 8),
    "EXP": _encoding("110001", (), 8),
    "VOP3P": _encoding("110100111", bits(16, 7), 8),
    "VOP3": _encoding("110100", bits(16, 10), 8),
    "VINTRP": _encoding("110101", bits(16, 2), 4),
    "DS": _encoding("110110", bits(17, 8), 8),
    "FLAT": _encoding("110111", bits(18, 7), 8, segment=0),
    "SCRATCH": _encoding("110111", bits(18, 7), 8, segment=1),
    "GLOBAL": _encoding("110111", bits(18, 7), 8, segment=2),
    "MUBUF": _encoding("111000", bits(18, 7), 8),
    "MTBUF": _encoding("111010", bits(15, 4), 8),
    "MIMG": _encoding("111100", bits(18, 7), 8),
}
VOP3_OFFSETS = {"VOPC": 0, "VOP2": 256, "VOP1": 320, "VOP3": 0, "VINTRP": 624}


class Slot(NamedTuple):
    """An operand's place. Its code is the field, exclusive-or `flip`; with no field the operand is implied."""

    role: str
    type: ValueType
    kinds: str
    field: Field
    flip: int = 0
    wrappers: tuple[str, ...] = ()  # of neg, abs and sext

    @property
    def is_vcc(self) -> bool:
        return not self.field and self.flip == VCC


class Modifier(NamedTuple):
    """A numeric field. `syntax` names its spelling in the text, and is empty if the text cannot set it by name."""

    name: str
    field: Field
    syntax: str = ""
    default: int = 0
    signed: bool = False
    entries: int = 0  # of a list such as op_sel:[0,1]

    @property
    def width(self) -> int:
        return max((at + mask.bit_length() for _, mask, at in self.field), default=0)


OFF = "off"


class Form(NamedTuple):
    """One layout of one opcode. Bytes have this layout if `word & mask == match`."""

    opcode: Opcode
    name: str  # e32, e64, dpp, sdwa or nothing
    size: int  # without a literal
    mask: int
    match: int
    written: tuple[Slot | Modifier | str, ...]  # what stands between the commas; the string is OFF
    slots: tuple[Slot, ...]  # with those that the text does not show
    modifiers: Mapping[str, Modifier]  # every numeric field
    trailing: tuple[Modifier, ...]  # those that are written after the operands, in their order
    pinned: Mapping[str, int]  # modifiers whose value chose this layout


def make_form(
    opcode: Opcode,
    written: Iterable[Slot | Modifier | str],
    modifiers: Iterable[Modifier] = (),
    *,
    name: str = "",
    encoding: str = "",
    number: int | None = None,
    size: int = 0,
    fixed: Iterable[tuple[Field, int]] = (),
    pinned: Mapping[str, int] | None = None,
    hidden: Iterable[Slot] = (),
) -> Form:
    layout = ENCODINGS[encoding or opcode.family]
    written, modifiers, pinned = tuple(written), tuple(modifiers), pinned or {}
    trailing = tuple(modifier for modifier in modifiers if modifier.syntax)
    named = {item.name: item for item in (*written, *modifiers) if isinstance(item, Modifier)}
    mask, match = layout.mask, layout.match
    constants = [(layout.opcode, opcode.number if number is None else number), *fixed]
    for field, value in constants + [(named[key].field, value) for key, value in pinned.items()]:
        mask |= deposit(field, -1)
        match |= deposit(field, value)
    slots = (*hidden, *(item for item in written if isinstance(item, Slot)))
    return Form(opcode, name, size or layout.size, mask, match, written, slots, named, trailing, pinned)


def make_slot(opcode: Opcode, role: str, kinds: str, field: Field, flip: int = 0) -> Slot:
    """The slot for a role, in a field that can hold `kinds`."""
    kind, only = opcode.operands[role]
    if only == "l":
        return Slot(role, kind, only, (), LITERAL)
    if kind.dwords > 1:
        kinds = kinds.replace("d", "")
    return Slot(role, kind, "".join(letter for letter in kinds if letter in (only or kinds)), field, flip)


def flag(name: str, bit: int) -> Modifier:
    return Modifier(name, bits(bit), "flag")


def absent(*names: str) -> list[Modifier]:
    """Fields of the family that an opcode lacks. They read as 0."""
    return [Modifier(name, ()) for name in names]
