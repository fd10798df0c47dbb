"""gfx942's arithmetic on f16, bf16, xf32, fp8 and bf8: products are aligned to the largest and cut short.

`_general_step` follows docs/matrix-arithmetic.md in f64. `_ordinary_step` gets the same bits in 32-bit integers,
for finite inputs that are far from the ends of the f32 range.
"""

from __future__ import annotations

from functools import reduce
from typing import Generic, NamedTuple

from cdna_emu.isa.formats import FloatFormat
from cdna_emu.isa.lanes import F32, F64, I8, I16, I32, I64, U32, U64, Integer, Variable, concatenate, counting, select
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.lanes.values import V
from cdna_emu.isa.matrix.job import Job
from cdna_emu.isa.matrix.planes import Plane, factors, magnitudes
from cdna_emu.isa.matrix.tiles import MIN_ROWS, Tile, each_tile
from cdna_emu.isa.targets import LANES

_KEPT_BITS = 24  # of products and C, below the largest exponent
_SUM_BITS = 32  # of the products' sum, below the largest exponent
_RESULT_BITS = 31  # of the result, below its own exponent
_NO_EXPONENT = -400  # below that of any product


class _Factors(NamedTuple, Generic[V]):
    """A and B with their exponents. Those are positive, and for a zero so low that its sum with any is negative."""

    a: Plane[V]
    b: Plane[V]
    a_exponents: Plane[Integer]
    b_exponents: Plane[U32]  # each is repeated to fill a dword, since A's are read for several rows at once


def aligned_steps(job: Job) -> None:
    a, b = factors(job, F32)
    if job.fast:
        _bail_unless_ordinary(job, a, b)
    exponents = _exponents(job, a, b)
    length = _step_length(job)
    if job.fast:
        ordinary = _Factors(a, b, *exponents)
        with each_tile(job, MIN_ROWS) as tile:
            total = Variable(tile.c(F32))
            with counting(job.depth, length) as first:
                total.set(_ordinary_step(tile, ordinary, first, total.get()))
            tile.write(total.get())
        return
    general = _Factors(a.map(F64, _widen), b.map(F64, _widen), *exponents)
    with each_tile(job, MIN_ROWS, 64) as tile:
        total = Variable(tile.c(F32))
        with counting(job.depth, length) as first:
            total.set(_general_step(tile, general, first, total.get()))
        tile.finish(total.get(), a, b)


def _widen(value: F32) -> F64:
    return value.to(F64)


