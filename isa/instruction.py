"""A decoded instruction: what the encoding tables produce and the emulator runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

# Special registers are entries of the scalar file, under the numbers that encode them.
FLAT_SCRATCH = 102
XNACK_MASK = 104
VCC = 106
TTMP0 = 108
M0 = 124
EXEC = 126
SHARED_BASE = 235
SHARED_LIMIT = 236
PRIVATE_BASE = 237
PRIVATE_LIMIT = 238
POPS_EXITING_WAVE_ID = 239
VCCZ = 251
EXECZ = 252
SCC = 253
LDS_DIRECT = 254


class Register(NamedTuple):
    """A range inside its file. Past 127, the scalar file has single values, which `dwords` 2 reads as 64 bits."""

    file: Literal["s", "v", "a"]
    first: int
    dwords: int = 1


class Constant(NamedTuple):
    """An inline constant or a literal.

    `bits` is what hardware supplies for the operand's type, as an unsigned number: 1.0 is 0x3C00 for an f16
    operand, and a literal is the high half of an f64. `code` is the source field, 255 for a literal.

    Only a 64-bit element has more than 32 bits, and a narrower one has all 32: -1 is 0xFFFFFFFF for an i16 or f16x2,
    1.0 is the f32 pattern for an i16, and the high half of a packed float is 0. A matrix C has one element's bits.
    """

    bits: int
    code: int
    dwords: int = 1


Operand = Register | Constant


class Instruction(NamedTuple):
    """One instruction, wherever it stands. Equal bytes may share one object, so the mappings are never changed.

    `operands` has only those that are present (`off` is absent), by role:

    | Family | Roles |
    |---|---|
    | scalar ALU | `dst`, `src0`, `src1`. SOPK's register is `dst` if it is written and `src0` if only read |
    | vector ALU | `dst` (a mask or an SGPR too), `sdst` (carry-out), `src0` to `src2` in the order written. VCC is
      listed where the text shows it, and so is the literal of `v_fmaak`. An accumulator that is `dst` is not repeated |
    | matrix | `dst`, `src0` (A), `src1` (B), `src2` (C, or the sparse index), `scale_a`, `scale_b` |
    | memory | `dst` (loaded or returned), `data0`, `data1`, `addr` (VGPRs), `base` (SGPR address or descriptor),
      `soffset`. The value that `ds_swizzle_b32` moves is its `addr` |

    `modifiers` has every field that the form has, by name, as the hardware's number:

    | Family | Fields |
    |---|---|
    | SOPK, SOPP | `simm16`, unsigned. `s_set_gpr_idx_on` has its mode there too |
    | vector ALU | `neg`, `abs`, `sext`, `neg_hi`, `op_sel`, `op_sel_hi` (bit n is source n, and bit 3 of `op_sel` is
      the destination), `clamp`, `omod`, `bitop3` (the truth table). `v_fma_mix` has `abs` in place of `neg_hi`.
      `e32` has none; `dpp` has `neg` and `abs`; `sdwa` has no `op_sel`. `v_permlane` has `fi` and `bound_ctrl` |
    | DPP, SDWA | `dpp_ctrl`, `row_mask`, `bank_mask`, `bound_ctrl`; `dst_sel`, `dst_unused`, `src0_sel`, `src1_sel` |
    | matrix | `cbsz`, `abid`, `blgp` (also f64's `neg`); the scales' `op_sel` and `op_sel_hi` |
    | memory | `offset` (signed where it is), or `offset0` and `offset1`; `offen`, `idxen`, `lds`, `gds`, `dfmt`,
      `nfmt`; `sc0`, `sc1`, `nt` on every target (`glc`, `scc`, `slc` before gfx942) |
    """

    name: str  # as LLVM prints it for the target, without _e32, _e64, _dpp or _sdwa
    family: str  # SOP1 SOP2 SOPC SOPK SOPP SMEM VOP1 VOP2 VOPC VOP3 VOP3P MAI DS MUBUF MTBUF FLAT GLOBAL SCRATCH ...
    form: str  # e32, e64, dpp or sdwa in the vector ALU, otherwise empty
    operands: Mapping[str, Operand]
    modifiers: Mapping[str, int]
    size: int  # in bytes
