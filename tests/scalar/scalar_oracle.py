"""What each scalar ALU opcode should give, in Python's unbounded integers."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from opcode_cases import signed


class Oracle(NamedTuple):
    """Types are u32, i32, u64 and i64, or u16 and i16 for an immediate. A comparison has no result but SCC."""

    result: str
    sources: tuple[str, ...]
    function: Callable
    flag: Callable | None  # SCC, from the unwrapped result, the result as stored, and the sources
    sees: tuple[str, ...]  # further arguments, of: scc, old (the destination)


ORACLES = {}


def expect(name, signature, function, flag=None, sees=()):
    result, _, sources = signature.partition("<-")
    ORACLES[f"s_{name}"] = Oracle(result.strip(), tuple(sources.split()), function, flag, sees)


def nonzero(exact, stored, *_):
    return stored != 0


def does_not_fit(exact, stored, *_):
    return exact != stored


def digits(number, bits):
    """Highest first."""
    return format(number % 2**bits, f"0{bits}b")


def quads(number, bits):
    return [int(digit != "0") for digit in format(number, f"0{bits // 4}x")]


def from_digits(listed, base=2):
    return sum(int(digit) * base**place for place, digit in enumerate(reversed(list(listed))))


def bit_field(a, control, bits, is_signed):
    width = control >> 16 & 127
    field = (a >> control % bits) % 2**width
    return signed(field, width) if is_signed and width else field


LOGIC = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "nand": lambda a, b: ~a | ~b,
    "nor": lambda a, b: ~a & ~b,
    "xnor": lambda a, b: ~a ^ b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
}


def _expect_at_width(n):
    u, i = f"u{n}", f"i{n}"
    expect(f"mov_b{n}", f"{u} <- {u}", lambda a: a)
    expect(f"cmov_b{n}", f"{u} <- {u}", lambda a, scc, old: a if scc else old, sees=("scc", "old"))
    expect(f"cselect_b{n}", f"{u} <- {u} {u}", lambda a, b, scc: a if scc else b, sees=("scc",))
    expect(f"not_b{n}", f"{u} <- {u}", lambda a: -a - 1, nonzero)
    for name, function in LOGIC.items():
        expect(f"{name}_b{n}", f"{u} <- {u} {u}", function, nonzero)
    expect(f"lshl_b{n}", f"{u} <- {u} u32", lambda a, b: a * 2 ** (b % n), nonzero)
    expect(f"lshr_b{n}", f"{u} <- {u} u32", lambda a, b: a // 2 ** (b % n), nonzero)
    expect(f"ashr_{i}", f"{i} <- {i} u32", lambda a, b: a // 2 ** (b % n), nonzero)
    expect(f"bfm_b{n}", f"{u} <- u32 u32", lambda a, b: int("0" + "1" * (a % n) + "0" * (b % n), 2))
    expect(f"bfe_{u}", f"{u} <- {u} u32", lambda a, b: bit_field(a, b, n, False), nonzero)
    expect(f"bfe_{i}", f"{i} <- {i} u32", lambda a, b: bit_field(a, b, n, True), nonzero)
    expect(f"brev_b{n}", f"{u} <- {u}", lambda a: int(digits(a, n)[::-1], 2))
    expect(f"wqm_b{n}", f"{u} <- {u}", lambda a: 15 * from_digits(quads(a, n), 16), nonzero)
    expect(f"quadmask_b{n}", f"{u} <- {u}", lambda a: from_digits(quads(a, n)), nonzero)
    expect(f"flbit_i32_b{n}", f"i32 <- {u}", lambda a: digits(a, n).find("1"))
    expect("flbit_i32" + "_i64" * (n == 64), f"i32 <- {i}", lambda a: digits(a, n).find("0" if a < 0 else "1"))
    expect(f"bitset0_b{n}", f"{u} <- u32", lambda a, old: old & ~(2 ** (a % n)), sees=("old",))
    expect(f"bitset1_b{n}", f"{u} <- u32", lambda a, old: old | 2 ** (a % n), sees=("old",))
    for digit in "01":
        expect(f"bcnt{digit}_i32_b{n}", f"i32 <- {u}", lambda a, digit=digit: digits(a, n).count(digit), nonzero)
        expect(f"ff{digit}_i32_b{n}", f"i32 <- {u}", lambda a, digit=digit: digits(a, n)[::-1].find(digit))
        expect(f"bitcmp{digit}_b{n}", f"<- {u} u32", lambda a, b, digit=digit: digits(a, n)[::-1][b % n] == digit)


_expect_at_width(32)
_expect_at_width(64)

for t in ("u32", "i32"):
    expect(f"add_{t}", f"{t} <- {t} {t}", operator.add, does_not_fit)
    expect(f"sub_{t}", f"{t} <- {t} {t}", operator.sub, does_not_fit)
    expect(f"mul_hi_{t}", f"{t} <- {t} {t}", lambda a, b: a * b // 2**32)
    expect(f"min_{t}", f"{t} <- {t} {t}", min, lambda exact, stored, a, b, target: a < b)
    # On a tie, the CDNA1 and CDNA2 guides clear SCC and the later ones set it.
    expect(f"max_{t}", f"{t} <- {t} {t}", max, lambda exact, stored, a, b, target: a > b - (target >= "gfx942"))
    for relation in ("eq", "lg", "gt", "ge", "lt", "le"):
        holds = getattr(operator, relation.replace("lg", "ne"))
        expect(f"cmp_{relation}_{t}", f"<- {t} {t}", holds)
        expect(f"cmpk_{relation}_{t}", f"<- {t} {t[0]}16", holds)
expect("cmp_eq_u64", "<- u64 u64", operator.eq)
expect("cmp_lg_u64", "<- u64 u64", operator.ne)

expect("addc_u32", "u32 <- u32 u32", lambda a, b, scc: a + b + scc, does_not_fit, sees=("scc",))
expect("subb_u32", "u32 <- u32 u32", lambda a, b, scc: a - b - scc, does_not_fit, sees=("scc",))
for shift in range(1, 5):
    expect(f"lshl{shift}_add_u32", "u32 <- u32 u32", lambda a, b, shift=shift: a * 2**shift + b, does_not_fit)
expect("mul_i32", "i32 <- i32 i32", operator.mul)
expect("abs_i32", "i32 <- i32", abs, nonzero)
expect("absdiff_i32", "i32 <- i32 i32", lambda a, b: abs(signed(a - b, 32)), nonzero)
expect("sext_i32_i8", "i32 <- u32", lambda a: signed(a, 8))
expect("sext_i32_i16", "i32 <- u32", lambda a: signed(a, 16))
expect("bitreplicate_b64_b32", "u64 <- u32", lambda a: 3 * from_digits(digits(a, 32), 4))
expect("pack_ll_b32_b16", "u32 <- u32 u32", lambda a, b: from_digits([b % 65536, a % 65536], 65536))
expect("pack_lh_b32_b16", "u32 <- u32 u32", lambda a, b: from_digits([b // 65536, a % 65536], 65536))
expect("pack_hh_b32_b16", "u32 <- u32 u32", lambda a, b: from_digits([b // 65536, a // 65536], 65536))

expect("movk_i32", "i32 <- i16", lambda k: k)
expect("cmovk_i32", "i32 <- i16", lambda k, scc, old: k if scc else old, sees=("scc", "old"))
expect("addk_i32", "i32 <- i16", operator.add, does_not_fit, sees=("old",))
expect("mulk_i32", "i32 <- i16", operator.mul, sees=("old",))
