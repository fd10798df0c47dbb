"""Buffer accesses that convert between a data format and the registers."""

from __future__ import annotations

from typing import Literal

from cdna_emu.isa.formats import FLOAT16
from cdna_emu.isa.lanes import F32, F64, I32, U32, U64, Variable, select, when
from cdna_emu.isa.semantics.machine import Fault, Machine
from cdna_emu.isa.semantics.memory import addressing
from cdna_emu.isa.semantics.memory.addressing import Descriptor, dwords_of, load, store, write_dwords
from cdna_emu.isa.semantics.memory.transfers import deliver_to_lds, write_half
from cdna_emu.isa.semantics.registry import instruction

# The bits of the channels of each data format, lowest first.
_CHANNELS: tuple[tuple[int, ...], ...] = (
    (), (8,), (16,), (8, 8), (32,), (16, 16), (11, 11, 10), (10, 11, 11), (2, 10, 10, 10), (10, 10, 10, 2),
    (8, 8, 8, 8), (32, 32), (16, 16, 16, 16), (32, 32, 32), (32, 32, 32, 32), (),
)  # fmt: skip
_SIZES = (1, 2, 4, 8, 12, 16)
_UNORM, _SNORM, _USCALED, _SSCALED, _UINT, _SINT, _RESERVED, _FLOAT = range(8)
_ONE, _FIRST_CHANNEL = 1, 4  # in dst_sel
_ACCURACY = "unconfirmed: rounding, saturation and absent channels follow Direct3D's rules"

Packing = Literal["", "d16_", "d16_hi_"]


