"""Where each family of memory instructions goes. Loads, stores and atomics are written once on top of this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cdna_emu.isa.instruction import EXEC, FLAT_SCRATCH, M0
from cdna_emu.isa.lanes import I64, U32, U64, Bool, Variable, counting, join, lane_ids, select, when
from cdna_emu.isa.semantics.machine import (
    PRIVATE_APERTURE,
    SHARED_APERTURE,
    Fault,
    Machine,
    Memory,
    Unsupported,
    Update,
)
from cdna_emu.isa.targets import GFX908, LANES


class Scattered(NamedTuple):
    """Where a lane's dwords lie apart, a misaligned piece has its bytes in two of them."""

    occurs: Bool
    address_of: Callable[[U64], U64]  # a byte of the piece


class Piece(NamedTuple):
    """`size` bytes of each lane's data, from byte `start` of it, and where they are."""

    memory: Memory
    address: U64 | U32
    mask: U64
    size: int
    start: int = 0
    scattered: Scattered | None = None  # only for a dword or less


Locate = Callable[[Machine, int], list[Piece]]  # from the bytes for each lane


def _load_piece(piece: Piece) -> list[U32]:
    memory, address, mask, size, _, scattered = piece
    if scattered is None:
        return memory.load(address, mask, size)
    dword = Variable(U32.of(0, LANES))
    with when(~scattered.occurs & (mask != 0)):
        dword.set(memory.load(address, mask, size)[0])
    with when(scattered.occurs, likely=False), counting(size) as byte:
        dword.set(dword.get() | memory.load(scattered.address_of(byte), mask, 1)[0] << byte.to(U32) * 8)
    return [dword.get()]


