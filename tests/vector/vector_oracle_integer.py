"""Expectations for the integer and bitwise opcodes."""

import operator as op
from functools import partial

from vector_oracle import expect, family, next_random

UNARY, BINARY, TERNARY = "$ <- $", "$ <- $ $", "$ <- $ $ $"
ALL = "u16 i16 u32 i32"
saturating = partial(expect, saturates=True)


def with_packed(names, signature, function, **options):
    """Names that start with pk_ work on pairs."""
    for name in names.split():
        packed = name.startswith("pk_")
        expect(name, signature.replace("$", "$x2") if packed else signature, function, packed=packed, **options)


def multiply_add(a, b, c):
    return a * b + c


with_packed(family("add", ALL) + " pk_add_u16 pk_add_i16", BINARY, op.add, saturates=True)
with_packed(family("sub", ALL) + " pk_sub_u16 pk_sub_i16", BINARY, op.sub, saturates=True)
saturating("subrev_u16 subrev_u32", BINARY, lambda a, b: b - a)
with_packed("mul_lo_u16 pk_mul_lo_u16", BINARY, op.mul, saturates=True)
expect("mul_lo_u32", BINARY, op.mul)
expect("mul_hi_u32 mul_hi_i32", BINARY, lambda a, b: a * b // 2**32)
with_packed("mad_legacy_u16 mad_legacy_i16 pk_mad_u16 pk_mad_i16", TERNARY, multiply_add, saturates=True)
saturating("mad_u16 mad_i16", TERNARY, multiply_add, keeps_rest=True)
for sign in "ui":
    saturating(f"mul_{sign}32_{sign}24", f"{sign}32 <- $ $", op.mul)
    expect(f"mul_hi_{sign}32_{sign}24", f"{sign}32 <- $ $", lambda a, b: a * b // 2**32)
    saturating(f"mad_{sign}32_{sign}24 mad_{sign}32_{sign}16", f"{sign}32 <- $ $ {sign}32", multiply_add)


def with_carry(exact, bits=32):
    return exact, exact >> bits & 1


carrying = partial(saturating, carries=True)
carrying("add_co_u32", BINARY, lambda a, b: with_carry(a + b))
carrying("sub_co_u32", BINARY, lambda a, b: with_carry(a - b))
carrying("subrev_co_u32", BINARY, lambda a, b: with_carry(b - a))
carrying("addc_co_u32", "$ <- $ $ mask", lambda a, b, c: with_carry(a + b + c))
carrying("subb_co_u32", "$ <- $ $ mask", lambda a, b, c: with_carry(a - b - c))
carrying("subbrev_co_u32", "$ <- $ $ mask", lambda a, b, c: with_carry(b - a - c))
carrying("mad_u64_u32", "u64 <- $ $ u64", lambda a, b, c: with_carry(a * b + c, 64))
carrying("mad_i64_i32", "i64 <- $ $ i64", lambda a, b, c: with_carry(a * b + c, 64))

expect("add3_u32", TERNARY, lambda a, b, c: a + b + c)
expect("xad_u32", TERNARY, lambda a, b, c: (a ^ b) + c)
expect("add_lshl_u32", TERNARY, lambda a, b, n: (a + b) * 2 ** (n % 32))
expect("lshl_add_u32", TERNARY, lambda a, n, c: a * 2 ** (n % 32) + c)
expect("lshl_add_u64", "$ <- $ u32 $", lambda a, n, c: a * (1, 2, 4, 8, 16, 1, 1, 1)[n % 8] + c)

with_packed(family("min", ALL) + " pk_min_u16 pk_min_i16", BINARY, min)
with_packed(family("max", ALL) + " pk_max_u16 pk_max_i16", BINARY, max)
expect(family("min3", ALL), TERNARY, min)
expect(family("max3", ALL), TERNARY, max)
expect(family("med3", ALL), TERNARY, lambda *three: sorted(three)[1])

expect("mov_b32 mov_b64 accvgpr_mov_b32 accvgpr_read_b32 accvgpr_write_b32", UNARY, lambda a: a)
expect("pk_mov_b32", "u32x2 <- u32x2 u32x2", lambda a, b: [a[0], b[0]])
expect("cndmask_b32", "$ <- $ $ mask", lambda a, b, chosen: b if chosen else a)
expect("not_b32", UNARY, op.invert)
expect("and_b32", BINARY, op.and_)
expect("or_b32", BINARY, op.or_)
expect("xor_b32", BINARY, op.xor)
expect("xnor_b32", BINARY, lambda a, b: ~a ^ b)
expect("or3_b32", TERNARY, lambda a, b, c: a | b | c)
expect("and_or_b32", TERNARY, lambda a, b, c: (a & b) | c)
expect("lshl_or_b32", TERNARY, lambda a, n, c: a * 2 ** (n % 32) | c)
expect("bfi_b32", TERNARY, lambda mask, a, b: b ^ ((a ^ b) & mask))
expect("prng_b32", UNARY, next_random)


def truth_table(a, b, c, table):
    return sum((table >> 4 * (a >> n & 1) + 2 * (b >> n & 1) + (c >> n & 1) & 1) << n for n in range(32))


expect("bitop3_b16 bitop3_b32", TERNARY, truth_table, sees=("table",))


def shifts(bits, signature, prefix=""):
    with_packed(f"{prefix}lshlrev_b{bits}", signature, lambda n, a: a * 2 ** (n % bits))
    with_packed(f"{prefix}lshrrev_b{bits} {prefix}ashrrev_i{bits}", signature, lambda n, a: a // 2 ** (n % bits))


shifts(16, BINARY)
shifts(16, BINARY, "pk_")
shifts(32, BINARY)
shifts(64, "$ <- u32 $")
expect("alignbit_b32", "$ <- $ $ u16", lambda high, low, n: (high * 2**32 + low) >> n % 32)
expect("alignbyte_b32", "$ <- $ $ u16", lambda high, low, n: (high * 2**32 + low) >> n % 4 * 8)
expect("bfm_b32", BINARY, lambda width, low: (2 ** (width % 32) - 1) * 2 ** (low % 32))
expect("bfe_u32", TERNARY, lambda a, low, width: (a >> low % 32) % 2 ** (width % 32))


def signed_field(a, low, width):
    half = 2 ** (width % 32) // 2
    return ((a >> low % 32) + half) % (2 * half) - half if half else 0


expect("bfe_i32", TERNARY, signed_field)
expect("bfrev_b32", UNARY, lambda a: int(f"{a:032b}"[::-1], 2))
expect("bcnt_u32_b32", BINARY, lambda a, b: a.bit_count() + b)
expect("ffbh_u32", UNARY, lambda a: f"{a:032b}".find("1"))
expect("ffbl_b32", UNARY, lambda a: f"{a:032b}"[::-1].find("1"))
expect("ffbh_i32", UNARY, lambda a: f"{a % 2**32:032b}".find("0" if a < 0 else "1"))
expect("mbcnt_lo_u32_b32", BINARY, lambda a, b, lane: (a % 2**lane).bit_count() + b, sees=("lane",))
expect("mbcnt_hi_u32_b32", BINARY, lambda a, b, lane: ((a << 32) % 2**lane).bit_count() + b, sees=("lane",))


def permute(high, low, selectors):
    choices = low + high
    choices += [255 * (choices[n] >= 128) for n in (1, 3, 5, 7)] + [0, 255]
    return [choices[min(selector, 13)] for selector in selectors]


expect("perm_b32", "u8x4 <- u8x4 u8x4 u8x4", permute)


def dot(a, b, c):
    return sum(map(op.mul, a, b)) + c


for count, bits in ((2, 16), (4, 8), (8, 4)):
    for sign in "ui":
        saturating(f"dot{count}_{sign}32_{sign}{bits}", f"{sign}32 <- $x{count} $x{count} {sign}32", dot)
    saturating(f"dot{count}c_i32_i{bits}", f"i32 <- $x{count} $x{count} i32", dot, accumulates=True)


def differences(a, b, c):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True)) + c


def masked_differences(a, b, c):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True) if y) + c


