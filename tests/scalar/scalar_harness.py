"""Runs a few scalar instructions, with one wave for each set of register values."""

import numpy as np

import cdna_emu

PAIRS = {"a": "s[20:21]", "b": "s[22:23]", "d": "s[24:25]", "exec": "s[26:27]", "vcc": "s[28:29]"}
START = {"a": 0, "b": 0, "d": 0xD1D1D1D1_D0D0D0D0, "exec": 2**64 - 1, "vcc": 0, "m0": 0, "scc": 0, "spare": 0}


def run(text, target, *states, **launch):
    """Each state overrides some of START, and comes back changed. The text may use s0 to s19, and s40 to s95."""
    rows = np.array([list((START | state).values()) for state in states], np.uint64)
    source = f"""
        s_load_dwordx2 s[96:97], s[0:1], 0
        s_lshl_b32 s98, s2, 6
        s_waitcnt lgkmcnt(0)
        s_load_dwordx16 s[20:35], s[96:97], s98
        s_waitcnt lgkmcnt(0)
        s_mov_b64 exec, s[26:27]
        s_mov_b64 vcc, s[28:29]
        s_mov_b32 m0, s30
        s_cmp_lg_u32 s32, 0
        {text}
        s_cselect_b32 s32, 1, 0
        s_mov_b64 s[26:27], exec
        s_mov_b64 s[28:29], vcc
        s_mov_b32 s30, m0
        s_mov_b32 m0, s98
        s_store_dwordx4 s[20:23], s[96:97], m0
        s_store_dwordx4 s[24:27], s[96:97], m0 offset:16
        s_store_dwordx4 s[28:31], s[96:97], m0 offset:32
        s_store_dwordx4 s[32:35], s[96:97], m0 offset:48
        s_dcache_wb
        s_endpgm
    """
    cdna_emu.assemble(source, target=target).kernel().launch(len(rows), 64, [rows], checks="none", **launch)
    return [dict(zip(START, row, strict=True)) for row in rows.tolist()]


def check(text, target, states, change):
    """`change` gives the registers that should differ afterwards. All others must stay."""
    for state, found in zip(states, run(text, target, *states), strict=True):
        before = START | state
        assert found == before | change(before), f"{text} from { ({key: hex(value) for key, value in state.items()}) }"


def low_half(pair, value):
    """A register pair after a write to its first register."""
    return pair >> 32 << 32 | value % 2**32
