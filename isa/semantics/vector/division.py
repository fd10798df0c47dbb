"""The three helpers that make v_rcp and a few fused multiply-adds into IEEE division.

The guides' conditions and factors cannot give the IEEE result. These are the ones that AMD's rocjitsu project
measured on RDNA hardware, for which LLVM emits the same sequence.
"""

from __future__ import annotations

from cdna_emu.isa.formats import Rounding
from cdna_emu.isa.lanes import F32, F64, U32, U64, Bool, ieee, select
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import F16, F

_ACCURACY = "unconfirmed: the whole division sequence is exact, but this step follows RDNA hardware"
_FIXUP = Rule.ROUNDS | Rule.OWN_NANS
# By width: the scale's exponent, the gap in exponents that calls for it, and the exponent field of a tiny numerator.
_LIMITS = {32: (64, 96, 24), 64: (128, 768, 53)}


def _extreme(denominator: F, numerator: F) -> Bool:
    """False if both are so near to 1 that their quotient needs no care."""
    reach, place = _LIMITS[numerator.bits][1] // 2 - 1, ieee.fraction_bits(numerator) + 1
    lowest = ieee.bias(numerator) - reach << place
    below, above = ((x.view(U64 if x.bits == 64 else U32) << 1) - lowest for x in (denominator, numerator))
    return below.max(above) >= 2 * reach << place


@valu(v_div_scale_f32=F32, v_div_scale_f64=F64, rules=Rule.ROUNDS | Rule.OWN_NANS, accuracy=_ACCURACY)
def scale(alu: Alu, value: F, denominator: F, numerator: F) -> tuple[F, Bool]:
    """Scales one of the two away from the ends of the range. The mask says that the quotient is scaled too."""
    if alu.rules_out(_extreme(denominator, numerator)):
        return value, Bool.of(False)
    step, wide_gap, tiny = _LIMITS[value.bits]
    below, above = ieee.exponent_field(denominator), ieee.exponent_field(numerator)
    huge_quotient, tiny_quotient = above - below >= wide_gap, below - above >= wide_gap
    is_denominator = ieee.bits_of(value) == ieee.bits_of(denominator)
    up, down, same = value.of(2.0**step), value.of(2.0**-step), value.of(1.0)
    factor = select((above <= tiny) | (below == 0), up, same)
    factor = select(tiny_quotient, select(is_denominator, same, up), factor)
    factor = select(below >= 2 * ieee.bias(value) - 1, select(tiny_quotient & ~is_denominator, same, down), factor)
    factor = select(huge_quotient, select(is_denominator, up, same), factor)
    result = select(value.is_nan(), value, value * factor)
    zero = value.of(0)
    return select(
        (denominator == zero) | (numerator == zero), ieee.default_nan(value), result
    ), huge_quotient | tiny_quotient


@valu(v_div_fmas_f32=F32, v_div_fmas_f64=F64, rules=Rule.ROUNDS | Rule.KEEPS_INPUTS, accuracy=_ACCURACY)
def correct_and_unscale(alu: Alu, a: F, b: F, estimate: F, was_scaled: Bool) -> F:
    total = a.fma(b, estimate)
    if alu.rules_out(was_scaled):
        return total
    step = 2.0 ** _LIMITS[a.bits][0]
    lowered = total * (1 / step)
    if alu.rounding is Rounding.NEAREST_EVEN:
        # A denormal result is rounded twice, which matters if the first rounding made a tie.
        half_unit = alu.result.smallest_normal * step * 2.0 ** -(alu.result.fraction_bits + 1)
        error = a.fma(b, estimate - total)
        false_tie = (abs(total - lowered * step) == half_unit) & (error != error.of(0))
        lowered = select(false_tie, ((total + a.of(half_unit).copysign(error)) * (1 / step)).copysign(total), lowered)
    return select(was_scaled, select(abs(estimate) >= 2.0, total * step, lowered), total)


@valu(v_div_fixup_f32=F32, v_div_fixup_f64=F64, v_div_fixup_legacy_f16=F16, rules=_FIXUP, accuracy=_ACCURACY)
@valu(v_div_fixup_f16=F16, rules=_FIXUP | Rule.KEEPS_REST, accuracy=_ACCURACY)
def fix_up(alu: Alu, quotient: F, denominator: F, numerator: F) -> F:
    """Gives the quotient its sign, and replaces it where the operands settle the result."""
    sign = (ieee.bits_of(denominator) ^ ieee.bits_of(numerator)).view(type(quotient))
    if alu.rules_out(_extreme(denominator, numerator) | ~quotient.is_finite()):
        return quotient.copysign(sign)
    gap = ieee.exponent_field(denominator) - ieee.exponent_field(numerator)
    underflows = gap > ieee.bias(quotient) + ieee.fraction_bits(quotient)
    tiny = alu.result.smallest_normal
    root = select(underflows, quotient.of(tiny), 1 / tiny)  # its square is out of range, and rounds as MODE says
    result = select(underflows | ~quotient.is_finite(), root.copysign(sign) * root, quotient)
    is_zero = (numerator == numerator.of(0)) | ~denominator.is_finite()
    is_infinite = (denominator == denominator.of(0)) | ~numerator.is_finite()
    result = select(is_zero, 0.0, select(is_infinite, ieee.INFINITY, result)).copysign(sign)
    result = select(is_zero & is_infinite, ieee.default_nan(result), result)
    for operand in (denominator, numerator):
        result = select(operand.is_nan(), ieee.quieted(operand), result)
    return result
