"""Triton kernels of the usual kinds. Nothing in them knows of the emulator."""

import triton
import triton.language as tl


@triton.jit
def softmax(source, result, source_stride, result_stride, columns, BLOCK: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(source + row * source_stride + column, mask=column < columns, other=float("-inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(result + row * result_stride + column, weights / tl.sum(weights), mask=column < columns)


@triton.jit
def layer_norm(source, result, gain, bias, columns, epsilon, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    inside, place = column < columns, tl.program_id(0) * columns + column
    values = tl.load(source + place, mask=inside, other=0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values) / columns, 0)
    scaled = centred / tl.sqrt(tl.sum(centred * centred) / columns + epsilon)
    tl.store(result + place, scaled * tl.load(gain + column, inside) + tl.load(bias + column, inside), mask=inside)


@triton.jit
def matmul(a, b, c, m, n, k, a_strides, b_strides, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        across, down = start + tl.arange(0, DEPTH)[None, :], start + tl.arange(0, DEPTH)[:, None]
        left = tl.load(a + rows * a_strides[0] + across * a_strides[1], (rows < m) & (across < k), other=0.0)
        right = tl.load(b + down * b_strides[0] + columns * b_strides[1], (down < k) & (columns < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def causal_attention(q, k, v, out, tokens, scale, TILE: tl.constexpr, WIDTH: tl.constexpr):
    head = tl.program_id(1) * tokens * WIDTH
    rows, features = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, WIDTH)
    queries = tl.load(q + head + rows[:, None] * WIDTH + features[None, :])
    peak, mass = tl.full((TILE,), float("-inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        seen = start + tl.arange(0, TILE)
        scores = tl.dot(queries, tl.load(k + head + seen[None, :] * WIDTH + features[:, None])) * scale
        scores = tl.where(seen[None, :] <= rows[:, None], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, fading = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        values = tl.load(v + head + seen[:, None] * WIDTH + features[None, :])
        total = tl.dot(weights.to(values.dtype), values, total * fading[:, None])
        peak, mass = new_peak, mass * fading + tl.sum(weights, 1)
    tl.store(out + head + rows[:, None] * WIDTH + features[None, :], total / mass[:, None])


@triton.jit
def block_scaled_matmul(a, a_scales, b, b_scales, c, n, k, FORMAT: tl.constexpr, TILE: tl.constexpr):
    """A is m x k and B is n x k, as bytes. Each 32 values along k share a scale."""
    PACKED: tl.constexpr = 2 if FORMAT == "e2m1" else 1
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, 128):
        bytes_, blocks = start // PACKED + tl.arange(0, 128 // PACKED), start // 32 + tl.arange(0, 4)
        left = tl.load(a + rows[:, None] * (k // PACKED) + bytes_[None, :])
        right = tl.load(b + columns[None, :] * (k // PACKED) + bytes_[:, None])
        left_scales = tl.load(a_scales + rows[:, None] * (k // 32) + blocks[None, :])
        right_scales = tl.load(b_scales + columns[:, None] * (k // 32) + blocks[None, :])
        total = tl.dot_scaled(left, left_scales, FORMAT, right, right_scales, FORMAT, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


@triton.autotune(
    [triton.Config({"BLOCK": size}, num_warps=warps) for size, warps in ((64, 1), (512, 4), (256, 32))],
    key=["count"],
    reset_to_zero=["total"],
    restore_value=["values"],
)
@triton.heuristics({"EVEN": lambda args: args["count"] % args["BLOCK"] == 0})
@triton.jit
def double_and_sum(values, total, count, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    doubled = 2 * (tl.load(values + index) if EVEN else tl.load(values + index, index < count, other=0))
    tl.store(values + index, doubled, index < count)
    tl.atomic_add(total, tl.sum(doubled))


@triton.jit
def unmasked_fill(target, value, BLOCK: tl.constexpr):
    tl.store(target + tl.arange(0, BLOCK), value)  # overruns


@triton.jit
def locked_add(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    index = tl.arange(0, 128)
    tl.store(total + index, tl.load(total + index) + index)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def copy_tile(source, target):
    target.store([0, 0], source.load([8, 16]))


@triton.jit
def talkative(values):
    tl.device_print("value", tl.load(values))
