"""Runs a few instructions on registers that a test chooses."""

import numpy as np
from vector_numbers import DEFAULT_MODE

import cdna_emu

LANES = 64
ALL_LANES = 2**LANES - 1
_ROW_BYTES = 4 * LANES


def _load(name, offset):
    if name.startswith(("s", "exec", "vcc")):
        return f"s_load_dwordx2 {'s[10:11]' if name == 'exec' else name}, s[4:5], {offset}\ns_waitcnt lgkmcnt(0)"
    move = "v_accvgpr_write_b32" if name[0] == "a" else "v_mov_b32"
    return f"v_add_u32 v1, {offset}, v0\nglobal_load_dword v2, v1, s[4:5]\ns_waitcnt vmcnt(0)\n{move} {name}, v2"


def _store(name, offset):
    if name.startswith(("s", "exec", "vcc")):
        halves = f"s_mov_b64 s[8:9], {'s[10:11]' if name == 'exec' else name}\nv_mov_b32 v2, s8\nv_mov_b32 v3, s9"
        return f"{halves}\nv_mov_b32 v1, {offset}\nglobal_store_dwordx2 v1, v[2:3], s[4:5]"
    move = "v_accvgpr_read_b32" if name[0] == "a" else "v_mov_b32"
    return f"v_add_u32 v1, {offset}, v0\n{move} v2, {name}\nglobal_store_dword v1, v2, s[4:5]"


def run(text, registers, target="gfx950", mode=DEFAULT_MODE):
    """Gives the registers afterwards. The text may use v4 and s12 upward.

    A vector register is a uint32 array [wave, lane]. `exec`, `vcc` and a pair like `s[20:21]` are uint64 [wave].
    """
    waves = len(next(iter(registers.values())))
    registers = {"exec": np.full(waves, ALL_LANES, np.uint64)} | registers
    rows = np.zeros((waves, len(registers), LANES), np.uint32)
    views = {
        name: rows[:, row] if np.ndim(values) == 2 else rows.view(np.uint64)[:, row, 0]
        for row, (name, values) in enumerate(registers.items())
    }
    for name, view in views.items():
        view[...] = registers[name]
    loads, stores = ("\n".join(step(name, n * _ROW_BYTES) for n, name in enumerate(views)) for step in (_load, _store))
    source = f"""
        s_load_dwordx2 s[4:5], s[0:1], 0
        s_mul_i32 s6, s2, {len(views) * _ROW_BYTES}
        s_waitcnt lgkmcnt(0)
        s_add_u32 s4, s4, s6
        s_addc_u32 s5, s5, 0
        v_lshlrev_b32 v0, 2, v0
        {loads}
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 24), {mode.register}
        s_mov_b64 exec, s[10:11]
        {text}
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 24), {DEFAULT_MODE.register}
        s_mov_b64 s[10:11], exec
        s_mov_b64 exec, -1
        {stores}
        s_endpgm
    """
    cdna_emu.assemble(source, target=target).kernel().launch(waves, LANES, [rows], checks="none")
    return views


def bits_of(values, dtype):
    """Numbers as one register, or for 64-bit types as two, with a wave for each 64."""
    dwords = np.ascontiguousarray(values, dtype).view(np.uint32)
    return dwords.reshape(-1, LANES, np.dtype(dtype).itemsize // 4).transpose(2, 0, 1)


def numbers_of(registers, dtype):
    """The inverse of `bits_of`."""
    return np.stack(registers, axis=-1).view(dtype).ravel()


def lanes_of(masks):
    return np.asarray(masks, np.uint64)[:, None] >> np.arange(LANES, dtype=np.uint64) & 1 == 1
