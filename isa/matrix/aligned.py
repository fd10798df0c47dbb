"""gfx942's arithmetic on f16, bf16, xf32, fp8 and bf8: products are aligned to the largest and cut short.

`_general_step` follows docs/matrix-arithmetic.md in f64. `_ordinary_step` gets the same bits in 32-bit integers,
for finite inputs that are far from the ends of the f32 range.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from cdna_emu.isa.formats import FloatFormat
from cdna_emu.isa.lanes import (
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U32,
    U64,
    Bool,
    Integer,
    Variable,
    concatenate,
    counting,
    reserve,
    select,
)
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.matrix.job import Job, copy_registers
from cdna_emu.isa.matrix.planes import factors, magnitudes
from cdna_emu.isa.matrix.tiles import MIN_ROWS, Tile, accumulators, each_tile, steps
from cdna_emu.isa.targets import LANES, REGISTER_BYTES

_KEPT_BITS = 24  # of products and C, below the largest exponent
_SUM_BITS = 32  # of the products' sum, below the largest exponent
_RESULT_BITS = 31  # of the result, below its own exponent
_NO_EXPONENT = -400  # below that of any product
_EXPONENT_FIELD = 0x7F800000
# The exponent fields of the units given to a sum whose own unit is too small for an f32, and to one of zeros.
_TINY_SUM, _EMPTY_SUM = 1, 2


class _Factors:
    """A and B with their biased exponents, which are narrow so that one dword serves several rows of a tile."""

    def __init__(self, job: Job) -> None:
        self.a, self.b = factors(job, F32)
        self.step_length = min(job.depth, 128 // job.op.a_type.bits)
        self.groups = 2 if job.op.a_type.bits == 8 else 1  # even and odd products are aligned separately
        self.bias = sum(own.bias for own in job.formats)
        self._kind: type[Integer] = I32 if job.op.sparse else I16 if job.has_wide_range else I8
        self._per_dword = 32 // self._kind.bits
        self._mask = (1 << self._kind.bits) - 1
        self._a_exponents = self.a.map(self._kind, lambda value: self._exponent(value, job.formats[0]).to(self._kind))
        self._b_exponents = self.b.map(U32, lambda value: self._repeated(self._exponent(value, job.formats[1])))

    def _exponent(self, value: F32, own: FloatFormat) -> I32:
        """Positive, and for a zero so low that its sum with any other is negative."""
        exponent = ((abs(value).view(I32) >> 23) + (own.bias - 127)).clip(1, 2 * own.bias + 1)
        return select(value == 0.0, self._kind.limits()[0] // 2, exponent)

    def _repeated(self, exponent: I32) -> U32:
        return (exponent.view(U32) & self._mask) * (0xFFFFFFFF // self._mask)

    def largest_exponent(self, tile: Tile, first: U64 | int, adjust: Callable[[Integer], Integer]) -> U32:
        """For each result, `adjust` of a group's largest sum of exponents, which is negative if all products are 0."""
        dword_rows = tile.rows // self._per_dword
        sums = [
            tile.packed_a(self._a_exponents, first + k)
            + tile.b(self._b_exponents, first + k, dword_rows).view(self._kind)
            for k in range(0, self.step_length, self.groups)
        ]
        packed, bits = adjust(reduce(Integer.max, sums)).view(U32), self._kind.bits
        dwords = [packed.take(range(start, start + tile.width)) for start in range(0, packed.count, tile.width)]
        return concatenate([dword >> row * bits & self._mask for dword in dwords for row in range(self._per_dword)])


