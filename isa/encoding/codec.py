"""Unpacks bytes into an `Instruction`, and packs the fields of a layout into bytes."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Literal

from cdna_emu.isa.encoding.fields import (
    AGPR,
    ENCODINGS,
    KIND_OF_CODE,
    KINDS,
    VGPR,
    VOP3_OFFSETS,
    Form,
    deposit,
    extract,
)
from cdna_emu.isa.encoding.forms import forms
from cdna_emu.isa.encoding.lane_patterns import QUAD_PERM, lane_controls
from cdna_emu.isa.encoding.table import rows
from cdna_emu.isa.encoding.values import LITERAL, expand_literal, inline_constants, value_type
from cdna_emu.isa.encoding.vector_forms import SCALE_PREFIX, SDWA_DWORD, SDWA_PRESERVE, SOURCES
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Constant, Instruction, Operand, Register
from cdna_emu.isa.matrix.catalog import matrix_ops
from cdna_emu.isa.targets import TARGETS, Target

FILE_CODES = {"s": 0, "v": VGPR, "a": AGPR}
_FILES: dict[str, tuple[Literal["s", "v", "a"], int]] = {"s": ("s", 128), "v": ("v", 256), "a": ("a", 256)}
_ENCODED_AS = {"MAI": "VOP3P", "SBUFFER": "SMEM"}
_LARGEST = dict.fromkeys(("dst_sel", "src0_sel", "src1_sel"), SDWA_DWORD) | {"dst_unused": SDWA_PRESERVE}
_LONGEST = 16
_MEMO_LIMIT = 1 << 17
_memos: dict[str, dict[bytes, Instruction]] = {name: {} for name in TARGETS}


class _Invalid(Exception):
    """Why some bytes are no instruction."""


@cache
def _names_by_number(target: Target) -> Mapping[tuple[str, int], list[str]]:
    """The opcodes that start with each opcode field. A scaled MFMA starts with that of its prefix."""
    names = defaultdict(list)
    for name, family, number, _, _ in rows(target).values():
        if family == "MAI" and matrix_ops(target)[name].scaled:
            number = rows(target)[SCALE_PREFIX].number
        names[_ENCODED_AS.get(family, family), number].append(name)
        if family in VOP3_OFFSETS and family != "VOP3":
            names["VOP3", number + VOP3_OFFSETS[family]].append(name)
    return dict(names)


@cache
def _candidates(family: str, number: int, target: Target) -> list[Form]:
    """The layouts that start with this opcode field, the most particular first."""
    found = [form for name in _names_by_number(target).get((family, number), ()) for form in forms(name, target)]
    if not found:
        raise _Invalid(f"{family} has no opcode {number}")
    return sorted(found, key=lambda form: -form.mask.bit_count())


def _find_form(word: int, target: Target) -> Form:
    for family, (mask, match, opcode, _) in ENCODINGS.items():
        if word & mask == match:
            candidates = _candidates(family, extract(opcode, word), target)
            for form in candidates:
                if word & form.mask == form.match:
                    return form
            raise _Invalid(f"{candidates[0].opcode.name} has no such form")
    raise _Invalid("no encoding starts with these bits")


@cache
def _operand(name: str, kinds: str, code: int) -> Operand | None:
    """The operand of a code, in a slot of this type that takes these kinds. None stands for the literal."""
    kind = value_type(name)
    if code >> 8 == 2:
        code &= 0xFF  # the AGPR bit does not matter to a constant
    letter = KIND_OF_CODE.get(code)
    if letter is None or letter not in kinds:
        raise _Invalid(f"an operand cannot be {KINDS[letter] if letter else f'the reserved code {code}'}")
    if letter == "l":
        return None
    if letter == "i":
        return Constant(inline_constants(kind)[code], code, kind.dwords)
    if letter in "xd":
        return Register("s", code, kind.dwords)
    file, size = _FILES[letter]
    if (code & 0xFF) + kind.dwords > size:
        raise _Invalid(f"{kind.dwords} registers from {file}{code & 0xFF} run past the last one")
    return Register(file, code & 0xFF, kind.dwords)


def _is_reserved(name: str, value: int, target: Target) -> bool:
    if name == "dpp_ctrl":
        return value not in QUAD_PERM and value not in lane_controls(target)
    return value > _LARGEST.get(name, value)


def _modifiers(form: Form, word: int, target: Target) -> dict[str, int]:
    values = {}
    for name, field, _, value, signed, _ in form.modifiers.values():
        if field:
            value = extract(field, word)
            if signed and value > field[0][1] >> 1:
                value -= field[0][1] + 1
        values[name] = value
    if form.name in ("dpp", "sdwa"):
        for name, value in values.items():
            if _is_reserved(name, value, target):
                raise _Invalid(f"{name} cannot have the reserved value {value:#x}")
    return values


def _decode(code: bytes, target: Target) -> Instruction:
    word = int.from_bytes(code, "little")
    form = _find_form(word, target)
    size = form.size
    modifiers = _modifiers(form, word, target)
    operands: dict[str, Operand] = {}
    mix = "mix" in form.opcode.traits
    for role, kind, kinds, field, flip, _ in form.slots:
        if mix and role in SOURCES and not modifiers["op_sel_hi"] >> SOURCES.index(role) & 1:
            kind = value_type("f32")
        operand = _operand(kind.name, kinds, extract(field, word) ^ flip)
        if operand is None:
            operand, size = Constant(expand_literal(word >> 32 & 0xFFFFFFFF, kind), LITERAL, kind.dwords), 8
        operands[role] = operand
    if size > len(code):
        raise _Invalid(f"the code ends inside {form.opcode.name}")
    return Instruction(form.opcode.name, form.opcode.family, form.name, operands, modifiers, size)


def show_words(code: bytes) -> str:
    """The whole dwords of some bytes."""
    return ", ".join(f"0x{word:08x}" for word in struct.unpack_from(f"<{len(code) // 4}I", code))


def decode(code: bytes, offset: int, target: Target) -> Instruction:
    """The instruction at an offset. Every register range lies inside its file.

    Instructions that cannot run decode too: `opcodes(target)[name].refusal` tells them apart.
    """
    memo = _memos[target.name]
    instruction = memo.get(code[offset : offset + 4]) or memo.get(code[offset : offset + 8])
    if instruction is None:
        window = code[offset : offset + _LONGEST]
        instruction = memo.get(window) or _decode_new(window, offset, target)
    return instruction


def _decode_new(window: bytes, offset: int, target: Target) -> Instruction:
    try:
        if len(window) < 4 or offset < 0:
            raise _Invalid("the code ends there")
        instruction = _decode(window, target)
    except _Invalid as reason:
        shown = f" ({show_words(window[:8])})" if len(window) >= 4 else ""
        raise Error(f"no {target} instruction at offset {offset:#x}{shown}: {reason}") from None
    memo = _memos[target.name]
    if len(memo) >= _MEMO_LIMIT:
        memo.clear()
    if instruction.name != SCALE_PREFIX:  # what it is depends on the bytes after it
        memo[window[: instruction.size]] = instruction
    return instruction


def operand_code(operand: Operand) -> int:
    return operand.code if isinstance(operand, Constant) else FILE_CODES[operand.file] + operand.first


def pack(form: Form, codes: Mapping[str, int], modifiers: Mapping[str, int], literal: int | None) -> bytes:
    """The bytes of a layout, from the code of each operand and the modifiers that are not left at their defaults."""
    word = form.match
    for slot in form.slots:
        word |= deposit(slot.field, codes[slot.role] ^ slot.flip)
    for name, modifier in form.modifiers.items():
        if value := modifiers.get(name, modifier.default):
            word |= deposit(modifier.field, value)
    if literal is not None:
        return (word | literal << 32).to_bytes(8, "little")
    return word.to_bytes(form.size, "little")