def load(pieces: Sequence[Piece]) -> list[U32]:
    dwords: dict[int, U32] = {}
    for piece in pieces:
        for index, dword in enumerate(_load_piece(piece), piece.start // 4):
            dwords[index] = dwords[index] | dword if index in dwords else dword
    return list(dwords.values())


def store(pieces: Sequence[Piece], data: Sequence[U32]) -> None:
    for memory, address, mask, size, start, scattered in pieces:
        dwords = data[start // 4 :][: (size + 3) // 4]
        if scattered is None:
            memory.store(address, mask, size, dwords)
            continue
        with when(~scattered.occurs & (mask != 0)):
            memory.store(address, mask, size, dwords)
        with when(scattered.occurs, likely=False), counting(size) as byte:
            memory.store(scattered.address_of(byte), mask, 1, [dwords[0] >> byte.to(U32) * 8])


def update(m: Machine, piece: Piece, data: Sequence[U32], change: Update) -> list[U32]:
    m.fail_if((piece.address.to(U32) & piece.size - 1 != 0).mask() & piece.mask != 0, Fault.MISALIGNED)
    return piece.memory.update(piece.address, piece.mask, piece.size, data, change)


def _spans_dwords(offset: U32, size: int, mask: U64) -> Bool:
    return ((offset & 3) + size > 4).spread(LANES).mask() & mask != 0


def _interleaved(
    m: Machine, place: Callable[[U64], U64], offset: U32, mask: U64, size: int, start: int, apart: Bool
) -> Piece:
    """Up to a dword. `place` gives the address of a lane's byte, and `apart` says whether its dwords lie apart."""
    first = offset.to(U64) + start
    scattered = Scattered(apart & _spans_dwords(offset, size, mask), lambda byte: place(first + byte))
    return Piece(m.memory, place(first), mask, size, start, scattered)


def dwords_of(m: Machine, role: str) -> list[U32]:
    return [m.read(role, U32, dword) for dword in range(m.shape.operands[role].dwords)]


def write_dwords(m: Machine, dwords: Sequence[U32]) -> None:
    for index, dword in enumerate(dwords):
        m.write("dst", dword, index)


def _offset(m: Machine) -> U32:
    return m.immediate("offset").view(U32)


def _optional(m: Machine, role: str) -> U32:
    return m.read(role, U32) if role in m.shape.operands else U32.of(0)


class Descriptor:
    """A buffer resource."""

    def __init__(self, m: Machine) -> None:
        low, high, self.records, self.flags = dwords_of(m, "base")
        self.base = join(low, high & 0xFFFF)
        self.stride = high.field(16, 14)
        self.adds_lane = self.flags.bit(23)
        # The guides treat the two bits as independent, but from gfx90a on AMD's emulator does not.
        self.independent = Bool.of(m.shape.target == GFX908)
        self.swizzled = high.bit(31) & (self.adds_lane | self.independent)
        self.index_stride_log2 = self.flags.field(21, 2) + 3
        self.number_format = self.flags.field(12, 3)
        self.data_format = self.flags.field(15, 4)


def buffer(m: Machine, size: int, whole: bool = False, typed: bool = False) -> list[Piece]:
    """Each dword is checked against the descriptor's range, unless the access is `whole`: all or nothing."""
    descriptor, modifiers, active = Descriptor(m), m.shape.modifiers, m.scalar(EXEC, U64)
    if modifiers.get("tfe"):
        raise Unsupported("tfe reports on partly resident textures, which are not emulated")
    indexed = modifiers["idxen"]
    index = m.read("addr", U32) if indexed else U32.of(0)
    offset = (m.read("addr", U32, indexed) if modifiers["offen"] else U32.of(0)) + _offset(m)
    soffset = m.read("soffset", U32)
    # Data format 0 marks an unbound descriptor, unless the format is the instruction's or the bits extend the stride.
    bound = (descriptor.data_format != 0) | descriptor.adds_lane | (m.shape.family == "MTBUF")

    def in_range(end: int, counted: U32 = soffset) -> U64:
        room = descriptor.records.to(I64) - counted.to(I64) - end
        inside = (offset <= room.to(U32)).mask() & select(room >= 0, active, 0)
        if indexed:
            inside = select(descriptor.stride != 0, (index < descriptor.records).mask() & active, inside)
        else:
            inside = select(descriptor.adds_lane, active, inside)
        return select(bound, inside, 0)

    def place(byte: U64) -> U64:
        return base + _position(descriptor, index, byte, indexed, typed)

    step = size if whole else min(size, 4)
    inside = in_range(size)
    base = descriptor.base + soffset.to(U64)
    if m.fast:
        m.bail_unless(~descriptor.adds_lane & ~descriptor.swizzled & (inside == in_range(step)))
        within = offset.to(U64) + index.to(U64) * descriptor.stride.to(U64) if indexed else offset.to(U64)
        pieces = [Piece(m.memory, (base + within).spread(64), inside, size)]
    elif whole:
        pieces = [Piece(m.memory, place(offset.to(U64)), inside, size)]
    else:
        pieces = [
            _interleaved(m, place, offset, in_range(start + step), step, start, descriptor.swizzled)
            for start in range(0, size, step)
        ]
    m.out_of_range(active & ~inside, in_range(size, U32.of(0)) & ~inside)
    return pieces


def _position(descriptor: Descriptor, index: U32, byte: U64, indexed: int, typed: bool) -> U64:
    """Where a byte of each lane's record is, from the start of the buffer."""
    adds_lane = descriptor.adds_lane & (descriptor.swizzled | descriptor.independent | (not indexed))
    stride = descriptor.stride
    if not typed:
        stride |= select(descriptor.adds_lane, descriptor.data_format << 14, 0)
    record = (index + select(adds_lane, lane_ids(), 0)).to(U64)
    wide_stride, shift = stride.to(U64), descriptor.index_stride_log2
    row = (record >> shift) * wide_stride + (byte & ~3)
    interleaved = (row << shift) + (record - (record >> shift << shift)) * 4 + (byte & 3)
    return select(descriptor.swizzled, interleaved, record * wide_stride + byte)


def global_(m: Machine, size: int) -> list[Piece]:
    offset = m.immediate("offset").to(U64)
    if "base" in m.shape.operands:
        address = m.read("addr", U32).to(U64) + (m.read("base", U64) + offset)
    else:
        address = m.read("addr", U64) + offset
    return [Piece(m.memory, address, m.scalar(EXEC, U64), size)]


def _private(m: Machine, offset: U32, mask: U64, size: int) -> list[Piece]:
    """Scratch holds each dword of the 64 lanes side by side."""
    base, step = m.scalar(FLAT_SCRATCH, U64) + (lane_ids() * 4).to(U64), min(size, 4)

    def place(byte: U64) -> U64:
        return base + (byte & 0xFFFFFFFC) * LANES + (byte & 3)

    m.bail_unless(~_spans_dwords(offset, step, mask))
    if m.fast:
        return [Piece(m.memory, place(offset.to(U64) + start), mask, step, start) for start in range(0, size, step)]
    return [_interleaved(m, place, offset, mask, step, start, Bool.of(True)) for start in range(0, size, step)]


def scratch(m: Machine, size: int) -> list[Piece]:
    return _private(m, _optional(m, "addr") + _optional(m, "base") + _offset(m), m.scalar(EXEC, U64), size)


def flat(m: Machine, size: int, whole: bool = False) -> list[Piece]:
    address, active = m.read("addr", U64) + m.immediate("offset").to(U64), m.scalar(EXEC, U64)
    shared, private = ((address >> 32 == base >> 32).mask() & active for base in (SHARED_APERTURE, PRIVATE_APERTURE))
    pieces = [Piece(m.memory, address, active & ~shared & ~private, size)]
    m.bail_unless(shared | private == 0)
    if not m.fast:
        pieces.append(Piece(m.lds, address.to(U32), shared, size))
        if whole:
            m.fail_if(private != 0, Fault.SCRATCH_ATOMIC)
        else:
            pieces += _private(m, address.to(U32), private, size)
    return pieces


def lds_at(m: Machine, address: U32, size: int) -> list[Piece]:
    return [Piece(m.lds, address.spread(64), m.scalar(EXEC, U64), size)]


def lds(m: Machine, size: int) -> list[Piece]:
    return lds_at(m, m.read("addr", U32) + _offset(m), size)


def lds_by_lane(m: Machine, size: int) -> list[Piece]:
    """Lanes side by side from M0 on, as for `addtid` and for loads to LDS."""
    ignored = 3 if m.shape.family in ("GLOBAL", "SCRATCH") else 0
    bits = 18 if m.shape.target.generation >= 4 and m.shape.family != "DS" else 16
    start = (m.scalar(M0, U32).field(0, bits) & ~ignored) + _offset(m)
    return lds_at(m, start + lane_ids() * (16 if size > 4 else 4), size)


def lds_pair(m: Machine, size: int, unit: int, writes: bool = False) -> list[Piece]:
    """With equal offsets, only the first data is written."""
    base, offsets = m.read("addr", U32), [m.immediate(name).view(U32) for name in ("offset0", "offset1")]
    first, second = (lds_at(m, base + offset * (size * unit), size)[0] for offset in offsets)
    mask = select(offsets[0] == offsets[1], 0, second.mask) if writes else second.mask
    return [first, second._replace(start=size, mask=mask)]


def scalar(m: Machine, size: int, scale: int = 1) -> list[Piece]:
    """Each part of the address loses its two low bits."""
    parts = (m.read("base", U64), m.immediate("offset").to(U64), _optional(m, "soffset").to(U64) * scale)
    base, offset, soffset = (part & ~3 for part in parts)
    return [Piece(m.memory, base + offset + soffset, U64.of(1), size)]


def scalar_buffer(m: Machine, size: int, whole: bool = False) -> list[Piece]:
    descriptor, offset = Descriptor(m), _offset(m).to(U64) + _optional(m, "soffset").to(U64) & ~3
    limit = descriptor.records.to(U64) * descriptor.stride.max(1).to(U64)

    def fits(end: int) -> Bool:
        return offset + end <= limit

    m.bail_unless(fits(size))
    step = size if m.fast or whole else 4
    address = (descriptor.base & ~3) + offset
    m.out_of_range((~fits(size)).to(U64), U64.of(0))
    return [Piece(m.memory, address + at, fits(at + step).to(U64), step, at) for at in range(0, size, step)]
