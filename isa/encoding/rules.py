"""What the hardware demands of an instruction's operands taken together."""

from __future__ import annotations

from collections.abc import Iterator

from cdna_emu.isa.encoding.lane_patterns import ROW_NEWBCAST
from cdna_emu.isa.encoding.operands import Filling
from cdna_emu.isa.encoding.reading import refuse
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.encoding.values import INVERSE_TWO_PI, LITERAL
from cdna_emu.isa.encoding.vector_forms import SCALES, SOURCES
from cdna_emu.isa.instruction import EXEC, LDS_DIRECT, M0, PRIVATE_LIMIT, SHARED_BASE, VCC
from cdna_emu.isa.targets import GFX90A

_LARGEST_FREE_OVERLAP = 4  # registers of a matrix result


def _scalar_sources(filling: Filling) -> Iterator[tuple[str, str]]:
    """The role and the name of each source that comes over the constant bus."""
    selects_lane = "lane_select" in filling.form.opcode.traits
    for role in SOURCES:
        if register := filling.registers.get(role):
            exempt = register.first == LDS_DIRECT or (selects_lane and (role, register.first) == ("src1", M0))
            if register.file == "s" and not exempt:
                yield role, register_name(register)
        elif filling.codes.get(role) == LITERAL:
            yield role, "a literal"


def _one_scalar_source(filling: Filling) -> None:
    """A vector instruction has one path from the scalar side, for a register or a literal."""
    left_out = filling.codes.get("src2") == VCC and "src2" not in filling.nodes
    implied = left_out or "reads_vcc" in filling.form.opcode.traits
    taken = "vcc" if implied else ""
    for role, source in _scalar_sources(filling):
        if taken and taken != source:
            refuse(
                "a vector instruction can read only one SGPR or literal (the constant bus), and this reads"
                f" {taken}{' (which it always reads)' if implied else ''} and {source}; move one to a VGPR",
                filling.nodes[role],
            )
        taken = source


def _wide_dpp(filling: Filling) -> None:
    wide = any(slot.type.dwords > 1 and slot.type.name != "mask" for slot in filling.form.slots)
    has_newbcast = filling.context.target.generation >= GFX90A.generation
    if wide and has_newbcast and filling.values["dpp_ctrl"] not in ROW_NEWBCAST:
        refuse("with 64-bit operands, the only DPP control is row_newbcast", filling.nodes["src0"])


def _narrow_sdwa(filling: Filling) -> None:
    for slot in filling.form.slots:
        if filling.codes[slot.role] == INVERSE_TWO_PI and slot.type.name in ("i16", "u16", "b16"):
            refuse("1/(2π) cannot be a 16-bit integer in the SDWA form", filling.nodes[slot.role])


def _vector(filling: Filling) -> None:
    _one_scalar_source(filling)
    if filling.codes.get("dst") == M0:
        refuse("a vector instruction cannot write m0; use an SGPR, then s_mov_b32", filling.nodes["dst"])
    if filling.values.get("op_sel") and filling.form.opcode.family == "VOP2":
        refuse(f"LLVM would drop op_sel from {filling.form.opcode.name}; use v_pk_fma_f16", filling.nodes["dst"])
    if filling.form.name == "dpp":
        _wide_dpp(filling)
    elif filling.form.name == "sdwa":
        _narrow_sdwa(filling)


def _scalar(filling: Filling) -> None:
    """An aperture has 64 bits, and only a source that takes constants too can read half of one."""
    for slot in filling.form.slots:
        if "i" not in slot.kinds and SHARED_BASE <= filling.codes[slot.role] <= PRIVATE_LIMIT:
            refuse(f"{filling.subject(slot)} cannot be an aperture", filling.nodes[slot.role])


def _same_file(filling: Filling, roles: tuple[str, ...], what: str) -> None:
    present = [role for role in roles if role in filling.registers]
    for role in present[1:]:
        if filling.registers[role].file != filling.registers[present[0]].file:
            refuse(f"{what} must be all VGPRs or all AGPRs", filling.nodes[role])


def _matrix(filling: Filling) -> None:
    for role in SCALES:
        if role in filling.codes and role not in filling.registers:
            message = "a scale must be in a VGPR, because the hardware takes bits 30:23 of a constant and not a byte"
            refuse(message, filling.nodes[role])
    result, addend = filling.registers["dst"], filling.registers.get("src2")
    if addend is None or "sparse" in filling.form.opcode.traits:
        return
    _same_file(filling, ("dst", "src2"), "C and D")
    checked = result.dwords > _LARGEST_FREE_OVERLAP and "formats" not in filling.form.opcode.traits  # as in LLVM
    if checked and 0 < abs(result.first - addend.first) < result.dwords:
        message = f"C partly overlaps D; it must be {register_name(result)} or lie outside it"
        refuse(message, filling.nodes["src2"])


def _vector_memory(filling: Filling) -> None:
    _same_file(filling, ("dst", "data0", "data1"), "the data and the result")
    base = filling.registers.get("base")
    if base and base.first + base.dwords > EXEC + 1:
        refuse(f"{register_name(base)} cannot be the scalar base", filling.nodes["base"])


def _scalar_memory(filling: Filling) -> None:
    for role in ("dst", "data0"):
        if role in filling.registers and filling.registers[role].first >= M0:
            refuse("scalar memory instructions cannot load or store m0 or exec", filling.nodes[role])


_RULES = (
    dict.fromkeys(("VOP1", "VOP2", "VOPC", "VOP3", "VOP3P"), _vector)
    | dict.fromkeys(("DS", "FLAT", "GLOBAL", "SCRATCH"), _vector_memory)
    | {"MAI": _matrix, "SOP1": _scalar, "SMEM": _scalar_memory}
)


def check_rules(filling: Filling) -> None:
    if rule := _RULES.get(filling.form.opcode.family):
        rule(filling)
