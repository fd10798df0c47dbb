"""Every row of the wait-state tables, one state short and just enough.

The figures are written out from AMD's ISA guides, lowered where LLVM 22 pads less. A row holds the two instructions
and the wait states on gfx908, gfx90a, gfx942 and gfx950, with - where a target cannot run it.
"""

import numpy as np
import pytest

import cdna_emu
from cdna_emu.isa.hazards.access import access
from cdna_emu.isa.hazards.table import RULES, demands, hazard
from cdna_emu.isa.loader import assemble_program
from cdna_emu.listing import Listing

TARGETS = ["gfx908", "gfx90a", "gfx942", "gfx950"]
SETUP = """
    s_load_dwordx2 s[8:9], s[0:1], 0
    v_mov_b32 v1, 0
    s_movk_i32 s10, 4096
    s_mov_b32 s11, 0x20000
    s_mov_b32 s12, 0
    s_mov_b32 m0, 0
"""
SETTLE = ["s_waitcnt 0", "s_nop 15", "s_nop 15"]
CMPX = "v_cmpx_eq_u32 vcc, v0, v0"
SETREG = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 0"
DPP = "row_shr:1 row_mask:15 bank_mask:15"

PLAIN = f"""
{SETREG} | s_getreg_b32 s20, hwreg(HW_REG_MODE) | 2 2 2 2
{SETREG} | s_setreg_b32 hwreg(HW_REG_MODE, 2, 2), s12 | 2 2 2 2
{SETREG} | s_getreg_b32 s20, hwreg(HW_REG_STATUS) | 0 0 0 0
s_mov_b32 m0, 0 | s_movrels_b32 s20, s12 | 1 1 1 1
s_mov_b32 m0, 0 | s_sendmsg sendmsg(MSG_INTERRUPT) | 1 1 1 1
s_mov_b32 m0, 0 | ds_read_addtid_b32 v2 | 1 1 1 1
s_mov_b32 m0, 0 | global_load_dword v1, s[8:9] lds | 1 1 - -
s_mov_b32 m0, 0 | global_load_lds_dword v1, s[8:9] | - - 1 1
s_mov_b32 m0, 0 | buffer_load_dword v1, s[8:11], 0 offen lds | 0 0 0 0
global_store_dwordx4 v1, v[4:7], s[8:9] | v_mov_b32 v7, 0 | 1 1 2 2
buffer_store_dwordx3 v[4:6], off, s[8:11], 0 | v_mov_b32 v4, 0 | 1 1 2 2
global_atomic_cmpswap_x2 v1, v[4:7], s[8:9] | v_mov_b32 v4, 0 | 1 1 2 2
buffer_store_dwordx4 v[4:7], off, s[8:11], s12 | v_mov_b32 v4, 0 | 0 0 0 0
global_store_dwordx2 v1, v[4:5], s[8:9] | v_mov_b32 v4, 0 | 0 0 0 0
global_store_dwordx4 v1, v[4:7], s[8:9] | global_load_dword v4, v1, s[8:9] | 0 0 0 0
ds_write_b128 v1, v[4:7] | v_mov_b32 v4, 0 | 0 0 0 0
v_readfirstlane_b32 s12, v1 | buffer_load_dword v2, off, s[8:11], s12 | 5 5 5 5
v_readfirstlane_b32 s12, v1 | s_load_dword s20, s[8:9], s12 | 0 0 0 0
v_readfirstlane_b32 s12, v1 | s_add_u32 s20, s12, 1 | 0 0 0 0
v_readfirstlane_b32 s12, v1 | v_readlane_b32 s20, v0, s12 | 4 4 4 4
v_readfirstlane_b32 s12, v1 | v_writelane_b32 v2, 1, s12 | 4 4 4 4
v_readfirstlane_b32 s12, v1 | v_add_u32 v2, s12, v0 | 0 0 2 2
v_cmp_eq_u32 vcc, v0, v0 | v_div_fmas_f32 v2, v0, v0, v0 | 4 4 4 4
v_cmp_eq_u32 vcc, v0, v0 | v_mov_b32 v2, vcc_lo | 0 0 2 2
v_cmp_eq_u32 vcc, v0, v0 | v_mov_b32 v2, vccz | 0 0 0 0
v_cmp_eq_u32 vcc, v0, v0 | v_cndmask_b32 v2, v0, v1, vcc | 0 0 0 0
v_add_co_u32 v2, vcc, v0, v0 | v_addc_co_u32 v3, vcc, v0, v0, vcc | 0 0 0 0
{CMPX} | v_mov_b32 v2, v0 {DPP} | 5 5 5 5
s_mov_b64 exec, -1 | v_mov_b32 v2, v0 {DPP} | 0 0 0 0
{CMPX} | v_mov_b32 v2, exec_hi | 0 0 2 2
{CMPX} | v_readlane_b32 s20, v0, 1 | 0 0 4 4
{CMPX} | v_readfirstlane_b32 s20, v0 | 0 0 4 4
{CMPX} | v_writelane_b32 v2, 1, 1 | 0 0 4 4
{CMPX} | v_permlane32_swap_b32 v2, v3 | - - - 4
{CMPX} | v_accvgpr_write_b32 a0, v0 | 4 0 0 0
{CMPX} | v_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3] | 4 4 4 4
{CMPX} | v_mov_b32 v2, v0 | 0 0 0 0
{CMPX} | global_store_dword v1, v0, s[8:9] | 0 0 0 0
v_mov_b32 v2, 0 | v_add_f32 v3, v2, v0 {DPP} | 2 2 2 2
v_mov_b32 v2, 0 | v_add_f32 v2, v0, v2 {DPP} | 0 0 0 0
v_mov_b32 v2, 0 | v_readlane_b32 s20, v2, 1 | 0 0 1 1
v_mov_b32 v2, 0 | v_permlane16_swap_b32 v2, v3 | - - - 2
v_mov_b32 v3, 0 | v_permlane32_swap_b32 v2, v3 | - - - 2
v_mov_b32 v2, 0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v2, a[0:3] | 2 2 2 2
v_mov_b32 v2, 0 | v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[8:15], v[8:15], a[0:3], v2, v2 | - - - 2
v_mov_b32 v2, 0 | v_accvgpr_write_b32 a0, v2 | 2 0 0 0
v_accvgpr_write_b32 a0, v0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3] | 1 2 2 2
v_accvgpr_write_b32 a4, v0 | v_mfma_f32_4x4x1f32 a[0:3], a4, v0, a[0:3] | 3 2 2 2
v_accvgpr_write_b32 a0, v0 | v_accvgpr_read_b32 v2, a0 | 3 0 0 0
v_rcp_f32 v2, v0 | v_mul_f32 v3, v2, v0 | 0 0 1 1
v_sqrt_f64 v[2:3], v[4:5] | v_mov_b32 v6, v3 | 0 0 1 1
v_rcp_f32 v2, v0 | v_exp_f32 v3, v2 | 0 0 0 0
v_mov_b32_sdwa v2, v0 dst_sel:WORD_1 | v_mov_b32 v3, v2 | 0 0 1 1
v_mov_b32_sdwa v2, v0 src0_sel:WORD_1 | v_mov_b32 v3, v2 | 0 0 0 0
v_fma_f16 v2, v0, v0, v0 op_sel:[0,0,0,1] | v_mov_b32 v3, v2 | 0 0 1 1
v_cvt_pk_fp8_f32 v2, v0, v0 op_sel:[0,0,1] | v_cvt_pk_fp8_f32 v2, v0, v0 | - - 1 1
v_pk_add_f16 v2, v0, v0 | v_mov_b32 v3, v2 | 0 0 0 0
v_dot2_f32_f16 v2, v0, v0, v2 | v_dot2_f32_f16 v2, v0, v0, v2 | 0 0 0 0
v_dot2c_f32_f16 v2, v0, v0 | v_dot2c_f32_f16 v2, v0, v0 | 0 0 0 0
v_dot2_f32_f16 v2, v0, v0, v2 | v_dot2_f32_f16 v3, v2, v0, v3 | 0 3 3 3
v_dot2_f32_f16 v2, v0, v0, v2 | v_dot4_i32_i8 v3, v0, v0, v2 | 0 3 3 3
v_dot2_f32_f16 v2, v0, v0, v2 | ds_write_b32 v1, v2 | 0 3 3 3
v_dot2_f32_f16 v2, v0, v0, v2 | v_mov_b32 v2, 0 | 0 3 3 3
"""

