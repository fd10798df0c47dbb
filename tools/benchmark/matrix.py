"""The cost of each matrix instruction, to show any that is far slower than the others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

import cdna_emu
from cdna_emu.engine.state import Array
from cdna_emu.isa.matrix.catalog import FORMATS, MatrixOp, matrix_ops
from cdna_emu.isa.matrix.packing import element_dtype
from cdna_emu.isa.targets import LANES, TARGETS
from cdna_emu.tools.benchmark.timing import Rows, median

_TURNS, _UNROLLED = 500, 8
_OPERAND_DWORDS = 8  # at most
_SHOWN = 4  # of the slowest, on each target


def _variants(op: MatrixOp) -> Iterator[tuple[MatrixOp, str]]:
    if op.cbsz_abid != "format":
        yield op, ""
        return
    for code in range(len(FORMATS)):
        yield op.with_formats(code, code), f" cbsz:{code} blgp:{code}"


def _source(op: MatrixOp, modifiers: str) -> str:
    d = f"a[0:{op.d_regs - 1}]"
    operands = [
        d,
        f"v[8:{7 + op.a_regs}]",
        f"v[16:{15 + op.b_regs}]",
        "v2" if op.sparse else d,
        *["v3"] * 2 * op.scaled,
    ]
    return f"""
        s_load_dwordx4 s[8:11], s[0:1], 0
        v_lshlrev_b32 v1, 5, v0
        s_waitcnt lgkmcnt(0)
        global_load_dwordx4 v[8:11], v1, s[8:9]
        global_load_dwordx4 v[12:15], v1, s[8:9] offset:16
        global_load_dwordx4 v[16:19], v1, s[10:11]
        global_load_dwordx4 v[20:23], v1, s[10:11] offset:16
        v_mov_b32 v2, 0xd8d8d8d8
        v_mov_b32 v3, 127
        .irp register, {", ".join(map(str, range(op.d_regs)))}
            v_accvgpr_write_b32 a\\register, 0
        .endr
        s_mov_b32 s12, {_TURNS - 1}
        s_waitcnt vmcnt(0)
    turn:
        .rept {_UNROLLED}
            {op.name} {", ".join(operands)}{modifiers}
        .endr
        s_sub_u32 s12, s12, 1
        s_cbranch_scc0 turn
    """


def _operand(op: MatrixOp, operand: str, seed: int) -> Array:
    kind = op.a_type if operand == "A" else op.b_type
    random, size = np.random.default_rng(seed), LANES * _OPERAND_DWORDS * 4
    if kind.bits < 8 or kind.name == "int8":  # any bits are a number
        return random.integers(0, 256, size, np.uint8)
    return random.standard_normal(size * 8 // kind.bits).astype(element_dtype(op, operand))


def _seconds(op: MatrixOp, modifiers: str) -> float:
    kernel = cdna_emu.assemble(_source(op, modifiers), op.target.name).kernel()
    launch = partial(kernel.launch, 1, LANES, [_operand(op, "A", 0), _operand(op, "B", 1)], checks="none")
    return median(launch, 3) / (_TURNS * _UNROLLED)


def formats() -> Rows:
    """one core, normal random inputs; the median and the slowest of every MFMA and SMFMAC, by the multiply-add"""
    for target in TARGETS.values():
        costs = []
        for op, modifiers in (variant for each in matrix_ops(target).values() for variant in _variants(each)):
            seconds, products = _seconds(op, modifiers), op.blocks * op.m * op.n * op.k // (1 + op.sparse)
            costs.append((seconds / products, seconds, op.name + modifiers))
        costs.sort(reverse=True)
        yield f"{target}: the median of {len(costs)}", f"{costs[len(costs) // 2][0] * 1e12:.0f} ps"
        for each, whole, name in costs[:_SHOWN]:
            yield f"  {name}", f"{each * 1e12:.0f} ps, {whole * 1e9:,.0f} ns an instruction"
