"""The arithmetic of matrix instructions, apart from gfx942's aligned sums. docs/matrix-arithmetic.md has the rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from cdna_emu.isa.lanes import F32, F64, I32, I64, U32, U64, Float, Variable, counting, select, store
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.lanes.ieee import flushed
from cdna_emu.isa.matrix import aligned, catalog
from cdna_emu.isa.matrix.catalog import SCALE_BLOCK, MatrixOp
from cdna_emu.isa.matrix.job import Job
from cdna_emu.isa.matrix.planes import Plane, factors
from cdna_emu.isa.matrix.tiles import MIN_ROWS, Tile, accumulators, clamps, each_tile, steps
from cdna_emu.isa.targets import GFX90A, GFX908, GFX942, LANES

_SMALLEST_NORMAL = 2.0**-126
_NAN_SCALE = 255


def arithmetic_of(op: MatrixOp) -> Callable[[Job], None]:
    """The function that emits an instruction's D = A x B + C."""
    if op.a_type == catalog.I8:
        return integer_sum
    if op.a_type in (catalog.F32, catalog.F64):
        return fused_chain
    return {GFX908: exact_steps, GFX90A: flushed_pairs, GFX942: aligned.aligned_steps}.get(op.target, block_sums)


def _dot(tile: Tile, a: Plane[F32], b: Plane[F32], first: U64 | int, length: int, exact: bool) -> F32:
    """Products added one by one from zero, each with one rounding. `exact` promises that they all fit f32."""
    total = Variable(F32.of(0.0, tile.count))
    with counting(length) as step:
        x, y = tile.a(a, step + first), tile.b(b, step + first)
        if exact or emitter().has_fma:
            total.set(total.get().add_exact_product(x, y) if exact else x.fma(y, total.get()))
        else:
            # Rounding twice is harmless, as neither term has more than 24 bits.
            total.set((total.get().to(F64) + x.to(F64) * y.to(F64)).to(F32))
    return total.get()


def integer_sum(job: Job) -> None:
    """Hosts multiply floats fastest, and a sum of 128 products of i8 is exact in f32."""
    a, b = factors(job, F32)
    with each_tile(job, accumulators()) as tile:
        total, c = _dot(tile, a, b, 0, job.depth, exact=True).chop(I32), tile.c(I32)
        tile.write(c.add_saturating(total) if clamps(job) else c + total)


