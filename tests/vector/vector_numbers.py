"""Number types for the vector tests, in exact Python arithmetic. Nothing here comes from the emulator."""

import math
import re
import struct
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

import ml_dtypes
import numpy as np

NEAREST, UP, DOWN, TOWARD_ZERO = range(4)
INF, NAN = math.inf, math.nan
SIGNALLING = float("nan")  # known by its identity
CANCELLED = Fraction(0)  # the sum of opposite numbers, whose sign depends on the rounding

_DTYPES = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "bf16": ml_dtypes.bfloat16,
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp8fnuz": ml_dtypes.float8_e4m3fnuz,
    "bf8fnuz": ml_dtypes.float8_e5m2fnuz,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}


class Integer(NamedTuple):
    bits: int
    signed: bool
    is_float = False

    def decode(self, code):
        code &= (1 << self.bits) - 1
        return code - (code >> self.bits - 1 << self.bits) if self.signed else code

    def encode(self, number):
        return int(number) % (1 << self.bits)

    def saturate(self, number):
        low = -(1 << self.bits - 1) if self.signed else 0
        return min(max(number, low), low + (1 << self.bits) - 1)

    def sample(self, random, spread):
        top = 1 << self.bits
        if random.random() < 0.5:
            return random.randrange(top)
        near = random.choice((0, 0, top // 2, 1 << random.randrange(self.bits)))
        return (near + random.choice((-1, 0, 0, 1, random.randint(-70, 70)))) % top


class Float:
    is_float = True

    def __init__(self, name):
        self.name, self.dtype = name, np.dtype(_DTYPES[name])
        info = ml_dtypes.finfo(self.dtype)
        self.bits, self.fraction_bits, self.lowest_exponent = info.bits, info.nmant, info.minexp
        self.largest, self.smallest_normal = float(info.max), float(info.smallest_normal)
        self.sign = 1 << self.bits - 1
        self._raw = np.dtype(f"u{self.dtype.itemsize}")
        self._one, self._largest = self.encode(1.0), self.encode(self.largest)

    @cached_property
    def _all_values(self):
        with np.errstate(invalid="ignore"):
            return np.arange(2 * self.sign, dtype=self._raw).view(self.dtype).astype(float).tolist()

    def decode(self, code):
        if self.bits <= 16:
            value = self._all_values[code]
        else:
            (value,) = struct.unpack(f"<{self.dtype.char}", code.to_bytes(self.bits // 8, "little"))
        return SIGNALLING if value != value and not code >> self.fraction_bits - 1 & 1 else value

    def encode(self, value):
        """Of a number that the format holds. An infinity or NaN becomes what NumPy or ml_dtypes makes of it."""
        return int(self.dtype.type(value).view(self._raw))

    def flush(self, value):
        return math.copysign(0.0, value) if abs(value) < self.smallest_normal else value

    def round(self, exact, rounding=NEAREST, saturate=False):
        """`rounding` is a mode, or a Fraction of a last place to add before truncating."""
        if exact is CANCELLED:
            return -0.0 if rounding is DOWN else 0.0
        if isinstance(exact, float) and (exact == 0 or not math.isfinite(exact)):
            return math.copysign(self.largest, exact) if saturate and self.bits <= 8 and math.isinf(exact) else exact
        top, bottom = abs(exact).as_integer_ratio()
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        place = max(exponent, self.lowest_exponent) - self.fraction_bits
        divisor = bottom << max(place, 0)
        units, rest = divmod(top << max(-place, 0), divisor)
        inward = rounding is TOWARD_ZERO or rounding is (UP if exact < 0 else DOWN)
        if isinstance(rounding, Fraction):
            units += Fraction(rest, divisor) + rounding >= 1
        elif rounding is NEAREST:
            units += 2 * rest + units % 2 > divisor
        else:
            units += rest > 0 and not inward
        size = INF if units.bit_length() + place > 1024 else math.ldexp(units, place)
        if size > self.largest:
            size = self.largest if saturate or inward else INF
        return -size if exact < 0 else size

    def distance(self, first, second):
        """In last places, between two codes. All NaNs are alike, and nothing else is near a zero or an infinity."""
        if first == second:
            return 0
        a, b = self.decode(first), self.decode(second)
        if a != a or b != b:
            return 0 if a != a and b != b else INF
        return INF if {abs(a), abs(b)} & {0, INF} else abs(first - second)

    def sample(self, random, spread):
        """A code. Spread 0 is ordinary numbers, 1 adds the finite edges, and 2 adds infinities and NaNs."""
        one, largest, unit = self._one, self._largest, 1 << self.fraction_bits
        while True:
            choice = random.random()
            if self.bits < 16 or (spread and choice < 0.2):
                size = random.randrange(self.sign)
            elif spread and choice < 0.6:
                edges = [0, 0, 1, unit - 1, unit, unit + 1, one - 1, one, one + 1, largest]
                size = random.choice(edges + [largest + 1, largest + 2, self.sign - 1] * 2 * (spread - 1))
            else:
                # Few significant bits make ties, exact results and equal operands.
                reach = random.choice((1, 4, 9, min(34, 13 * self.bits // 16)))
                dropped = random.randrange(self.fraction_bits + 1) if random.random() < 0.6 else 0
                size = one + random.randint(-reach, reach) * unit + (random.randrange(unit) >> dropped << dropped)
            code = size | random.getrandbits(1) * self.sign
            if spread == 2 or math.isfinite(self.decode(code)):
                return code


class Type(NamedTuple):
    element: Integer | Float
    count: int

    @property
    def bits(self):
        return self.element.bits * self.count

    @property
    def dwords(self):
        return -(-self.bits // 32)


@cache
def parse_type(text, target="gfx950"):
    """Such as u16, f16x2 or fp6x32. A `mask` is one bit."""
    name, count = re.fullmatch(r"(.+?)(?:x(\d+))?", "u1" if text == "mask" else text).groups()
    if name in ("fp8", "bf8") and target != "gfx950":
        name += "fnuz"
    return Type(Float(name) if name in _DTYPES else Integer(int(name[1:]), name[0] == "i"), int(count or 1))


def _is_special(number):
    return isinstance(number, float) and not math.isfinite(number)


def product(a, b):
    return a * b if a == 0 or b == 0 or _is_special(a) or _is_special(b) else Fraction(a) * Fraction(b)


def total(a, b):
    if _is_special(a) or _is_special(b):
        return sum(number for number in (a, b) if _is_special(number))
    if a == 0 == b and math.copysign(1, a) == math.copysign(1, b):
        return a
    return Fraction(a) + Fraction(b) or CANCELLED


def times_power_of_two(a, exponent):
    return a if a == 0 or _is_special(a) else Fraction(a) * Fraction(2) ** min(max(exponent, -3000), 3000)


class Mode(NamedTuple):
    """The MODE register; the defaults are LLVM's. The `other` fields serve f16 and f64."""

    rounding_f32: int = NEAREST
    rounding_other: int = NEAREST
    denormals_f32: int = 3
    denormals_other: int = 3
    dx10_clamp: int = 1
    ieee: int = 1
    fp16_overflow: int = 0

    @property
    def register(self):
        return sum(field << low for field, low in zip(self, (0, 2, 4, 6, 8, 9, 23), strict=True))

    def rounding(self, element):
        return self.rounding_f32 if element.bits == 32 else self.rounding_other

    def denormals(self, element):
        """Bit 0 keeps them in sources, and bit 1 in results."""
        if element.bits < 16:
            return 3
        return self.denormals_f32 if element.name in ("f32", "bf16") else self.denormals_other


DEFAULT_MODE = Mode()
