"""The layouts of memory instructions. Each way of addressing is a layout of its own, with its own operands."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from cdna_emu.isa.encoding.fields import (
    OFF,
    VGPR,
    Field,
    Form,
    Modifier,
    Slot,
    absent,
    bits,
    flag,
    make_form,
    make_slot,
)
from cdna_emu.isa.encoding.opcodes import Opcode
from cdna_emu.isa.encoding.values import value_type
from cdna_emu.isa.targets import GFX90A, GFX908, GFX942, Target

_NO_BASE = 0x7F


def _data(opcode: Opcode, role: str, first: int, agpr_bit: int, target: Target) -> Slot:
    if target.generation < GFX90A.generation:
        return make_slot(opcode, role, "v", bits(first, 8), VGPR)
    return make_slot(opcode, role, "va", bits(first, 8) + bits(agpr_bit, at=9), VGPR)


def _address(kind: str) -> Slot:
    return Slot("addr", value_type(kind), "v", bits(32, 8), VGPR)


def _cache_policy(opcode: Opcode, sc0: int, nt: int, sc1: int, target: Target) -> list[Modifier]:
    if target.generation >= GFX942.generation:
        return [flag("sc0", sc0), flag("nt", nt), flag("sc1", sc1)]
    float_atomic = "atomic" in opcode.traits and opcode.operands["data0"].type.is_float
    scc = "scc" if target == GFX90A and not float_atomic else ""
    return [Modifier("sc0", bits(sc0), "glc"), Modifier("nt", bits(nt), "slc"), Modifier("sc1", bits(sc1), scc)]


def _results(opcode: Opcode) -> list[tuple[bool, dict[str, int]]]:
    """Whether each layout has `dst`, with the modifiers that decide it."""
    if "atomic" in opcode.traits:
        return [(False, {"sc0": 0})] + [(True, {"sc0": 1})] * ("dst" in opcode.operands)
    return [("dst" in opcode.operands, {})]


def _shared_data(slots: dict[str, Slot], returns: bool) -> tuple[list[Slot], list[Slot]]:
    """The written and the hidden operand, where `dst` and `data0` have one field."""
    if "data0" in slots:
        return [slots["data0"]], [slots["dst"]] if returns else []
    return [slots["dst"]] if returns else [], []


def scalar_memory_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    data = {role: make_slot(opcode, role, "s", bits(6, 7)) for role in ("dst", "data0") if role in opcode.operands}
    if "base" not in opcode.operands:
        yield make_form(opcode, data.values(), absent("offset", "sc0", "sc1", "nt"))
        return
    base = make_slot(opcode, "base", "s", bits(0, 6, at=1))
    signed = base.type.dwords == 2
    offset = Modifier("offset", bits(32, 20 + signed), "address" if signed else "index", signed=signed)
    policy = [Modifier("sc0", bits(16), "glc" if data else ""), *absent("sc1", "nt")]
    probe = [Modifier(name, bits(6, 7), syntax) for name, syntax in opcode.immediates.items()]
    near, far = (make_slot(opcode, "soffset", "s", bits(first, 7)) for first in (32, 57))
    near_mode, far_mode = (Modifier("soe", (), default=value) for value in (0, 1))
    addressing: list[tuple[int, Slot | Modifier, list[Modifier]]] = [
        (0b01, offset, [near_mode]),
        (0b00, near, [near_mode, *absent("offset")]),
        (0b11, far, [far_mode, offset._replace(syntax="hex")]),
        (0b10, far, [far_mode, *absent("offset")]),
    ]
    for (returns, pinned), (mode, last, modifiers) in product(_results(opcode), addressing):
        written, hidden = _shared_data(data, returns)
        fixed = [(bits(17) + bits(14, at=1), mode)]
        yield make_form(
            opcode, [*probe, *written, base, last], modifiers + policy, fixed=fixed, pinned=pinned, hidden=hidden
        )


def lds_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    places = {"dst": 56, "addr": 32, "data0": 32 if "gds" in opcode.traits else 40, "data1": 48}
    slots = [
        _address("u32") if role == "addr" else _data(opcode, role, first, 25, target)
        for role, first in places.items()
        if role in opcode.operands
    ]
    if "pair" in opcode.traits:
        offsets = [Modifier("offset0", bits(0, 8), "number"), Modifier("offset1", bits(8, 8), "number")]
    else:
        syntax = "swizzle" if "swizzle" in opcode.traits else "number" if slots or opcode.category else ""
        offsets = [Modifier("offset", bits(0, 16), syntax)]
    needs_gds = "gds" in opcode.traits
    takes_gds = needs_gds or (target == GFX908 and bool(slots) and "local" not in opcode.traits)
    gds = Modifier("gds", bits(16), "flag" if takes_gds else "")
    yield make_form(opcode, slots, [*offsets, gds], pinned={"gds": 1} if needs_gds else {})


def _buffer_modifiers(opcode: Opcode, target: Target) -> list[Modifier]:
    addressing = [flag("idxen", 13), flag("offen", 12), Modifier("offset", bits(0, 12), "number")]
    if opcode.family == "MTBUF":
        formats = [Modifier("dfmt", bits(19, 4), "format", 1), Modifier("nfmt", bits(23, 3), "format")]
        return formats + addressing + _cache_policy(opcode, 14, 54, 53, target) + absent("lds")
    policy, lds = _cache_policy(opcode, 14, 17, 15, target), flag("lds", 16)
    if "addr" not in opcode.operands:
        return [*absent("idxen", "offen"), addressing[-1], lds, *policy]
    return [*addressing, *policy, lds if "lds" in opcode.traits else lds._replace(syntax="")]


def _cache_operation(opcode: Opcode) -> Form:
    scopes = [flag("sc0", 14), flag("sc1", 15)] if "scoped" in opcode.traits else absent("sc0", "sc1")
    return make_form(opcode, (), scopes + absent("nt", "offset", "offen", "idxen", "lds"))


def buffer_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    if not opcode.operands:
        yield _cache_operation(opcode)
        return
    modifiers = _buffer_modifiers(opcode, target)
    descriptor = [make_slot(opcode, "base", "s", bits(48, 5, at=2)), make_slot(opcode, "soffset", "sxi", bits(56, 8))]
    if "addr" not in opcode.operands:
        yield make_form(opcode, descriptor, modifiers, pinned={"lds": 1})
        return
    data = {role: _data(opcode, role, 40, 55, target) for role in ("dst", "data0") if role in opcode.operands}
    results = [(*_shared_data(data, returns), pinned | {"lds": 0}) for returns, pinned in _results(opcode)]
    if opcode.family == "MUBUF" and "lds" in opcode.traits:
        results.append(([], [], {"lds": 1}))
    if target == GFX908 and opcode.family == "MUBUF" and "data0" not in data:
        modifiers.append(flag("tfe", 55))  # one more register, for the status of a fetch that may fail
        (slot,) = data.values()
        results = [(written, hidden, pinned | {"tfe": 0}) for written, hidden, pinned in results]
        results.append(([slot._replace(type=value_type(f"b32x{slot.type.dwords + 1}"))], [], {"lds": 0, "tfe": 1}))
    for (written, hidden, pinned), idxen, offen in product(results, (0, 1), (0, 1)):
        address = _address("u32x2" if idxen and offen else "u32") if idxen or offen else OFF
        chosen = pinned | {"idxen": idxen, "offen": offen}
        yield make_form(opcode, [*written, address, *descriptor], modifiers, pinned=chosen, hidden=hidden)


def _flat_addressing(
    opcode: Opcode, target: Target
) -> list[tuple[Slot | str, list[Slot | str], list[tuple[Field, int]]]]:
    """Each way to address: the vector part, the scalar part, and the bits that say so."""
    if opcode.family == "FLAT":
        return [(_address("u64"), [], [])]
    base = make_slot(opcode, "base", "s", bits(48, 7))
    no_base = (bits(48, 7), _NO_BASE)
    if opcode.family == "GLOBAL":
        return [(_address("u64"), [OFF], [no_base]), (_address("u32"), [base], [])]
    if target.generation < GFX942.generation:
        return [(_address("u32"), [OFF], [no_base]), (OFF, [base], [])]
    vector, no_vector = (bits(13), 1), (bits(13), 0)
    return [
        (_address("u32"), [OFF], [vector, no_base]),
        (_address("u32"), [base], [vector]),
        (OFF, [OFF], [no_vector, no_base]),
        (OFF, [base], [no_vector]),
    ]


def flat_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    signed = opcode.family != "FLAT"
    modifiers = [
        Modifier("offset", bits(0, 12 + signed), "number", signed=signed),
        *_cache_policy(opcode, 16, 17, 25, target),
    ]
    results = _results(opcode)
    moves = "lds" in opcode.traits
    if moves and "dst" not in opcode.operands:
        modifiers.append(Modifier("lds", (), default=1))
    elif moves and signed and target.generation < GFX942.generation:
        modifiers.append(flag("lds", 13))
        results = [(True, {"lds": 0}), (False, {"lds": 1})]
    else:
        modifiers += absent("lds")
    data = [_data(opcode, "data0", 40, 55, target)] if "data0" in opcode.operands else []
    for (returns, pinned), (address, base, fixed) in product(results, _flat_addressing(opcode, target)):
        result = [_data(opcode, "dst", 56, 55, target)] if returns else []
        yield make_form(opcode, [*result, address, *data, *base], modifiers, fixed=fixed, pinned=pinned)
