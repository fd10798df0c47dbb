"""Every layout of an opcode. The encoder, the decoder, the printer and the matcher all work from these."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from cdna_emu.isa.encoding.fields import VOP3_OFFSETS, Form, Modifier, Slot, bits, make_form, make_slot
from cdna_emu.isa.encoding.memory_forms import buffer_forms, flat_forms, lds_forms, scalar_memory_forms
from cdna_emu.isa.encoding.opcodes import VECTOR_ALU, Opcode, opcodes
from cdna_emu.isa.encoding.vector_forms import vector_forms
from cdna_emu.isa.targets import Target


def _scalar_item(opcode: Opcode, name: str) -> Slot | Modifier:
    if name in opcode.immediates:
        return Modifier(name, bits(8, 8) if opcode.family == "SOPC" else bits(0, 16), opcode.immediates[name])
    if name == "dst" or opcode.family == "SOPK":
        return make_slot(opcode, name, "s", bits(16, 7))
    return make_slot(opcode, name, "sxil", bits(0 if name == "src0" else 8, 8))


def _scalar_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    unused = [Modifier("simm16", bits(0, 16))] if opcode.family == "SOPP" and not opcode.immediates else []
    yield make_form(opcode, [_scalar_item(opcode, name) for name in opcode.order], unused)


def _opaque_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    yield make_form(opcode, (), name=opcode.forms[0] if opcode.forms else "")
    if opcode.family == "VINTRP":
        yield make_form(opcode, (), name="e64", encoding="VOP3", number=opcode.number + VOP3_OFFSETS[opcode.family])


_BUILDERS = (
    dict.fromkeys(("SOP1", "SOP2", "SOPC", "SOPK", "SOPP"), _scalar_forms)
    | dict.fromkeys(VECTOR_ALU, vector_forms)
    | dict.fromkeys(("MUBUF", "MTBUF"), buffer_forms)
    | dict.fromkeys(("FLAT", "GLOBAL", "SCRATCH"), flat_forms)
    | {"SMEM": scalar_memory_forms, "DS": lds_forms}
)


@cache
def forms(name: str, target: Target) -> tuple[Form, ...]:
    """The layouts, in the order that an assembler prefers them."""
    opcode = opcodes(target)[name]
    build = _opaque_forms if "opaque" in opcode.traits else _BUILDERS[opcode.family]
    return tuple(build(opcode, target))
