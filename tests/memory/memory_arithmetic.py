"""What each atomic makes of the old code and its operands. `mode` is MODE for a place in LDS, and otherwise None."""

from functools import partial

import ml_dtypes
import numpy as np
from opcode_cases import signed


def integer_edges(bits):
    return [0, 1, 2, 2 ** (bits // 2), 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 1, 0x9E3779B97F4A7C15 % 2**bits]


def integer_function(name, bits):
    as_signed = partial(signed, bits=bits)
    function = {
        "swap": lambda old, data: data,
        "add": lambda old, data: old + data,
        "sub": lambda old, data: old - data,
        "rsub": lambda old, data: data - old,
        "umin": min,
        "umax": max,
        "smin": partial(min, key=as_signed),
        "smax": partial(max, key=as_signed),
        "and": int.__and__,
        "or": int.__or__,
        "xor": int.__xor__,
        "inc": lambda old, data: old + 1 if old < data else 0,
        "dec": lambda old, data: old - 1 if 0 < old <= data else data,
        "cmpswap": lambda old, new, compared: new if old == compared else old,
        "cmpst": lambda old, compared, new: new if old == compared else old,
        "mskor": lambda old, mask, data: old - (old & mask) | data,
        "wrap": lambda old, step, other: old + other if old < step else old - step,
    }[name]
    return lambda *codes, mode: function(*codes)


class Float:
    def __init__(self, dtype):
        info = ml_dtypes.finfo(dtype)
        self.dtype, self.bits = np.dtype(dtype), info.bits
        self.sign, self.normal, self.quiet = 2 ** (info.bits - 1), 2**info.nmant, 2 ** (info.nmant - 1)
        self.infinity = self.sign - self.normal
        one, half_ulp = (self.code(dtype(value)) for value in (1, 2.0 ** (-info.nmant - 1)))
        either_sign = [0, 1, self.normal - 1, self.normal + 1, one, self.infinity]
        self.edges = [code | sign for code in either_sign for sign in (0, self.sign)]
        self.edges += [self.normal, one + 1, half_ulp, self.infinity - 1]
        self.edges += [self.infinity + low for low in (3, self.quiet + 5, self.sign + 6, self.sign + self.quiet)]

    def code(self, number):
        return int.from_bytes(number.tobytes(), "little")

    def number(self, code):
        return np.frombuffer(code.to_bytes(self.bits // 8, "little"), self.dtype)[0]

    def is_nan(self, code):
        return code % self.sign > self.infinity

    def flushed(self, code, keeps):
        return code if keeps or code % self.sign >= self.normal else code & self.sign

    def denormal_bits(self, mode):
        """Whether inputs and outputs are kept."""
        field = mode >> (4 if self.bits == 32 else 6)
        return field & 1, field & 2

    def add(self, old, data, mode):
        keeps_in, keeps_out = (self.bits != 32, True) if mode is None or self.bits == 64 else self.denormal_bits(mode)
        for code in filter(self.is_nan, (old, data)):
            return code | self.quiet
        with np.errstate(all="ignore"):
            total = self.code(self.number(self.flushed(old, keeps_in)) + self.number(self.flushed(data, keeps_in)))
        return self.sign | self.infinity | self.quiet if self.is_nan(total) else self.flushed(total, keeps_out)

    def pk_add(self, old, data, mode):
        return sum(self.add(old >> low & 0xFFFF, data >> low & 0xFFFF, mode) << low for low in (0, 16))

    def _extreme(self, choose, old, data, mode):
        """Flushing affects the comparison alone. On a tie, memory keeps its value."""

        def rank(code):
            code = self.flushed(code, mode is None or self.denormal_bits(mode)[0])
            return self.sign - code - 1 if code >= self.sign else code

        for code in (old, data):
            if self.is_nan(code) and not code & self.quiet:
                return code | self.quiet
        return choose((code for code in (old, data) if not self.is_nan(code)), key=rank, default=old)

    def min(self, old, data, mode):
        return self._extreme(min, old, data, mode)

    def max(self, old, data, mode):
        return self._extreme(max, old, data, mode)

    def cmpst(self, old, compared, new, mode):
        old, compared, new = (self.flushed(code, self.denormal_bits(mode)[0]) for code in (old, compared, new))
        return new if self.number(old) == self.number(compared) else old


FLOATS = {
    "f16": Float(np.float16),
    "bf16": Float(ml_dtypes.bfloat16),
    "f32": Float(np.float32),
    "f64": Float(np.float64),
}
