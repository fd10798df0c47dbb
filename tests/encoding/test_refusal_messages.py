"""A refused line gets the cause, the place and, where there is one, the repair."""

import pytest
from llvm_encoding import assemble_line, llvm_assemble, needs

from cdna_emu.isa.targets import TARGETS

# Target, the line with ^ before the place that is blamed, and a part of the message or its notes.
REFUSED = """
gfx942 | ^v_mull_f32 v0, v1, v2                        | did you mean v_mul_f32?
gfx942 | ^v_prng_b32 v0, v1                            | needs gfx950, and the target is gfx942
gfx90a | ^v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, 0   | which calls it v_mfma_f32_4x4x1f32
gfx942 | ^ds_load_b64 v[0:1], v2                       | is an RDNA name; here it is ds_read_b64
gfx942 | ^v_sub_co_ci_u32 v0, vcc, v1, v2, vcc         | here it is v_subb_co_u32
gfx942 | ^s_clause 3                                   | is an RDNA instruction
gfx942 | ^v_fma_f32_sdwa v0, v1, v2, v3                | has no _sdwa form on gfx942; it has _e64
gfx942 | buffer_load_dwordx3 v0, s[4:7], 0 offen ^lds  | this line needs gfx950
gfx942 | flat_load_dword v0, v[2:3] ^slc               | that bit is called nt
gfx942 | ds_read_b32 v0, v1 ^ofset:4                   | did you mean offset?
gfx942 | v_add_f32 v0, v1, v2 ^clmap                   | did you mean clamp?
gfx942 | global_load_dword v0, v[2:3], off nt ^offset:4 | offset must come before nt
gfx942 | ds_read_b32 v0, v1 offset:4 ^offset:8         | set already
gfx942 | ^buffer_store_dword v0, v1, s[4:7], 0         | only with offen or with idxen
gfx942 | ^buffer_load_dword v0, v1, s[4:7], 0 offen lds | only without lds
gfx942 | ^flat_atomic_or v0, v[2:3], v1                | only with sc0
gfx942 | ^s_add_u32 s0, s1                             | takes 3 operands (dst, src0, src1), and this has 2
gfx942 | v_max3_f32 v0, s4, v1, ^s5                    | reads s4 and s5; move one to a VGPR
gfx942 | v_mul_hi_u32 v0, v1, ^1000                    | 1000 is no inline constant
gfx942 | s_and_b32 s0, 100, ^200                       | room for only one literal
gfx942 | v_mul_f32 ^s0, v1, v2                         | the result of v_mul_f32 must be a VGPR, not s0
gfx942 | v_cmp_eq_u32_sdwa ^v0, v1, v2                 | must be an SGPR, not v0
gfx90a | ds_read_b128 ^v[1:4], v0                      | must start at an even register on gfx90a
gfx942 | s_load_dwordx4 ^s[0:1], s[2:3], 0             | takes 4 registers here, and s[0:1] is 2
gfx942 | v_pk_add_f16 v0, ^-v1, v2                     | packed operands take neg_lo and neg_hi
gfx942 | v_mov_b32 v0, v1 dst_sel:^WORD1               | did you mean WORD_1?
gfx942 | ^v_mov_b32 v0, v1 row_mask:3                  | needs a lane control
gfx908 | v_mov_b32 v0, v1 ^row_newbcast:3              | needs gfx90a or later
gfx942 | s_waitcnt ^lgkcnt(0)                          | did you mean lgkmcnt?
gfx942 | v_readfirstlane_b32 ^m0, v1                   | cannot write m0
gfx942 | v_writelane_b32 v0, m0, ^s1                   | reads m0 and s1
gfx942 | s_branch ^s0                                  | expected a label, not s0
gfx942 | s_movrels_b32 s0, ^src_shared_base            | cannot be an aperture
gfx950 | v_mfma_f32_16x16x128_f8f6f4 a[0:3], ^v[0:3], v[8:15], 0 | only with cbsz:4
gfx950 | v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], 0, v1, ^1 | a scale must be in a VGPR
"""
# LLVM accepts these without a word, and then they do something else.
TRUNCATED = """
gfx942 | buffer_load_dword v0, off, s[4:7], 0 offset:^4096 | offset runs from 0 to 4095
gfx942 | s_nop ^16                                     | the hardware reads 4 bits
gfx942 | s_sleep ^0x10000                              | runs from -32768 to 65535
gfx942 | v_mov_b32 v0, v1 row_shr:1 row_mask:^16       | row_mask runs from 0 to 15
gfx942 | v_pk_add_f16 v0, v1, v2 op_sel:[0,0,^1]       | this 1 would be lost
gfx942 | v_pk_fmac_f16 ^v0, v1, v2 op_sel:[1,0,0]      | LLVM would drop op_sel
gfx942 | s_add_u32 ^scc, s0, s1                        | must be an SGPR, not src_scc
gfx942 | s_setreg_imm32_b32 hwreg(HW_REG_MODE), ^1.0   | must be an integer
gfx942 | v_div_scale_f32 v0, vcc, v1, ^-|v2|, v3      | takes no abs()
gfx942 | v_fma_f32 v0, v1, v2, lit(^1.0)               | lit() asks for one
"""


def _cases(table):
    rows = ([cell.strip() for cell in row.split(" | ")] for row in table.strip().splitlines())
    return [(TARGETS[target], line.replace("^", ""), line.index("^") + 1, part) for target, line, part in rows]


@pytest.mark.parametrize(("target", "line", "column", "part"), _cases(REFUSED) + _cases(TRUNCATED), ids=str)
def test_the_message_names_the_cause_and_the_place(target, line, column, part):
    error = assemble_line(line, target)
    assert part in str(error)
    assert error.column == column


@needs("llvm-mc-22")
@pytest.mark.parametrize(("table", "accepted"), [(REFUSED, False), (TRUNCATED, True)], ids=["refused", "truncated"])
def test_llvm_treats_these_lines_as_the_tables_say(table, accepted):
    for target in TARGETS.values():
        lines = [line for other, line, _, _ in _cases(table) if other == target]
        results = zip(lines, llvm_assemble(lines, target), strict=True)
        assert [line for line, result in results if bool(result) != accepted] == []