def _step_length(job: Job) -> int:
    return min(job.depth, 128 // job.op.a_type.bits)


def _groups(job: Job) -> int:
    """Eight-bit forms align the even and the odd products separately."""
    return 2 if job.op.a_type.bits == 8 else 1


def _bail_unless_ordinary(job: Job, a: Plane[F32], b: Plane[F32]) -> None:
    """Within these bounds, every unit and its reciprocal are normal numbers, and scaling C neither underflows nor
    loses bits where all products are zero."""
    (least_a, greatest_a), (least_b, greatest_b) = a.magnitudes(), b.magnitudes()
    least_c, greatest_c = magnitudes(job.c, job.op.d_regs * LANES)
    ordinary = (greatest_a * greatest_b < 2.0**47) & (least_c >= 2.0**-103) & (greatest_c < 2.0**126)
    job.bail_unless(ordinary & (least_a * least_b >= 2.0**-100) if job.has_wide_range else ordinary)


def _exponents(job: Job, a: Plane[F32], b: Plane[F32]) -> tuple[Plane[Integer], Plane[U32]]:
    kind: type[Integer] = I32 if job.op.sparse else I16 if job.has_wide_range else I8

    def exponent(value: F32, own: FloatFormat) -> I32:
        field = abs(value).view(I32) >> 23
        finite = (field + (own.bias - 127)).max(1)
        return select(value == 0.0, kind.limits()[0] // 2, finite if job.fast else finite.min(2 * own.bias + 1))

    def repeated(value: F32) -> U32:
        mask = (1 << kind.bits) - 1
        return (exponent(value, job.formats[1]).view(U32) & mask) * (0xFFFFFFFF // mask)

    return a.map(kind, lambda value: exponent(value, job.formats[0]).to(kind)), b.map(U32, repeated)


def _largest_exponent(tile: Tile, planes: _Factors[V], first: U64) -> I32:
    """The largest of a group's sums of biased exponents, or 0 if all its products are zero."""
    job, kind = tile.job, planes.a_exponents.kind
    per_dword = 32 // kind.bits
    sums = [
        tile.packed_a(planes.a_exponents, first + k)
        + tile.b(planes.b_exponents, first + k, tile.rows // per_dword).view(kind)
        for k in range(0, _step_length(job), _groups(job))
    ]
    packed = reduce(Integer.max, sums).max(0).view(U32)
    dwords = [packed.take(range(start, start + tile.width)) for start in range(0, packed.count, tile.width)]
    return concatenate([dword.field(row * kind.bits, kind.bits) for dword in dwords for row in range(per_dword)]).view(
        I32
    )


def _bias(job: Job) -> int:
    return sum(kind.bias for kind in job.formats)


def _floor(value: F32) -> I32:
    if emitter().has_fma:  # older hosts have no rounding instruction either
        return value.floor().chop(I32)
    whole = value.chop(I32)
    return select(whole.to(F32) > value, whole - 1, whole)


def _unit(field: I32) -> F32:
    """The power of two with this exponent field."""
    return (field << 23).view(F32)


def _per_unit(field: I32) -> F32:
    return ((254 << 23) - (field << 23)).view(F32)


def _ordinary_sum(tile: Tile, planes: _Factors[F32], first: U64) -> tuple[I32, I32]:
    """A group's sum as a whole number of units, and the unit's exponent field."""
    job = tile.job
    largest = _largest_exponent(tile, planes, first)
    unit = select(largest == 0, 1, largest + (127 - _bias(job) - _KEPT_BITS))
    scale, total = _per_unit(unit), Variable(I32.of(0, tile.count))
    with counting(_step_length(job), _groups(job)) as k:
        total.set(total.get() + (tile.a(planes.a, first + k) * tile.b(planes.b, first + k) * scale).chop(I32))
    return total.get(), unit


def _ordinary_step(tile: Tile, planes: _Factors[F32], first: U64, c: F32) -> F32:
    groups = [_ordinary_sum(tile, planes, first + group) for group in range(_groups(tile.job))]
    total, sum_unit = groups[0]
    if len(groups) > 1:
        odd, odd_unit = groups[1]
        even_unit, sum_unit = sum_unit, sum_unit.max(odd_unit)
        total = (total >> (sum_unit - even_unit).min(31)) + (odd >> (sum_unit - odd_unit).min(31))

    # Count in the sum's unit if C is then below 2^30, and otherwise in the unit that puts C just below it.
    # C is cut short only when its exponent is not the largest, and then the unit is the sum's.
    unit = sum_unit.max((abs(c).view(I32) >> 23) - 29)
    shift = (unit - sum_unit).min(31)
    scaled = c * _per_unit(unit)
    if len(groups) > 1:
        scaled = select(abs(scaled) < 0.5, 0.0, scaled)
    result = (total >> shift) + _floor(scaled)

    # Hardware keeps three bits below this unit, and one fewer for each bit that the result has above 29.
    # They can only break a tie, so it is enough to make the result odd if any is set.
    dropped = (total << 1 << (shift ^ 31)).view(U32)
    kept = dropped >> 29 >> (abs(result).view(U32) >> 29)
    return (result | kept.min(1).view(I32)).to(F32) * _unit(unit)


def _power(exponent: I32) -> F64:
    return ((exponent + 1023).to(I64) << 52).view(F64)


def _round_down(value: F64, exponent: I32) -> F64:
    """To a multiple of a power of two."""
    return (value * _power(-exponent)).floor() * _power(exponent)


def _general_sum(tile: Tile, planes: _Factors[F64], first: U64) -> tuple[F64, I32]:
    """A group's sum, and the largest exponent of its products. Infinities and NaNs pass through."""
    job = tile.job
    largest = _largest_exponent(tile, planes, first)
    exponent = select(largest == 0, _NO_EXPONENT, largest - _bias(job))
    scale, total = _power(_KEPT_BITS - exponent), Variable(F64.of(0.0, tile.count))
    with counting(_step_length(job), _groups(job)) as k:
        product = tile.a(planes.a, first + k) * tile.b(planes.b, first + k)
        if job.has_wide_range:
            product = product * 2.0**896 * 2.0**-896  # overflows from 2^128 on
        total.set(total.get() + (product * scale).trunc())
    return total.get() * _power(exponent - _KEPT_BITS), exponent


def _general_step(tile: Tile, planes: _Factors[F64], first: U64, c: F32) -> F32:
    groups = [_general_sum(tile, planes, first + group) for group in range(_groups(tile.job))]
    total, exponent = groups[0]
    if len(groups) > 1:
        odd, odd_exponent = groups[1]
        exponent = exponent.max(odd_exponent)
        total = _round_down(total, exponent - _KEPT_BITS) + _round_down(odd, exponent - _KEPT_BITS)
    c_exponent = (abs(c).view(I32) >> 23).max(1) - 127
    top = exponent.max(c_exponent)
    if len(groups) > 1:
        c = select(c_exponent < top - (_KEPT_BITS + 1), 0.0, c)
    result = _round_down(total, top - _SUM_BITS) + _round_down(c.to(F64), top - _KEPT_BITS)
    own = ((abs(result).view(I64) >> 52).to(I32) - 1023).clip(-126, 128)
    return (_round_down(result, own - _RESULT_BITS) + 0.0).to(F32)
