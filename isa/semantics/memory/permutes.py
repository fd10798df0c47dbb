"""LDS instructions that move data between lanes."""

from __future__ import annotations

from cdna_emu.isa.instruction import EXEC
from cdna_emu.isa.lanes import U8, U16, U32, U64, Spilled, deinterleave, each_lane, interleave, lane_ids, select
from cdna_emu.isa.matrix.catalog import TRANSPOSE_READS, TransposeRead
from cdna_emu.isa.matrix.layout import transpose_layout
from cdna_emu.isa.semantics.machine import Fault, Machine
from cdna_emu.isa.semantics.memory import addressing
from cdna_emu.isa.semantics.memory.addressing import load, write_dwords
from cdna_emu.isa.semantics.registry import instruction


def _pull(m: Machine, role: str, source_lanes: U32) -> None:
    """An inactive lane supplies 0."""
    m.write("dst", select(m.scalar(EXEC, U64).lanes(), m.read(role, U32), 0).lookup(source_lanes))


def _addressed_lanes(m: Machine) -> U32:
    return (m.read("addr", U32) + m.immediate("offset").view(U32)).field(2, 6)


@instruction("ds_bpermute_b32")
def backward_permute(m: Machine) -> None:
    _pull(m, "data0", _addressed_lanes(m))


@instruction("ds_permute_b32")
def forward_permute(m: Machine) -> None:
    """Each active lane sends its value. The highest sender wins, and a lane that gets nothing has 0."""
    receivers, values, result = Spilled(_addressed_lanes(m)), Spilled(m.read("data0", U32)), Spilled(U32.of(0, 64))
    with each_lane(m.scalar(EXEC, U64)) as lane:
        result[receivers[lane].to(U64)] = values[lane]
    m.write("dst", result.whole())


@instruction("ds_swizzle_b32")
def swizzle(m: Machine) -> None:
    """The offset is a pattern within each half of the wave. Its top bits say of which kind."""
    pattern, lane = m.immediate("offset").view(U32), lane_ids()
    kept, second, third = (pattern.field(low, 5) for low in (0, 5, 10))
    m.bail_unless(pattern < 0xC000)
    source = select(
        pattern.bit(15), lane & ~3 | pattern.spread(64) >> 2 * (lane & 3) & 3, (lane & kept | second) ^ third
    )
    if not m.fast:
        rotated = lane & kept | lane + select(pattern.bit(10), -second, second) & ~kept
        butterfly = lane & kept | lane.reverse_bits() >> 27 >> kept.count_ones()
        source = select(pattern >= 0xE000, butterfly, select(pattern >= 0xC000, rotated, source))
    _pull(m, "addr", source & 31 | lane & 32)


def _transposed(dwords: list[U32], read: TransposeRead) -> list[U32]:
    sources = transpose_layout(read).astype(int)
    if read.bits >= 8:
        order = (sources[..., 0] * read.elements + sources[..., 1]).ravel().tolist()
        elements = interleave(dwords).view(U8) if read.bits == 8 else interleave(dwords).view(U16)
        return deinterleave(elements.take(order).view(U32), len(dwords))
    whole, result = interleave(dwords), [U32.of(0)] * len(dwords)
    for element in range(read.elements):
        starts = sources[:, element, 0] * 32 * len(dwords) + sources[:, element, 1] * read.bits
        low, high = (whole.take((bit // 32).tolist()) for bit in (starts, starts + read.bits - 1))
        shift = U32.each((starts % 32).tolist())
        value = (low >> shift | high << 1 << 31 - shift).field(0, read.bits)
        dword, place = divmod(element * read.bits, 32)
        result[dword] |= value << place
        if place + read.bits > 32:
            result[dword + 1] |= value >> 32 - place
    return result


def _define_transposing_read(read: TransposeRead) -> None:
    @instruction(read.name)
    def transposing_read(m: Machine) -> None:
        size = read.bits * read.elements // 8
        (piece,) = addressing.lds(m, size)
        m.fail_if((piece.mask != 0) & (~piece.mask != 0), Fault.PARTIAL_EXEC)
        m.fail_if((piece.mask != 0) & (piece.address & (size & -size) - 1 != 0).any(), Fault.MISALIGNED)
        write_dwords(m, _transposed(load([piece]), read))


for _read in TRANSPOSE_READS.values():
    _define_transposing_read(_read)
