"""Typed buffer accesses. The guides name the formats; the conversions are the usual ones of graphics APIs."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, cycle
from math import isnan
from typing import NamedTuple

import numpy as np
from memory_accesses import Access
from memory_routes import span
from opcode_cases import signed

# In the order of their numbers, from 1. A name lists its channels from the highest bits down.
DATA_FORMATS = (
    *("8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10"),
    *("8_8_8_8", "32_32", "16_16_16_16", "32_32_32", "32_32_32_32"),
)
NUMBER_FORMATS = {"UNORM": 0, "SNORM": 1, "USCALED": 2, "SSCALED": 3, "UINT": 4, "SINT": 5, "FLOAT": 7}
IDENTITY = (4, 5, 6, 7)
FLOAT_EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.25,
    0.3,
    2.75,
    -3.0,
    100.0,
    255.0,
    3e-5,
    65504.0,
    1e9,
    -1e9,
    np.inf,
    -np.inf,
]
INTEGER_EDGES = [0, 1, -1, 3, 127, 128, -128, -129, 255, 256, 1023, 32767, -32768, 65535, 2**31 - 1, -(2**31)]


def float_code(number, bits):
    with np.errstate(over="ignore"):
        return int(np.array(number, f"f{bits // 8}").view(f"u{bits // 8}"))


def float_number(code, bits):
    return float(np.array(code, f"u{bits // 8}").view(f"f{bits // 8}"))


class Format(NamedTuple):
    data: str
    number: str
    selects: tuple[int, ...] = IDENTITY

    @property
    def widths(self):
        return [int(width) for width in reversed(self.data.split("_"))]

    @property
    def is_integer(self):
        return self.number.endswith("INT")

    def limits(self, width):
        """The lowest and highest code."""
        if self.number[0] != "S":
            return 0, 2**width - 1
        return -(2 ** (width - 1)) + (self.number == "SNORM"), 2 ** (width - 1) - 1

    def decode(self, code, width):
        """To a register's 32 bits. The guides say that 32-bit data is never converted."""
        if width == 32:
            return code
        if self.number == "FLOAT":
            return float_code(float_number(code << max(15 - width, 0), 16), 32)
        number, (low, high) = signed(code, width) if self.number[0] == "S" else code, self.limits(width)
        if self.is_integer:
            return number % 2**32
        return float_code(max(number, low) / high if "NORM" in self.number else number, 32)

    def encode(self, register, width):
        if width == 32:
            return register
        number, (low, high) = float_number(register, 32), self.limits(width)
        if self.number == "FLOAT":
            return float_code(number, 16) if width == 16 else float_code(abs(max(number, 0)), 16) >> 15 - width
        if self.is_integer:
            number = signed(register, 32) if self.number == "SINT" else register
        elif isnan(number):
            number = 0
        elif "NORM" in self.number:
            number = round(Fraction(min(max(number, -1), 1)) * high)
        return int(min(max(number, low), high)) % 2**width


FORMATS = [
    Format(data, number)
    for data in DATA_FORMATS
    for number in NUMBER_FORMATS
    if number != "FLOAT" or min(Format(data, number).widths) >= 10
]


@dataclass
class Typed(Access):
    channels: int
    formats: list  # one for each wave in turn
    bits: int = 32  # of a channel in the registers
    shift: int = 0
    size, whole = 16, True

    def __post_init__(self):
        self.upcoming, self.format_of = cycle(self.formats), {}
        self.dwords = -(-self.channels * self.bits // 32)

    def bytes_in(self, wave):
        return sum(self.format_of[wave].widths) // 8

    def flags(self, route):
        data, number, _ = self.formats[0]
        return f"format:[BUF_DATA_FORMAT_{data},BUF_NUM_FORMAT_{number}]" * route.format_in_line

    def prepare(self, wave, route, target):
        """A format in the instruction overrides the descriptor's, and its dst_sel too."""
        data, number, selects = self.format_of[wave] = next(self.upcoming)
        word = (DATA_FORMATS.index(data) + 1) << 15 | NUMBER_FORMATS[number] << 12
        word |= sum(select << 3 * channel for channel, select in enumerate(selects))
        wave.set("s19", wave.get("s19") & ~0x7FFFF | (0x0D000 if route.format_in_line else word))

    def channel_places(self, wave):
        widths = self.format_of[wave].widths
        return list(zip(accumulate([0, *widths]), widths, strict=False))


class TypedLoad(Typed):
    def line(self, name, route, target):
        return route.line(name, span(route.result, self.dwords), [], self.flags(route))

    def choose_data(self, wave, route, lane, places):
        """Edge codes in some lanes and noise in the others, but no float NaN, whose payload is not specified."""
        format_, element = self.format_of[wave], 0
        for start, width in self.channel_places(wave):
            top = 2 ** (width - 1)
            code = wave.random.choice([0, 1, top - 1, top, 2 * top - 1, *[wave.random.getrandbits(width)] * 3])
            is_nan = not format_.is_integer and isnan(float_number(format_.decode(code, width), 32))
            element |= (0 if is_nan else code) << start
        wave.write(places, element)

    def value(self, wave, places):
        format_, element = self.format_of[wave], wave.read(places)
        stored = [format_.decode((element >> start) % 2**width, width) for start, width in self.channel_places(wave)]
        choices = {1: 1 if format_.is_integer else float_code(1, 32)} | dict(enumerate(stored, 4))
        values = [choices.get(select, 0) for select in format_.selects[: self.channels]]
        if self.bits == 16:
            values = [code % 2**16 if format_.is_integer else float_code(float_number(code, 32), 16) for code in values]
        return sum(code << self.bits * channel for channel, code in enumerate(values)) << self.shift

    def apply(self, wave, route, lane, places):
        wave.set(route.result, self.value(wave, places), lane, self.dwords)


class TypedStore(Typed):
    writes = True

    def line(self, name, route, target):
        return route.line(name, "", [span(route.data, self.dwords)], self.flags(route))

    def choose_data(self, wave, route, lane, places):
        format_, random = self.format_of[wave], wave.random
        if format_.is_integer:
            codes = [code % 2**self.bits for code in random.choices(INTEGER_EDGES, k=4)]
        else:
            numbers = FLOAT_EDGES + [random.uniform(-1, 1) for _ in range(4)] + [np.nan] * ("NORM" in format_.number)
            numbers = FLOAT_EDGES if format_.widths[0] == 32 else numbers
            codes = [float_code(number, self.bits) for number in random.choices(numbers, k=4)]
        wave.set(route.data, sum(code << self.bits * channel for channel, code in enumerate(codes)), lane, 4)

    def apply(self, wave, route, lane, places):
        """Channels that the instruction does not supply become 0."""
        format_, data = self.format_of[wave], wave.get(route.data, lane, 4) >> self.shift
        codes = [(data >> self.bits * channel) % 2**self.bits for channel in range(self.channels)]
        if self.bits == 16:
            codes = [
                format_._replace(number=format_.number if format_.is_integer else "FLOAT").decode(c, 16) for c in codes
            ]
        supplied, element = dict(enumerate(codes, 4)), 0
        for (start, width), select in zip(self.channel_places(wave), format_.selects, strict=False):
            element |= format_.encode(supplied.get(select, 0), width) << start
        wave.write(places, element)
