"""From the value that a definition gives to the bits of its destination."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_

from cdna_emu.isa.formats import FLOAT16
from cdna_emu.isa.lanes import F32, I32, U16, U32, U64, Float, Integer, Value, select
from cdna_emu.isa.lanes.ieee import INFINITY, default_nan, quieted
from cdna_emu.isa.semantics.machine import Unsupported
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.kinds import F
from cdna_emu.isa.semantics.vector.parts import flushed_code, sdwa_part

HIGH_HALF_CLEARED = "unconfirmed: a result in the low half clears the high half, on which the guides are silent"
_PAD, _SIGN_EXTEND, _PRESERVE = range(3)


def next_random(seed: U32) -> U32:
    """One step of the shift register behind v_prng_b32 and stochastic rounding."""
    return seed << 1 ^ select(seed.bit(31), U32.of(197), 0)


def settle_nans(alu: Alu, value: F, operands: Sequence[Value]) -> F:
    """Hosts differ in the NaNs that they make, so give the first NaN operand, quieted, or else the default one."""
    if Rule.OWN_NANS in alu.rules or alu.rules_out(value.is_nan()):
        return value
    nan = default_nan(value)
    for operand in reversed(operands):
        if isinstance(operand, type(value)):
            nan = select(operand.is_nan(), operand, nan)
    return select(value.is_nan(), quieted(nan), value)


def _multiplied(alu: Alu, value: Float, factor: float) -> Float:
    """A NaN is left as it is, and so is an overflow of f16, which FP16_OVFL has to tell from infinity."""
    limit = 2.0**64 if alu.result.format is FLOAT16 else INFINITY
    return select(abs(value) < limit, value * factor, value)


def _clamped(alu: Alu, value: Float) -> Float:
    limited = value.clip(0.0, 1.0)
    return limited if alu.mode.dx10_clamp else select(value.is_nan(), value, limited)


def float_code(alu: Alu, value: Float, keeps_zero_sign: bool = True) -> Integer:
    """Rounded to the result's format, and flushed if the mode or the instruction says so."""
    kind = alu.result
    code: Integer
    if kind.format:
        saturate = alu.mode.fp16_overflow and kind.mode_width <= 16
        code = alu.format_of(kind.format).encode(
            value.to(F32), alu.rounding if alu.seed is None else alu.seed, saturate
        )
        if alu.seed is not None:
            alu.seed = next_random(alu.seed)
    else:
        code = value.view(U64 if kind.bits == 64 else U32)
    return flushed_code(code, kind, keeps_zero_sign) if alu.flushes(kind, output=True) or not keeps_zero_sign else code


def encode(alu: Alu, value: Value) -> Integer:
    """One element, with zeros above it."""
    if isinstance(value, Float):
        if alu.output_factor:
            value = _multiplied(alu, value, alu.output_factor)
        if alu.field("clamp") and alu.result.bits >= 16:
            value = _clamped(alu, value)
        return float_code(alu, value, keeps_zero_sign=not alu.output_factor)
    bits = alu.result.bits
    if alu.result.format:  # the code of a float, which is decoded only if it must be
        if alu.field("clamp"):
            return encode(alu, alu.result.format.decode(value.to(U32)))
        if alu.flushes(alu.result, output=True):
            value = flushed_code(value.to(U32), alu.result)
    if value.bits == bits:
        return value.view({16: U16, 32: U32, 64: U64}[bits])
    return value.to(U32) & (1 << bits) - 1


def _insert(alu: Alu, part: U32, low: int, width: int, rest: int) -> U32:
    field = (1 << width) - 1 << low
    if rest == _SIGN_EXTEND:
        return part.view(I32).field(0, width).view(U32) << low
    placed = part << low & field
    return placed | alu.machine.read("dst", U32) & ~field if rest == _PRESERVE else placed


def _placed(alu: Alu, word: U32) -> U32:
    """A result of at most 32 bits, where SDWA or op_sel puts it in its register."""
    width = alu.result.total_bits
    if alu.shape.form == "sdwa":
        (low, width), rest = sdwa_part(alu, "dst_sel"), alu.field("dst_unused")
        if rest > _PRESERVE:
            raise Unsupported(f"dst_unused {rest} is reserved")
        return word if width == 32 else _insert(alu, word, low, width, rest)
    if width == 32:
        return word
    low = 16 if Rule.HIGH_HALF in alu.rules else 16 * alu.flag("op_sel", 3)
    if width == 8:
        low += 8 * alu.flag("op_sel", 2)
    return _insert(alu, word, low, width, _PRESERVE) if low or Rule.KEEPS_REST in alu.rules else word


def registers(alu: Alu, values: Sequence[Value]) -> list[Integer]:
    """The dwords to write to the destination."""
    kind, codes = alu.result, [encode(alu, value) for value in values]
    if kind.bits == 64:
        return [codes[0].to(U32), (codes[0] >> 32).to(U32)]  # LLVM compiles this in half the time of a shuffle
    if kind.packed and kind.bits == 16:
        codes = [codes[0].to(U16).view(U32)]
    elif kind.bits < 32:
        shifted = [code.to(U32) << n * kind.bits for n, code in enumerate(codes)]
        step = 32 // kind.bits
        codes = [reduce(or_, shifted[start : start + step]) for start in range(0, len(shifted), step)]
    if Rule.WHOLE in alu.rules:
        alu.field("dst_sel")
        alu.field("dst_unused")
    elif kind.total_bits <= 32:
        return [_placed(alu, codes[0].to(U32))]
    return codes
