"""MFMA and SMFMAC. They ignore EXEC and MODE's rounding; `isa/matrix` has their layouts and arithmetic."""

from __future__ import annotations

from cdna_emu.isa.errors import Error
from cdna_emu.isa.lanes import U32, U64, Variable, counting, reserve, store, when
from cdna_emu.isa.matrix import catalog
from cdna_emu.isa.matrix.arithmetic import arithmetic_of
from cdna_emu.isa.matrix.catalog import MatrixOp, matrix_ops
from cdna_emu.isa.matrix.job import Job, copy_registers, field_values, scale_bit
from cdna_emu.isa.matrix.layout import check_modifiers
from cdna_emu.isa.semantics.machine import Machine, Unsupported
from cdna_emu.isa.semantics.registry import EXACT, Definition, define
from cdna_emu.isa.targets import GFX950, LANES, REGISTER_BYTES, TARGETS


def matrix_multiply_add(m: Machine) -> None:
    shape = m.shape
    op, fields = matrix_ops(shape.target)[shape.name], field_values(shape.modifiers)
    try:
        check_modifiers(op, *fields)
    except Error as error:
        raise Unsupported(str(error)) from None
    op = op.with_formats(fields[0], fields[2])
    a, b, d = (m.address_of(role) for role in ("src0", "src1", "dst"))
    c, index = (d, m.read("src2", U32)) if op.sparse else (_addend(m, op, d), None)
    scales = (_scale(m, 0, "scale_a"), _scale(m, 1, "scale_b")) if op.scaled else None
    arithmetic_of(op)(Job(op, fields, shape.mode, a, b, c, d, index, scales, m.fast, m.bail_unless))


def _addend(m: Machine, op: MatrixOp, d: U64) -> U64:
    """Where to read C, so that writing one part of D changes no other part of it."""
    size = op.d_regs * REGISTER_BYTES
    copy = reserve(size)
    if m.shape.operands["src2"].kind != "vector":
        dwords = [m.read("src2", U32, dword).spread(LANES) for dword in range(op.d_type.bits // 32)]
        with counting(size, len(dwords) * REGISTER_BYTES) as offset:
            for register, dword in enumerate(dwords):
                store(copy + offset + register * REGISTER_BYTES, dword)
        return copy
    c = m.address_of("src2")
    place = Variable(c)
    with when((c != d) & (c < d + size) & (d < c + size), likely=False):
        copy_registers(copy, c, size)
        place.set(copy)
    return place.get()


def _scale(m: Machine, source: int, role: str) -> U32:
    low = scale_bit(m.shape.modifiers, source, in_register=m.shape.operands[role].kind == "vector")
    return m.read(role, U32).field(low, 8).spread(LANES)


def _accuracy(op: MatrixOp) -> str:
    if op.a_type in (catalog.I8, catalog.F32, catalog.F64):
        return EXACT
    if op.sparse:
        return "unconfirmed: the rounding of sparse forms is not known"
    return "unconfirmed: gfx950's rounding is not known"


def _define_all() -> None:
    older = {name: op for target in TARGETS.values() if target != GFX950 for name, op in matrix_ops(target).items()}
    for name, op in {**older, **matrix_ops(GFX950)}.items():
        accuracy = _accuracy(op) if op.target == GFX950 else EXACT
        exact_on = () if op.sparse else tuple(target for target in TARGETS.values() if target != GFX950)
        define(name, Definition(matrix_multiply_add, matrix_multiply_add, accuracy, exact_on=exact_on))


_define_all()