def aligned_steps(job: Job) -> None:
    """gfx942: products are cut to 24 bits below the largest exponent, and sums are rounded down before the last."""
    planes = _Factors(job)
    if not job.fast:
        with each_tile(job, MIN_ROWS, 64) as tile:
            tile.finish(_all_steps(tile, planes, _general_step), planes.a, planes.b)
        return
    _bail_unless_ordinary(job, planes)
    size = job.op.d_regs * REGISTER_BYTES
    # Where products can be tiny, it shows only afterwards whether they mattered, so D is written at the end.
    draft = job._replace(d=reserve(size)) if job.has_wide_range else job
    doubtful = Variable(Bool.of(False))
    with each_tile(draft, max(accumulators() // 2 // planes.groups, MIN_ROWS)) as tile:
        tile.write(_all_steps(tile, planes, partial(_ordinary_step, doubtful=doubtful)))
    if job.has_wide_range:
        job.bail_unless(~doubtful.get())
        copy_registers(job.d, draft.d, size)


def _all_steps(tile: Tile, planes: _Factors, step: Callable[[Tile, _Factors, U64 | int, F32], F32]) -> F32:
    total = Variable(tile.c(F32))
    with steps(tile.job.depth, planes.step_length) as first:
        total.set(step(tile, planes, first, total.get()))
    return total.get()


def _bail_unless_ordinary(job: Job, planes: _Factors) -> None:
    """Within these bounds nothing overflows, C is a multiple of the unit of an empty sum, and no unit is so large
    that C underflows in it."""
    least_c, greatest_c = magnitudes(job.c, job.op.d_regs * LANES)
    greatest_product = planes.a.magnitudes()[1] * planes.b.magnitudes()[1]
    job.bail_unless((greatest_product < 2.0**47) & (least_c >= 2.0**-102) & (greatest_c < 2.0**126))


def _floor(value: F32) -> I32:
    if emitter().has_fma:  # older hosts have no rounding instruction either
        return value.floor().chop(I32)
    whole = value.chop(I32)
    return select(whole.to(F32) > value, whole - 1, whole)


def _reciprocal(unit: I32) -> F32:
    """A unit is a power of two, held as the bits of an f32."""
    return ((254 << 23) - unit).view(F32)


def _shift(unit: I32, larger: I32) -> U32:
    """How far to shift a count to take it from one unit to a larger one."""
    return ((larger - unit).view(U32) >> 23).min(31)


def _ordinary_sum(tile: Tile, planes: _Factors, first: U64 | int) -> tuple[I32, I32]:
    """A group's sum as a whole number of units, and the unit."""

    def unit_field(largest: Integer) -> Integer:
        field = largest + (127 - planes.bias - _KEPT_BITS)
        return select(largest < 0, _EMPTY_SUM, field.max(_TINY_SUM) if tile.job.has_wide_range else field)

    unit = (planes.largest_exponent(tile, first, unit_field) << 23).view(I32)
    scale, total = _reciprocal(unit), Variable(I32.of(0, tile.count))
    with counting(planes.step_length, planes.groups) as k:
        total.set(total.get() + (tile.a(planes.a, k + first) * tile.b(planes.b, k + first) * scale).chop(I32))
    return total.get(), unit


def _ordinary_step(tile: Tile, planes: _Factors, first: U64 | int, c: F32, doubtful: Variable[Bool]) -> F32:
    total, sum_unit = _ordinary_sum(tile, planes, first)
    if planes.groups == 2:
        even_unit, (odd, odd_unit) = sum_unit, _ordinary_sum(tile, planes, first + 1)
        sum_unit = even_unit.max(odd_unit)
        total = (total >> _shift(even_unit, sum_unit)) + (odd >> _shift(odd_unit, sum_unit))

    # Count in the sum's unit if C is then below 2^30, and otherwise in the unit that puts C just below it.
    # C is cut short only when its exponent is not the largest, and then the unit is the sum's.
    unit = sum_unit.max((c.view(I32) & _EXPONENT_FIELD) - (29 << 23))
    shift, scaled = _shift(sum_unit, unit), c * _reciprocal(unit)
    if planes.groups == 2:
        scaled = select(abs(scaled) < 0.5, 0.0, scaled)
    if tile.job.has_wide_range:  # a tiny sum is not exact, which matters unless C dwarfs it
        doubtful.set(doubtful.get() | ((sum_unit == _TINY_SUM << 23) & (shift < 31)).any())
    result = (total >> shift) + _floor(scaled)

    # Hardware keeps three bits below this unit, and one fewer for each bit that the result has above 29.
    # They can only break a tie, so it is enough to make the result odd if any is set.
    dropped = (total << 1 << (shift ^ 31)).view(U32)
    kept = dropped >> 29 >> (abs(result).view(U32) >> 29)
    return (result | kept.min(1).view(I32)).to(F32) * unit.view(F32)


def _power(exponent: I32) -> F64:
    return ((exponent + 1023).to(I64) << 52).view(F64)


def _round_down(value: F64, exponent: I32) -> F64:
    """To a multiple of a power of two."""
    return (value * _power(-exponent)).floor() * _power(exponent)


def _general_sum(tile: Tile, planes: _Factors, first: U64 | int) -> tuple[F64, I32]:
    """A group's sum, and the largest exponent of its products. Infinities and NaNs pass through."""
    largest = planes.largest_exponent(tile, first, lambda largest: largest.max(0)).view(I32)
    exponent = select(largest == 0, _NO_EXPONENT, largest - planes.bias)
    scale, total = _power(_KEPT_BITS - exponent), Variable(F64.of(0.0, tile.count))
    with counting(planes.step_length, planes.groups) as k:
        product = tile.a(planes.a, k + first).to(F64) * tile.b(planes.b, k + first).to(F64)
        if tile.job.has_wide_range:
            product = product * 2.0**896 * 2.0**-896  # overflows from 2^128 on
        total.set(total.get() + (product * scale).trunc())
    return total.get() * _power(exponent - _KEPT_BITS), exponent


def _general_step(tile: Tile, planes: _Factors, first: U64 | int, c: F32) -> F32:
    total, exponent = _general_sum(tile, planes, first)
    if planes.groups == 2:
        odd, odd_exponent = _general_sum(tile, planes, first + 1)
        exponent = exponent.max(odd_exponent)
        total = _round_down(total, exponent - _KEPT_BITS) + _round_down(odd, exponent - _KEPT_BITS)
    c_exponent = (abs(c).view(I32) >> 23).max(1) - 127
    top = exponent.max(c_exponent)
    if planes.groups == 2:
        c = select(c_exponent < top - (_KEPT_BITS + 1), 0.0, c)
    result = _round_down(total, top - _SUM_BITS) + _round_down(c.to(F64), top - _KEPT_BITS)
    own = ((abs(result).view(I64) >> 52).to(I32) - 1023).clip(-126, 128)
    return (_round_down(result, own - _RESULT_BITS) + 0.0).to(F32)
