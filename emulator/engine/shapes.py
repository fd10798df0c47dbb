"""Splits an instruction into the part that chooses its handler, and the numbers that its record holds."""

from __future__ import annotations

from typing import NamedTuple

from cdna_emu.engine.wave_layout import WaveLayout
from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.instruction import EXECZ, LDS_DIRECT, POPS_EXITING_WAVE_ID, VCCZ, Instruction, Operand, Register
from cdna_emu.isa.semantics.flow import BRANCHES, INDIRECT_JUMPS
from cdna_emu.isa.semantics.machine import Mode, OperandShape, Shape, Unsupported
from cdna_emu.isa.semantics.registry import find_definition
from cdna_emu.isa.targets import Target

_IMMEDIATES = ("simm16", "offset", "offset0", "offset1")
_CACHE_POLICY = ("sc0", "sc1", "nt")
_SAVES_ADDRESS = ("s_getpc_b64", "s_swappc_b64", "s_call_b64", "s_cbranch_i_fork", "s_cbranch_g_fork")


class Signature(NamedTuple):
    """A `Shape` that can be hashed, without the mode, and with the meaning of each slot."""

    target: Target
    name: str
    family: str
    form: str
    operands: tuple[tuple[str, OperandShape], ...]
    modifiers: tuple[tuple[str, int], ...]
    ecc: bool
    slots: tuple[str, ...]

    def shape(self, mode: Mode) -> Shape:
        return Shape(*self[:4], dict(self.operands), dict(self.modifiers), mode, self.ecc)


def _operand_shape(operand: Operand) -> OperandShape:
    if not isinstance(operand, Register):
        return OperandShape("scalar", operand.dwords)
    if operand.file != "s":
        return OperandShape("vector", operand.dwords)
    if operand.first in (LDS_DIRECT, POPS_EXITING_WAVE_ID):
        raise Unsupported("this source belongs to pixel shaders, and graphics is not emulated")
    kind = "vccz" if operand.first == VCCZ else "execz" if operand.first == EXECZ else "scalar"
    return OperandShape(kind, operand.dwords)  # type: ignore[arg-type]


def _why_undefined(instruction: Instruction, target: Target) -> str:
    if not instruction.name:
        return "there is no instruction here: the kernel ran past its last one, or into data"
    return f"{instruction.name} is not supported: {opcodes(target)[instruction.name].refusal}"


def split_instruction(
    instruction: Instruction, target: Target, ecc: bool, layout: WaveLayout
) -> tuple[Signature, list[int]]:
    """Slots that depend on the instruction's place are named last in the signature, and have no number yet."""
    name, modifiers = instruction.name, instruction.modifiers
    definition = find_definition(name, instruction.family)
    if definition is None:
        raise Unsupported(_why_undefined(instruction, target))
    if modifiers.get("gds"):
        raise Unsupported(f"with gds, {name} works on the global data share (GDS), which is not emulated")
    operands = tuple((role, _operand_shape(operand)) for role, operand in instruction.operands.items())
    numbers = {role: layout.offset(operand) for role, operand in instruction.operands.items()}
    numbers |= {key: modifiers[key] & 0xFFFFFFFF for key in _IMMEDIATES if key in modifiers}
    fixed = tuple(
        (key, value)
        for key, value in modifiers.items()
        if key in definition.static or key not in _IMMEDIATES + _CACHE_POLICY
    )
    placed = ("distance",) * (name in BRANCHES) + ("index",) * (name in INDIRECT_JUMPS)
    placed += ("next",) * (name in _SAVES_ADDRESS)
    signature = Signature(target, name, instruction.family, instruction.form, operands, fixed, ecc, (*numbers, *placed))
    return signature, list(numbers.values())