# Each MFMA with the registers of its result, and of A or B.
MFMAS = {
    "xdl2": ("v_mfma_f32_4x4x4f16", 4, 2),
    "xdl4": ("v_mfma_f32_16x16x16f16", 4, 2),  # 8 passes before gfx942
    "xdl8": ("v_mfma_f32_16x16x4f16", 16, 2),
    "xdl16": ("v_mfma_f32_32x32x4f16", 32, 2),
    "sgemm2": ("v_mfma_f32_4x4x1f32", 4, 1),
    "sgemm8": ("v_mfma_f32_16x16x4f32", 4, 1),
    "sgemm16": ("v_mfma_f32_32x32x2f32", 16, 1),
    "f64_4": ("v_mfma_f64_4x4x4f64", 2, 2),
    "f64_16": ("v_mfma_f64_16x16x4f64", 8, 2),
}
# The second instruction: the same MFMA chained on C; an XDL, SGEMM or f64 one whose C overlaps the result; an MFMA
# with it as A; a VALU read; a VALU write; a memory read; a VALU write to the first's C.
AFTER_MFMA = """
gfx908          chain xdl sgemm f64  A  read write memory C
gfx908 xdl2       0    2    2    -   4    4    1     -    0
gfx908 xdl4       0    2    2    -   4   10    7     -    5
gfx908 xdl16      0    2    2    -   4   18   15     -   13
gfx908 sgemm2     0    2    2    -   4    4    1     -    0
gfx908 sgemm8     0    2    2    -   4   10    7     -    5
gfx908 sgemm16    0    2    2    -   4   18   15     -   13
gfx90a xdl2       0    2    2    3   5    5    5     5    1
gfx90a xdl4       0    8    8    9  11   11   11    11    7
gfx90a xdl16      0   16   16   17  19   19   19    19   15
gfx90a sgemm2     0    2    2    3   5    5    5     5    1
gfx90a sgemm8     0    8    8    9  11   11   11    11    7
gfx90a sgemm16    0   16   16   17  19   19   19    19   15
gfx90a f64_4      4    0    0    4   6    6    6     9    0
gfx90a f64_16     0    0    0    9  11   11   11    18    0
gfx942 xdl2       2    3    3    3   5    5    5     5    1
gfx942 xdl4       0    5    5    5   7    7    7     7    3
gfx942 xdl8       0    9    9    9  11   11   11    11    7
gfx942 xdl16      0   17   17   17  19   19   19    19   15
gfx942 sgemm2     0    0    2    2   4    4    4     4    0
gfx942 sgemm8     0    0    8    8  10   10   10    10    0
gfx942 sgemm16    0    0   16   16  18   18   18    18    0
gfx942 f64_4      4    0    4    4   6    6    6     9    0
gfx942 f64_16     0    0    9    9  11   11   11    18    0
gfx950 xdl2       2    4    3    3   5    5    5     5    1
gfx950 xdl4       0    6    6    6   8    8    8     8    3
gfx950 xdl8       0   10   10   10  12   12   12    12    7
gfx950 xdl16      0   18   18   18  20   20   20    20   15
gfx950 sgemm2     2    0    2    2   4    4    4     4    0
gfx950 sgemm8     0    0    8    8  10   10   10    10    0
gfx950 sgemm16    0    0   16   16  18   18   18    18    0
gfx950 f64_4      4    0    4    4   6    6    6     9    0
gfx950 f64_16     0    0   17   17  19   19   11    18    0
"""
SPARSE = "v_smfmac_f32_16x16x32_f16 v[32:35], v[8:9], v[12:15], v16"
WIDE_K = "v_mfma_f32_16x16x128_f8f6f4 v[32:35]"
OTHER_MFMA = f"""
{SPARSE} | {SPARSE} | - - 0 0
{SPARSE} | v_mov_b32 v2, v32 | - - 7 8
v_mfma_f32_16x16x16f16 v[16:19], v[8:9], v[8:9], 0 | {SPARSE} | - - 7 8
v_mfma_f32_16x16x16f16 v[34:37], v[8:9], v[8:9], 0 | {SPARSE} | - - 5 6
v_mfma_f32_16x16x8_xf32 v[32:35], v[8:9], v[8:9], 0 | v_mov_b32 v2, v32 | - - 7 -
{WIDE_K}, v[8:15], v[8:11], 0 blgp:4 | v_mov_b32 v2, v32 | - - - 12
{WIDE_K}, v[8:11], v[8:11], 0 cbsz:4 blgp:4 | v_mov_b32 v2, v32 | - - - 8
v_mfma_f32_16x16x16f16 v[32:35], v[8:9], v[8:9], 0 | v_mov_b32 v8, 0 | - 0 0 0
"""


