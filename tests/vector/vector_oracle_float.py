"""Expectations for float arithmetic and comparisons."""

import math
from fractions import Fraction
from functools import cache, partial, reduce

import numpy as np
from vector_numbers import INF, NAN, NEAREST, SIGNALLING, TOWARD_ZERO, parse_type, product, times_power_of_two, total
from vector_oracle import expect, family
from vector_oracle_integer import BINARY, TERNARY, UNARY, with_packed

ALL = "f16 f32 f64"
F16, F32, F64 = (parse_type(name).element for name in ALL.split())
FLUSHED, KEPT_IN_SOURCES, KEPT = 0, 1, 3


def fused(a, b, c):
    return total(product(a, b), c)


def legacy_product(a, b):
    return 0.0 if a == 0 or b == 0 else product(a, b)


def unfused(kind, multiply=product):
    def function(a, b, c, mode):
        saturate = mode.fp16_overflow and kind is F16
        return total(kind.flush(kind.round(multiply(a, b), mode.rounding(kind), saturate)), c)

    return {"function": function, "sees": ("mode",), "denormals": FLUSHED}


with_packed(family("add", ALL) + " pk_add_f16 pk_add_f32", BINARY, total)
with_packed(family("mul", ALL) + " pk_mul_f16 pk_mul_f32", BINARY, product)
expect("sub_f16 sub_f32", BINARY, lambda a, b: total(a, -b))
expect("subrev_f16 subrev_f32", BINARY, lambda a, b: total(b, -a))
expect("mul_legacy_f32", BINARY, legacy_product)
with_packed("fma_f32 fma_f64 fmaak_f32 fmamk_f32 fma_legacy_f16 pk_fma_f16 pk_fma_f32", TERNARY, fused)
with_packed("fmac_f32 fmac_f64 pk_fmac_f16", TERNARY, fused, accumulates=True)
expect("fma_f16", TERNARY, fused, keeps_rest=True)
expect("mad_f32 madak_f32 madmk_f32", TERNARY, **unfused(F32))
expect("mac_f32", TERNARY, **unfused(F32), accumulates=True)
expect("mad_legacy_f32", TERNARY, **unfused(F32, legacy_product))
expect("mad_f16 madak_f16 madmk_f16", TERNARY, **unfused(F16), keeps_rest=True)
expect("mac_f16", TERNARY, **unfused(F16), keeps_rest=True, accumulates=True)
expect("mad_legacy_f16", TERNARY, **unfused(F16))


def fused_through_f32(a, b, c, mode):
    return F32.round(fused(a, b, c), mode.rounding(F16))


expect("fma_mix_f32", "f32 <- mix mix mix", fused)
expect("fma_mixlo_f16", "f16 <- mix mix mix", fused_through_f32, sees=("mode",), keeps_rest=True)
expect("fma_mixhi_f16", "f16 <- mix mix mix", fused_through_f32, sees=("mode",), high_half=True)


def dot(a, b, c, order=(2, 0, 1)):
    terms = [F32.round(product(a[0], b[0])), F32.round(product(a[1], b[1])), F32.flush(c)]
    return reduce(lambda x, y: F32.round(total(x, y)), [terms[n] for n in order])


def half_dot(a, b, c, target):
    return dot(*([F16.flush(x) if target == "gfx90a" else x for x in pair] for pair in (a, b)), c)


half_dots = partial(expect, signature="f32 <- f16x2 f16x2 f32", function=half_dot, sees=("target",), rounding=NEAREST)
half_dots("dot2_f32_f16", denormals=KEPT_IN_SOURCES)
half_dots("dot2c_f32_f16", denormals=KEPT_IN_SOURCES, accumulates=True)
bf16_dots = partial(expect, signature="f32 <- bf16x2 bf16x2 f32", denormals=FLUSHED, rounding=NEAREST)
bf16_dots("dot2_f32_bf16", function=partial(dot, order=(0, 1, 2)))
bf16_dots("dot2c_f32_bf16", function=dot, accumulates=True)