class Format:
    """The format of an access. Its fields are known only when the code runs. 32-bit channels are never converted."""

    def __init__(self, m: Machine) -> None:
        if m.shape.family == "MTBUF":
            data, self.number = U32.of(m.shape.modifiers["dfmt"]), U32.of(m.shape.modifiers["nfmt"])
        else:
            descriptor = Descriptor(m)
            data, self.number = descriptor.data_format, descriptor.number_format
        self.size = U32.each(sum(bits) // 8 for bits in _CHANNELS).lookup(data)
        self.widths = [U32.each((*bits, 0, 0, 0, 0)[n] for bits in _CHANNELS).lookup(data) for n in range(4)]
        self.starts = [U32.each(sum(bits[:n]) for bits in _CHANNELS).lookup(data) for n in range(4)]
        self.selects = [
            select(self.widths[n] != 0, U32.of(_FIRST_CHANNEL + n), 0)
            if m.shape.family == "MTBUF"
            else Descriptor(m).flags.field(3 * n, 3)
            for n in range(4)
        ]
        self.is_integer = (self.number == _UINT) | (self.number == _SINT)
        self.is_float = self.number == _FLOAT
        self.is_signed = self.number.bit(0) & ~self.is_float
        has_floats = (data != 8) & (data != 9) & (self.widths[0] >= 10)
        m.fail_if(
            (data == 15) | (self.number == _RESERVED) | (self.is_float & ~has_floats & (data != 0)), Fault.BUFFER_FORMAT
        )

    def _limits(self, channel: int) -> tuple[F64, F64, F64]:
        """The lowest and highest code of a channel, and the code for 1.0."""
        high = ((U64.of(1) << self.widths[channel] - self.is_signed.to(U32)) - 1).to(F64)
        normalised = self.number <= _SNORM
        return select(self.is_signed, -high - (~normalised).to(F64), 0.0), high, select(normalised, high, 1.0)

    def _number(self, bits: U32) -> F64:
        return select(self.is_signed, bits.view(I32).to(F64), bits.to(F64))

    def unpack(self, dwords: list[U32], channel: int) -> U32:
        width, start = self.widths[channel], self.starts[channel]
        top = _choose(start >> 5, dwords) << 32 - width - start
        code = select(self.is_signed, (top.view(I32) >> 32 - width).view(U32), top >> 32 - width)
        low, _, one = self._limits(channel)
        scaled = (self._number(code).max(low) / one).to(F32).view(U32)
        # 10- and 11-bit floats are an f16 without its sign and low bits.
        float_ = FLOAT16.decode(code << U32.of(15).sub_saturating(width)).view(U32)
        unconverted = self.is_integer | (width == 32)
        return select(width == 0, 0, select(unconverted, code, select(self.is_float, float_, scaled)))

    def pack(self, value: U32, channel: int) -> U32:
        width, float_ = self.widths[channel], value.view(F32)
        low, high, one = self._limits(channel)
        number = select(self.is_integer, self._number(value), select(float_.is_nan(), 0.0, float_.to(F64)) * one)
        number = select(self.number <= _SNORM, number.round_even(), number).clip(low, high)
        code = select(self.is_signed, number.to(I32).view(U32), number.to(U32))
        half = FLOAT16.encode(float_)
        small = select(half.bit(15) & ~float_.is_nan(), 0, (half & 0x7FFF) >> 15 - width)
        code = select(width == 32, value, select(self.is_float, select(width == 16, half, small), code))
        return select(width == 0, 0, code << 32 - width >> 32 - width << self.starts[channel])

    def narrow(self, value: U32) -> U32:
        return select(self.is_integer, value & 0xFFFF, FLOAT16.encode(value.view(F32)))

    def widen(self, half: U32) -> U32:
        integer = select(self.is_signed, half.view(I32).field(0, 16).view(U32), half & 0xFFFF)
        return select(self.is_integer, integer, FLOAT16.decode(half).view(U32))


def _choose(index: U32, choices: list[U32]) -> U32:
    chosen = U32.of(0)
    for number, choice in enumerate(choices):
        chosen = select(index == number, choice, chosen)
    return chosen


def _define_load(name: str, channels: int, packing: Packing) -> None:
    @instruction(name, accuracy=_ACCURACY)
    def typed_load(m: Machine) -> None:
        format_, element = Format(m), [Variable(U32.of(0, 64)) for _ in range(4)]
        for size in _SIZES:
            with when(format_.size == size):
                for variable, dword in zip(element, load(addressing.buffer(m, size, True, True)), strict=False):
                    variable.set(dword)
        stored = [format_.unpack([variable.get() for variable in element], channel) for channel in range(4)]
        one = select(format_.is_integer, U32.of(1), F32.of(1.0).view(U32))
        values = [select(wanted == _ONE, one, _choose(wanted - _FIRST_CHANNEL, stored)) for wanted in format_.selects]
        if m.shape.modifiers["lds"]:
            deliver_to_lds(m, values[:channels])
        elif not packing:
            write_dwords(m, values[:channels])
        else:
            halves = [format_.narrow(value) for value in values[:channels]]
            write_dwords(m, [low | high << 16 for low, high in zip(halves[::2], halves[1::2], strict=False)])
            if channels % 2:
                write_half(m, halves[-1], int(packing == "d16_hi_"), channels // 2)


def _define_store(name: str, channels: int, packing: Packing) -> None:
    @instruction(name, accuracy=_ACCURACY)
    def typed_store(m: Machine) -> None:
        format_, values = Format(m), dwords_of(m, "data0")
        if packing:
            halves = [dword >> low for dword in values for low in (0, 16)]
            values = [format_.widen(half) for half in halves[packing == "d16_hi_" :][:channels]]
        dwords = [U32.of(0, 64)] * 4
        for channel in range(4):
            code = format_.pack(_choose(format_.selects[channel] - _FIRST_CHANNEL, values), channel)
            dwords = [dword | select(format_.starts[channel] >> 5 == n, code, 0) for n, dword in enumerate(dwords)]
        for size in _SIZES:
            with when(format_.size == size):
                store(addressing.buffer(m, size, True, True), dwords)


_PACKINGS: tuple[Packing, ...] = ("", "d16_")
for _prefix in ("buffer", "tbuffer"):
    for _packing in _PACKINGS:
        for _count in range(1, 5):
            _define_load(f"{_prefix}_load_format_{_packing}{'xyzw'[:_count]}", _count, _packing)
            _define_store(f"{_prefix}_store_format_{_packing}{'xyzw'[:_count]}", _count, _packing)
_define_load("buffer_load_format_d16_hi_x", 1, "d16_hi_")
_define_store("buffer_store_format_d16_hi_x", 1, "d16_hi_")