def sliding(function):
    return lambda a, b, c: [function(a[n : n + 4], b, c[n]) for n in range(4)]


saturating("sad_u32", TERNARY, lambda a, b, c: abs(a - b) + c)
saturating("sad_u16", "u32 <- u16x2 u16x2 u32", differences)
saturating("sad_u8", "u32 <- u8x4 u8x4 u32", differences)
saturating("sad_hi_u8", "u32 <- u8x4 u8x4 u32", lambda a, b, c: differences(a, b, 0) * 2**16 + c)
saturating("msad_u8", "u32 <- u8x4 u8x4 u32", masked_differences)
saturating("qsad_pk_u16_u8", "u16x4 <- u8x8 u8x4 u16x4", sliding(differences))
saturating("mqsad_pk_u16_u8", "u16x4 <- u8x8 u8x4 u16x4", sliding(masked_differences))
saturating("mqsad_u32_u8", "u32x4 <- u8x8 u8x4 u32x4", sliding(masked_differences))
expect("lerp_u8", "u8x4 <- u8x4 u8x4 u8x4", lambda a, b, c: [(a[n] + b[n] + c[n] % 2) // 2 for n in range(4)])


def limited(numbers, low, high):
    return [min(max(number, low), high) for number in numbers]


expect("cvt_pk_u16_u32", "u16x2 <- $ $", lambda *two: limited(two, 0, 65535))
expect("cvt_pk_i16_i32", "i16x2 <- $ $", lambda *two: limited(two, -32768, 32767))
expect("sat_pk_u8_i16", "u8x2 <- i16x2", lambda two: limited(two, 0, 255))
shifting = partial(expect, signature="u8x2 <- i32 i32 u32", keeps_rest=True)
shifting("ashr_pk_u8_i32", function=lambda a, b, n: limited((a >> n % 32, b >> n % 32), 0, 255))
shifting("ashr_pk_i8_i32", function=lambda a, b, n: limited((a >> n % 32, b >> n % 32), -128, 127))

TESTS = {name: getattr(op, name) for name in ("lt", "eq", "le", "gt", "ne", "ge")}
TESTS |= {"f": lambda a, b: False, "t": lambda a, b: True}
for name, test in TESTS.items():
    for prefix in ("cmp", "cmpx"):
        expect(family(f"{prefix}_{name}", ALL + " u64 i64"), "mask <- $ $", test)