def by_numpy(function):
    return lambda *arguments: float(function(*map(np.float64, arguments)))


for name, function in (("floor", np.floor), ("ceil", np.ceil), ("trunc", np.trunc), ("rndne", np.rint)):
    expect(family(name, ALL), UNARY, by_numpy(function))


def fraction(a, kind):
    below_one = kind.decode(kind.encode(1.0) - 1)
    return min(total(a, -float(np.floor(a))), below_one) if math.isfinite(a) else NAN


for kind, integer in ((F16, "i16"), (F32, "i32"), (F64, "i32")):
    expect(f"fract_{kind.name}", UNARY, partial(fraction, kind=kind))
    expect(f"ldexp_{kind.name}", f"$ <- $ {integer}", times_power_of_two)
    expect(f"frexp_mant_{kind.name}", UNARY, lambda a: math.frexp(a)[0])
    expect(f"frexp_exp_{integer}_{kind.name}", f"{integer} <- $", lambda a: math.frexp(a)[1])


def signed_order(number):
    return number, math.copysign(1, number)


def extreme(choose):
    def of_two(a, b, mode):
        if mode.ieee and (a is SIGNALLING or b is SIGNALLING):
            return NAN
        return b if a != a else a if b != b else choose(a, b, key=signed_order)

    return lambda *numbers, mode: reduce(partial(of_two, mode=mode), numbers)


def median(*three, mode):
    if any(map(math.isnan, three)):
        return extreme(min)(*three, mode=mode)
    others = list(three)
    others.remove(max(three))
    return max(others, key=signed_order)


def propagating(choose):
    return lambda *three: NAN if any(map(math.isnan, three)) else choose(three, key=signed_order)


for choose in (min, max):
    stem = choose.__name__
    with_packed(f"{family(stem, ALL)} pk_{stem}_f16", BINARY, extreme(choose), sees=("mode",))
    expect(f"{stem}3_f16 {stem}3_f32", TERNARY, extreme(choose), sees=("mode",))
    with_packed(f"{stem}imum3_f32 pk_{stem}imum3_f16", TERNARY, propagating(choose))
expect("med3_f16 med3_f32", TERNARY, median, sees=("mode",))


def cube(x, y, z):
    """The face, its two coordinates, and twice the major axis."""
    if abs(z) >= abs(x) and abs(z) >= abs(y):
        return (5.0, -x, -y, product(z, 2.0)) if z < 0 else (4.0, x, -y, product(z, 2.0))
    if abs(y) >= abs(x):
        return (3.0, x, -z, product(y, 2.0)) if y < 0 else (2.0, x, z, product(y, 2.0))
    return (1.0, z, -y, product(x, 2.0)) if x < 0 else (0.0, -z, -y, product(x, 2.0))


for index, name in enumerate(("id", "sc", "tc", "ma")):
    expect(f"cube{name}_f32", TERNARY, lambda x, y, z, index=index: cube(x, y, z)[index])


def sine(turns, ahead=0):
    if not math.isfinite(turns) or turns == ahead == 0:
        return turns * 0.0
    half_turns, rest = divmod(Fraction(turns) + ahead, Fraction(1, 2))
    return (-1) ** (half_turns % 2) * math.sin(math.tau * min(rest, Fraction(1, 2) - rest)) if rest else 0.0


def exp2(a):
    return 2.0 ** min(a, 1000) if a != INF else a


approximate = partial(expect, signature=UNARY, rounding=NEAREST, last_places=1)
for names, function in (
    ("rcp", by_numpy(np.reciprocal)),
    ("sqrt", by_numpy(np.sqrt)),
    ("rsq", by_numpy(lambda a: 1 / np.sqrt(a))),
):
    approximate(f"{names}_f16 {names}_f64", function=function)
    approximate(f"{names}_f32", function=function, denormals=FLUSHED)
