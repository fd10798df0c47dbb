"""Conversions to and from fp8, bf8 and fp4, with scales and stochastic rounding."""

from __future__ import annotations

from cdna_emu.isa.formats import BF8, BFLOAT16, FLOAT16, FP4, FP8
from cdna_emu.isa.lanes import F32, U32, select
from cdna_emu.isa.semantics.registry import EXACT
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.convert import convert, pack_floats
from cdna_emu.isa.semantics.vector.framework import Operation, define_valu
from cdna_emu.isa.semantics.vector.kinds import Kind, floats

RULES = Rule.OWN_NANS | Rule.NEAREST | Rule.KEEPS_REST
SCALED = "unconfirmed: NaNs, and a scale whose exponent is 0 or 255"
STOCHASTIC = "unconfirmed: the top bits of the seed are added to the bits that are dropped"
WIDE = {"f32": Kind(F32, 32), "f16": floats(FLOAT16), "bf16": floats(BFLOAT16)}


def scale_factor(alu: Alu, scale: U32) -> F32:
    """The scale on the way to a wide format, and its inverse on the way from one.

    Only its exponent counts. That is read as E8M0, where 0 is 2^-127 and 255 is NaN.
    """
    exponent = scale.field(23, 8)
    bits = ((254 - exponent if alu.result.bits < 16 else exponent) << 23).max(1 << 22)
    if alu.result.format is FLOAT16:
        bits = bits.min(127 + 64 << 23)  # FP16_OVFL has to tell an overflow from infinity
    return select(exponent == 255, 0x7FC00000, bits).view(F32)


def times(value: F32, factor: F32) -> F32:
    """Hosts disagree on which of two NaNs a product keeps."""
    return value * select(value.is_nan(), 1.0, factor)


def unpack(pair: list[F32]) -> list[F32]:
    return pair


def round_stochastically(alu: Alu, a: F32, seed: U32) -> F32:
    alu.seed = seed
    return a


def scale_one(alu: Alu, a: F32, scale: U32) -> F32:
    return times(a, scale_factor(alu, scale))


def scale_pair(alu: Alu, pair: list[F32], scale: U32) -> list[F32]:
    factor = scale_factor(alu, scale)
    return [times(value, factor) for value in pair]


def scale_two(alu: Alu, low: F32, high: F32, scale: U32) -> list[F32]:
    return scale_pair(alu, [low, high], scale)


def scale_one_stochastically(alu: Alu, a: F32, seed: U32, scale: U32) -> F32:
    alu.seed = seed
    return scale_one(alu, a, scale)


def scale_pair_stochastically(alu: Alu, pair: list[F32], seed: U32, scale: U32) -> list[F32]:
    alu.seed = seed
    return scale_pair(alu, pair, scale)


def _pair(kind: Kind) -> Kind:
    return kind._replace(elements=2)


def _define(name: str, operation: Operation, *types: object, accuracy: str = SCALED, rules: Rule = RULES) -> None:
    define_valu(f"v_cvt_{name}", operation, types, rules, accuracy)


def _define_pairs(name: str, small: Kind) -> None:
    _define(f"scalef32_pk_{name}_f32", scale_two, F32, F32, U32, _pair(small))
    for wide_name, wide in WIDE.items():
        _define(f"scalef32_pk_{wide_name}_{name}", scale_pair, _pair(small), U32, _pair(wide))
        if wide.format:
            _define(f"scalef32_pk_{name}_{wide_name}", scale_pair, _pair(wide), U32, _pair(small))


def _define_eight_bit(name: str, small: Kind) -> None:
    whole = RULES | Rule.WHOLE
    _define(f"f32_{name}", convert, small, F32, accuracy=EXACT, rules=whole)
    _define(f"pk_f32_{name}", unpack, _pair(small), _pair(WIDE["f32"]), accuracy=EXACT, rules=whole)
    _define(f"pk_{name}_f32", pack_floats, F32, F32, _pair(small), accuracy=EXACT)
    _define(f"sr_{name}_f32", round_stochastically, F32, U32, small, accuracy=STOCHASTIC)
    _define_pairs(name, small)
    for wide_name in ("f32", "f16"):
        _define(f"scalef32_{wide_name}_{name}", scale_one, small, U32, WIDE[wide_name])
    for wide_name, wide in WIDE.items():
        _define(f"scalef32_sr_{name}_{wide_name}", scale_one_stochastically, wide, U32, U32, small, accuracy=STOCHASTIC)


def _define_all() -> None:
    _define_eight_bit("fp8", floats(FP8))
    _define_eight_bit("bf8", floats(BF8))
    _define_pairs("fp4", floats(FP4))
    for name, wide in WIDE.items():
        types = _pair(wide), U32, U32, floats(FP4, 2)
        _define(f"scalef32_sr_pk_fp4_{name}", scale_pair_stochastically, *types, accuracy=STOCHASTIC)
        if wide.format:
            _define(f"sr_{name}_f32", round_stochastically, F32, U32, wide, accuracy=STOCHASTIC)


_define_all()