def registers(file, first, count):
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


def mfma(key, d, c, a=None):
    name, size, width = MFMAS[key]
    b = registers("v", 8, width)
    return f"{name} {registers('a', d, size)}, {registers('a', a, width) if a else b}, {b}, {registers('a', c, size)}"


def mfma_rows(target):
    for name, key, *figures in map(str.split, AFTER_MFMA.strip().splitlines()[1:]):
        seconds = [
            mfma(key, 32, 32),
            *(mfma(other, 96, 30) for other in ("xdl2", "sgemm2", "f64_16")),
            mfma("sgemm2", 96, 96, a=33),
            "v_accvgpr_read_b32 v2, a33",
            "v_accvgpr_write_b32 a33, 0",
            "global_store_dword v1, a33, s[8:9]",
            "v_accvgpr_write_b32 a65, 0",
        ]
        for second, figure in zip(seconds, figures, strict=True):
            if name == target and figure != "-":
                yield mfma(key, 32, 64), second, int(figure)


def rows(target):
    for line in (PLAIN + OTHER_MFMA).splitlines():
        if line:
            first, second, figures = line.split(" | ")
            if (figure := figures.split()[TARGETS.index(target)]) != "-":
                yield first, second, int(figure)
    yield from mfma_rows(target)


def program(target, short_by):
    """All rows in one kernel, and the row that ends at each line."""
    lines, row_at = SETUP.splitlines(), {}
    for row in rows(target):
        first, second, figure = row
        padding = max(figure - short_by, 0)
        lines += [*SETTLE, first, *["s_nop 15"] * (padding // 16)]
        lines += [f"s_nop {padding % 16 - 1}"] * (padding % 16 > 0) + [second]
        row_at[len(lines)] = row
    return "\n".join(lines + SETTLE), row_at


def hazards_of(text, target):
    result = cdna_emu.assemble(text, target=target).kernel().launch(1, 64, [np.zeros(1024, np.uint32)])
    return [finding for finding in result.findings if finding.kind == "hazard"]


@pytest.mark.parametrize("target", TARGETS)
def test_one_wait_state_short_is_reported(target):
    text, row_at = program(target, short_by=1)
    found = hazards_of(text, target)
    assert [row_at[finding.line] for finding in found] == [row for row in row_at.values() if row[2]]
    for finding in found:
        first, _, figure = row_at[finding.line]
        assert finding.message.endswith(f"{target} needs {figure}")
        assert finding.related[0].source.text == first


@pytest.mark.parametrize("target", TARGETS)
def test_just_enough_wait_states_pass(target):
    assert hazards_of(program(target, short_by=0)[0], target) == []


@pytest.mark.parametrize("target", TARGETS)
def test_the_rows_here_reach_every_rule(target):
    reached = []
    for first, second, _ in rows(target):
        pair = assemble_program(f"{first}\n{second}", target)
        one, other = (access(each, pair.target) for each in Listing(pair, pair.kernels[0]).instructions[:2])
        for demand in demands(one.instruction.name, one.kind, one.passes, pair.target):
            if met := hazard(demand, one, demand.side.registers(one), other):
                reached.append(met.rule)
    missed = [rule for rule in RULES if rule.figures[TARGETS.index(target)] and rule not in reached]
    assert [(rule.first.text, rule.second.text) for rule in missed] == []