approximate("rcp_iflag_f32", function=by_numpy(np.reciprocal), denormals=FLUSHED)
approximate("exp_f16", function=exp2)
approximate("exp_f32 exp_legacy_f32", function=exp2, denormals=FLUSHED)
approximate("log_f16", function=by_numpy(np.log2))
approximate("log_f32 log_legacy_f32", function=by_numpy(np.log2), denormals=FLUSHED)
approximate("sin_f16 sin_f32", function=sine)
approximate("cos_f16 cos_f32", function=partial(sine, ahead=Fraction(1, 4)))


@cache
def two_over_pi(bits=1201):
    """By Viete's product of nested square roots."""
    one = 1 << bits + 100
    root, result = 0, one
    for _ in range(bits // 2 + 40):
        root = math.isqrt((2 * one + root) * one)
        result = result * root // (2 * one)
    return Fraction(result >> 100, 1 << bits)


def two_over_pi_segment(angle, segment):
    exponent = F64.encode(abs(angle)) >> 52
    end = 53 * (segment % 32 + 1) + max(exponent - 1077, 0)
    digits = math.floor(two_over_pi() * 2**end) % 2**53
    return times_power_of_two(digits, 128 * (exponent >= 1968) - end) or 0.0


expect("trig_preop_f64", "f64 <- f64 u32", two_over_pi_segment, rounding=TOWARD_ZERO)

# test_vector_division.py runs these on all numbers, as the sequence that they are for.
expect("div_scale_f32 div_scale_f64", TERNARY, lambda a, b, c: (a, 0), carries=True, spread=0)
expect("div_fmas_f32 div_fmas_f64", TERNARY, fused, keeps_source_denormals=True)


def fix_up(quotient, denominator, numerator, kind):
    if denominator == 0 or numerator == 0 or not (math.isfinite(denominator) and math.isfinite(numerator)):
        return by_numpy(np.divide)(numerator, denominator)
    sign = math.copysign(1, denominator) * math.copysign(1, numerator)
    below, above = (kind.encode(abs(number)) >> kind.fraction_bits for number in (denominator, numerator))
    if kind is not F16 and below - above > kind.fraction_bits + 1 - kind.lowest_exponent:
        return times_power_of_two(sign, -3000)
    return math.copysign(quotient, sign) if math.isfinite(quotient) else times_power_of_two(sign, 3000)


expect("div_fixup_f16", TERNARY, partial(fix_up, kind=F16), keeps_rest=True)
expect("div_fixup_legacy_f16", TERNARY, partial(fix_up, kind=F16))
expect("div_fixup_f32", TERNARY, partial(fix_up, kind=F32))
expect("div_fixup_f64", TERNARY, partial(fix_up, kind=F64))


def in_class(a, classes, kind):
    if a != a:
        return classes >> (a is not SIGNALLING) & 1
    positive = ["zero", "denormal", "normal", "infinite"]
    size = positive[(a != 0) + (abs(a) >= kind.smallest_normal) + math.isinf(a)]
    bit = 6 + positive.index(size) if math.copysign(1, a) > 0 else 2 + positive[::-1].index(size)
    return classes >> bit & 1


# Each test holds for some of less, equal, greater and unordered.
OUTCOMES = {"f": "", "lt": "<", "eq": "=", "le": "<=", "gt": ">", "lg": "<>", "ge": ">=", "o": "<=>", "u": "?"}
OUTCOMES |= {"nge": "<?", "nlg": "=?", "ngt": "<=?", "nle": ">?", "neq": "<>?", "nlt": ">=?", "tru": "<=>?"}


def compare(a, b, outcomes):
    return ("<" if a < b else "=" if a == b else ">" if a > b else "?") in outcomes


for prefix in ("cmp", "cmpx"):
    for name, outcomes in OUTCOMES.items():
        expect(family(f"{prefix}_{name}", ALL), "mask <- $ $", partial(compare, outcomes=outcomes))
    for kind in (F16, F32, F64):
        expect(f"{prefix}_class_{kind.name}", "mask <- $ u32", partial(in_class, kind=kind), denormals=KEPT)
