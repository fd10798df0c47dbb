"""Instructions as text, in LLVM's spelling."""

from __future__ import annotations

from functools import lru_cache

from cdna_emu.isa.encoding.codec import decode, operand_code, show_words
from cdna_emu.isa.encoding.constants import show_constant
from cdna_emu.isa.encoding.fields import KIND_OF_CODE, Form, Modifier, Slot
from cdna_emu.isa.encoding.forms import forms
from cdna_emu.isa.encoding.modifiers import IMMEDIATES, show_modifier
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.encoding.vector_forms import SOURCES
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Instruction, Operand, Register
from cdna_emu.isa.targets import Target


def _holds(slot: Slot, operand: Operand | None) -> bool:
    if operand is None or operand.dwords != slot.type.dwords:
        return False
    code = operand_code(operand)
    return KIND_OF_CODE[code] in slot.kinds and (bool(slot.field) or code == slot.flip)


def _has_layout(instruction: Instruction, form: Form) -> bool:
    operands, values = instruction.operands, instruction.modifiers
    return (
        form.name == instruction.form
        and len(form.slots) == len(operands)
        and form.pinned.items() <= values.items()
        and all(_holds(slot, operands.get(slot.role)) for slot in form.slots)
        and all(item.field or values[name] == item.default for name, item in form.modifiers.items())
    )


def _mnemonic(form: Form) -> str:
    bare = len(form.opcode.forms) < 2 or (not form.written and form.name != "e64")
    return form.opcode.name if bare else f"{form.opcode.name}_{form.name}"


def _show_operand(slot: Slot, instruction: Instruction) -> str:
    operand = instruction.operands[slot.role]
    if isinstance(operand, Register):
        text = register_name(operand)
    else:
        text = show_constant(operand, slot.type, always_literal=not slot.field)
    wrappers = [name for name in slot.wrappers if instruction.modifiers[name] >> SOURCES.index(slot.role) & 1]
    if "sext" in wrappers:
        return f"sext({text})"
    if "abs" in wrappers:
        text = f"|{text}|"
    if "neg" in wrappers:
        return f"-{text}" if isinstance(operand, Register) or "abs" in wrappers else f"neg({text})"
    return text


def _show_item(item: Slot | Modifier | str, instruction: Instruction, target: Target) -> str:
    if isinstance(item, Slot):
        return _show_operand(item, instruction)
    if isinstance(item, Modifier):
        return IMMEDIATES[item.syntax].show(instruction.modifiers[item.name], target)
    return item


def format_instruction(instruction: Instruction, target: Target) -> str:
    """The text of a decoded instruction. An image, export or interpolation instruction has only its name."""
    form = next(form for form in forms(instruction.name, target) if _has_layout(instruction, form))
    operands = ", ".join(_show_item(item, instruction, target) for item in form.written)
    modifiers = (show_modifier(modifier, instruction.modifiers, target) for modifier in form.trailing)
    return " ".join(part for part in (_mnemonic(form), operands, *modifiers) if part)


@lru_cache(maxsize=1 << 16)
def exact_text(code: bytes, target: Target) -> str:
    """The text of one instruction's bytes. If it would assemble to other bytes, it is a comment after a `.long`."""
    from cdna_emu.isa.assembler.parser import parse_statement
    from cdna_emu.isa.encoding.matcher import encode_statement

    text = format_instruction(decode(code, 0, target), target)
    try:
        exact = encode_statement(parse_statement(text), target, lambda node: None).code == code
    except Error:
        exact = False
    return text if exact else f".long {show_words(code)} ; {text}"


def disassemble(code: bytes, target: Target) -> str:
    """Text that assembles to the same bytes, with a line for each instruction."""
    lines, offset = [], 0
    while offset + 4 <= len(code):
        try:
            size = decode(code, offset, target).size
        except Error:
            lines.append(f".long {show_words(code[offset : offset + 4])}")
            offset += 4
        else:
            lines.append(exact_text(code[offset : offset + size], target))
            offset += size
    if offset < len(code):
        lines.append(".byte " + ", ".join(f"0x{byte:02x}" for byte in code[offset:]))
    return "".join(line + "\n" for line in lines)