def block_sums(job: Job) -> None:
    """gfx950: each run of 32 products is summed in f32. The sums are scaled and added to C in f64."""
    a, b = factors(job, F32)
    scales = [_scales(job, codes) for codes in job.scales or ()]
    exact = not job.has_wide_range
    with each_tile(job, accumulators()) as tile:
        if job.depth <= SCALE_BLOCK:
            result = _dot(tile, a, b, 0, job.depth, exact) + tile.c(F32)
        else:
            total = Variable(tile.c(F32).to(F64))
            with counting(job.depth // SCALE_BLOCK) as run:
                part = _dot(tile, a, b, run * SCALE_BLOCK, SCALE_BLOCK, exact).to(F64)
                if scales:
                    total.set(total.get().add_exact_product(part * tile.a(scales[0], run), tile.b(scales[1], run)))
                else:
                    total.set(total.get() + part)
            result = total.get().to(F32)
        tile.finish(result, a, b)


def _scales(job: Job, codes: U32) -> Plane[F64]:
    plane = Plane(F64, LANES // job.columns, job.columns)
    powers = ((codes + (1023 - 127)).to(U64) << 52).view(F64)
    store(plane.address, select(codes == _NAN_SCALE, float("nan"), powers))
    return plane


def fused_chain(job: Job) -> None:
    """f32 and f64: one fused multiply-add for each k."""
    kind: type[Float] = F64 if job.op.a_type == catalog.F64 else F32
    flushes_inputs = kind is F32 and not job.mode.keeps_input_denormals(32)
    older = job.op.target.generation < GFX942.generation  # later targets never flush C and D
    flushes_results = kind is F32 and older and not job.mode.keeps_output_denormals(32)

    def flushed_if(value: Float, wanted: bool) -> Float:
        return flushed(value.view(F32)) if wanted else value

    a, b = factors(job, kind)
    if flushes_inputs:
        a, b = (plane.map(kind, lambda value: flushed_if(value, True)) for plane in (a, b))
    with each_tile(job, accumulators() // 2 if emitter().has_fma else 1, kind.bits) as tile:
        total = Variable(-tile.c(kind) if job.negates(2) else tile.c(kind))
        with counting(job.depth) as k:
            x = -tile.a(a, k) if job.negates(0) != job.negates(1) else tile.a(a, k)
            total.set(
                flushed_if(x.fma(tile.b(b, k), flushed_if(total.get(), flushes_inputs and older)), flushes_results)
            )
        tile.finish(total.get(), a, b)


def _step_length(op: MatrixOp) -> int:
    """Before gfx942, a step takes the products of one lane's values."""
    return op.a_regs * 2


def _positive_zero_below(limit: float, value: F32) -> F32:
    return select(abs(value) < limit, 0.0, value)


def flushed_pairs(job: Job) -> None:
    """gfx90a: a tree of f32 operations that flush denormals."""
    smallest = 2.0 ** (1 - job.formats[0].bias)
    a, b = (plane.map(F32, lambda value: _positive_zero_below(smallest, value)) for plane in factors(job, F32))
    if job.has_wide_range and job.fast:
        # Products this large are multiples of the smallest normal number, and so are their sums.
        job.bail_unless(a.magnitudes()[0] * b.magnitudes()[0] >= _SMALLEST_NORMAL * 2.0**16)
    flush: Callable[[F32], F32] = flushed if job.has_wide_range and not job.fast else lambda value: value
    length = _step_length(job.op)
    with each_tile(job, MIN_ROWS) as tile:
        total = Variable(_positive_zero_below(_SMALLEST_NORMAL, tile.c(F32)))
        with steps(job.depth, length) as first:
            terms = [flush(tile.a(a, first + k) * tile.b(b, first + k)) for k in range(length)]
            while len(terms) > 1:
                terms = [flush(even + odd) for even, odd in zip(terms[::2], terms[1::2], strict=True)]
            result = total.get() + terms[0]
            total.set(flushed(result) if job.has_wide_range else result)
        tile.finish(total.get(), a, b)


def exact_steps(job: Job) -> None:
    """gfx908: the exact sum of a few products and C, rounded once."""
    narrow = factors(job, F32)
    length = _step_length(job.op)
    if job.fast:
        job.bail_unless(_span(job, narrow[0]) * _span(job, narrow[1]) * length <= 2.0**53)
    a, b = (plane.map(F64, lambda value: value.to(F64)) for plane in narrow)
    with each_tile(job, MIN_ROWS, 64) as tile:
        total = Variable(tile.c(F32))
        with steps(job.depth, length) as first:
            terms = [tile.a(a, first + k) * tile.b(b, first + k) for k in range(length)]
            c = total.get().to(F64)
            odd = _add_to_odd(reduce(F64.__add__, terms), c) if job.fast else _sum_to_odd([*terms, c])
            total.set((odd + 0.0).to(F32))  # an exact zero is +0
        tile.finish(total.get(), a, b)


def _span(job: Job, plane: Plane[F32]) -> F32:
    """A bound on the largest magnitude, in units of which all the numbers are multiples."""
    (least, greatest), kind = plane.magnitudes(), job.formats[0]
    return greatest / least.max(2.0 ** (2 - kind.bias)) * 2.0 ** (kind.mantissa_bits + 1)


def _two_sum(x: F64, y: F64) -> tuple[F64, F64]:
    """The rounded sum and its error."""
    total = x + y
    part_of_y = total - x
    return total, (x - (total - part_of_y)) + (y - part_of_y)


def _add_to_odd(x: F64, y: F64) -> F64:
    """An inexact sum is its neighbour with an odd last bit, so rounding it to f32 rounds the exact sum."""
    total, error = _two_sum(x, y)
    bits = total.view(I64)
    toward_zero = bits + ((bits ^ error.view(I64)) >> 63)
    return select(abs(error) > 0.0, toward_zero | 1, bits).view(F64)


def _sum_to_odd(terms: Sequence[F64]) -> F64:
    parts: list[F64] = []  # their bits do not touch, the smallest is first, and their sum is exact
    for term in terms:
        for position, part in enumerate(parts):
            term, parts[position] = _two_sum(term, part)
        parts.append(term)
    exact, plain = reduce(_add_to_odd, parts), reduce(F64.__add__, terms)
    return select(plain.is_finite(), exact, plain)
