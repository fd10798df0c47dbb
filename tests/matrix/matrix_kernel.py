"""Runs matrix instructions in a kernel, on registers that the test fills bit by bit from the layout tables."""

import numpy as np
from matrix_model import dtype_of

import cdna_emu
from cdna_emu.isa.matrix.layout import layout

VGPRS, AGPRS = 96, 64
# Where `run_op` puts the operands. C and D are AGPRs.
A, B, INDEX, SCALE_A, SCALE_B, C, D = 0, 8, 16, 17, 18, 0, 32

_KERNEL = """
    s_load_dwordx2 s[8:9], s[0:1], 0
    v_mul_u32_u24 v120, {lane_bytes}, v0
    s_waitcnt lgkmcnt(0)
    {loads}
    s_waitcnt vmcnt(0)
    {to_agprs}
    s_nop 7
    {code}
    s_nop 15
    s_nop 15
    s_mov_b64 exec, -1
    {from_agprs}
    s_nop 7
    {stores}
    s_endpgm
"""
_STAGING = 128  # VGPRs through which the AGPRs pass


def run(target, code, v, a):
    """Runs `code` on one wave whose VGPRs and AGPRs are the [register, lane] arrays `v` and `a`, which it changes."""
    places = [*range(0, VGPRS, 4), *range(_STAGING, _STAGING + AGPRS, 4)]
    quads = [(f"v[{first}:{first + 3}]", f"s[8:9] offset:{16 * n}") for n, first in enumerate(places)]
    text = _KERNEL.format(
        lane_bytes=4 * (VGPRS + AGPRS),
        loads="\n".join(f"global_load_dwordx4 {quad}, v120, {place}" for quad, place in quads),
        to_agprs="\n".join(f"v_accvgpr_write_b32 a{n}, v{_STAGING + n}" for n in range(AGPRS)),
        code=code,
        from_agprs="\n".join(f"v_accvgpr_read_b32 v{_STAGING + n}, a{n}" for n in range(AGPRS)),
        stores="\n".join(f"global_store_dwordx4 v120, {quad}, {place}" for quad, place in quads),
    )
    buffer = np.vstack([v, a]).T.copy()
    cdna_emu.assemble(text, target=str(target)).kernel().launch(1, 64, [buffer])
    v[:], a[:] = buffer.T[:VGPRS], buffer.T[VGPRS:]


def noise(seed=0):
    """VGPRs and AGPRs of random bits, so that reading a wrong place shows."""
    rng = np.random.default_rng(seed)
    return (rng.integers(1 << 32, size=(count, 64), dtype=np.uint32) for count in (VGPRS, AGPRS))


def codes_of(matrix):
    return matrix.view(f"u{matrix.itemsize}").astype(np.uint64)


def _bit_places(places):
    register, lane, low_bit, width = np.moveaxis(places.astype(int)[..., None], -2, 0)
    number = np.arange(width.max())
    position = 32 * register + low_bit + number
    return position // 32, np.broadcast_to(lane, position.shape), position % 32, number.astype(np.uint64)


def put(registers, places, codes):
    bits = np.unpackbits(registers.view(np.uint8).reshape(-1, 64, 4), axis=-1, bitorder="little")
    *where, number = _bit_places(places)
    bits[tuple(where)] = codes[..., None] >> number & 1
    registers[:] = np.packbits(bits, axis=-1, bitorder="little").view(np.uint32)[..., 0]


def get(registers, places, kind):
    register, lane, bit, number = _bit_places(places)
    codes = ((registers[register, lane] >> bit & 1).astype(np.uint64) << number).sum(axis=-1, dtype=np.uint64)
    dtype = dtype_of(kind)
    return codes.astype(f"u{dtype.itemsize}").view(dtype)


def span(file, first, count):
    return f"{file}[{first}:{first + count - 1}]" if count > 1 else f"{file}{first}"


def line(op, modifiers="", *, d=None, c=None):
    d, c = d or span("a", D, op.d_regs), c or (f"v{INDEX}" if op.sparse else span("a", C, op.d_regs))
    operands = [d, span("v", A, op.a_regs), span("v", B, op.b_regs), c, *[f"v{SCALE_A}, v{SCALE_B}"] * op.scaled]
    return f"{op.name} {', '.join(operands)} {modifiers}"


def filled(op, a, b, c, scale_a=None, scale_b=None, kept=None, index_set=0, scale_bytes=(0, 0)):
    """VGPRs and AGPRs that hold these inputs where `line` names them."""
    v, agprs = noise()
    put(v[B:], layout(op, "B"), codes_of(b))
    put(agprs[D if op.sparse else C :], layout(op, "C"), codes_of(c))
    if op.sparse:
        stored, position = np.take_along_axis(codes_of(a), kept, axis=-1), (kept % 4).astype(np.uint64)
        put(v[A:], layout(op, "A")[:, :, ::4], stored[..., ::2] | stored[..., 1::2] << op.a_type.bits)
        put(v[INDEX:], layout(op, "index", 0, index_set)[:, :, ::4], position[..., ::2] | position[..., 1::2] << 2)
    else:
        put(v[A:], layout(op, "A"), codes_of(a))
    if op.scaled:
        put(v[SCALE_A:], layout(op, "scale_A") + np.array([0, 0, 8 * scale_bytes[0], 0]), codes_of(scale_a))
        put(v[SCALE_B:], layout(op, "scale_B") + np.array([0, 0, 8 * scale_bytes[1], 0]), codes_of(scale_b))
    return v, agprs


def run_op(op, inputs, code=None, **placement):
    """The D that `code` leaves, which is the plain instruction if not given. No other register may change."""
    v, a = filled(op, **inputs, **placement)
    before = np.vstack([v, a])
    run(op.target, code or line(op), v, a)
    changed = np.flatnonzero((np.vstack([v, a]) != before).any(axis=1)) - VGPRS
    assert set(changed) <= set(range(D, D + op.d_regs))
    return get(a[D:], layout(op, "D"), op.d_type)
