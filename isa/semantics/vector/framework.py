"""Turns a function of numbers into a vector instruction in all its forms.

    @valu("v_mad_u32_u24")
    def mad_u24(a: U24, b: U24, c: U32) -> U32:
        return a * b + c

Annotations give the operands' types (see `kinds`). A `Bool` is a lane mask, and a tuple result is a value and a carry.
`@valu(v_add_f16=F16, v_add_f32=F32)` binds the function's type variable for each mnemonic; a tuple in that place
lists the types of all sources and of the result. Modifiers, DPP, SDWA, MODE and EXEC are applied here and in
`sources` and `results`, never in a definition.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from cdna_emu.isa.instruction import EXEC
from cdna_emu.isa.lanes import I64, Bool, Float, Integer, Value, select
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.semantics.machine import Machine
from cdna_emu.isa.semantics.registry import EXACT, Definition, define
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.dpp import dpp_route
from cdna_emu.isa.semantics.vector.kinds import Kind, kind_of
from cdna_emu.isa.semantics.vector.results import registers, settle_nans
from cdna_emu.isa.semantics.vector.sources import Argument, Source

Operation = Callable[..., Any]
Op = TypeVar("Op", bound=Operation)


def valu(*names: str, rules: Rule = Rule.NONE, accuracy: str = EXACT, **typed: object) -> Callable[[Op], Op]:
    def register(operation: Op) -> Op:
        for name, types in (dict.fromkeys(names) | typed).items():
            define_valu(name, operation, types, rules, accuracy)
        return operation

    return register


def define_valu(name: str, operation: Operation, types: object, rules: Rule, accuracy: str = EXACT) -> None:
    define(name, Definition(partial(_translate, operation, rules, types), operation, accuracy))


def _kind(annotation: object, bound: object) -> Kind:
    if get_origin(annotation) is tuple:
        return _kind(get_args(annotation)[0], bound)
    return kind_of(bound if isinstance(annotation, TypeVar) else annotation)


def _translate(operation: Operation, rules: Rule, types: object, m: Machine) -> None:
    annotations = list(get_type_hints(operation, include_extras=True).values())
    takes_alu = annotations[0] is Alu
    listed = types if type(types) is tuple else annotations[takes_alu:]
    *sources, result = (_kind(annotation, types) for annotation in listed)
    alu = Alu(m, rules, sources, result)
    with emitter().rounding(alu.host_rounding):
        _execute(alu, partial(operation, alu) if takes_alu else operation)


def _execute(alu: Alu, operation: Operation) -> None:
    route = dpp_route(alu) if alu.shape.form == "dpp" else None
    if route:
        alu.mask = route.written
    arguments = [Source(alu, n, kind, None if n else route).value() for n, kind in enumerate(alu.sources)]
    passes = zip(*map(_elements, arguments), strict=True) if alu.result.packed else [arguments]
    outcomes = [_apply(alu, operation, each) for each in passes]
    values = [value for elements, _ in outcomes for value in elements]
    masks = {role: lanes.mask() & alu.active() for role, lanes in outcomes[0][1].items()}
    words = registers(alu, values) if values else []
    alu.refuse_unused_modifiers()
    alu.bail_if_rare()
    for dword, word in enumerate(words):
        alu.machine.write("dst", word, dword, alu.mask)
    for role, mask in masks.items():
        alu.machine.write(role, mask)
    if Rule.SETS_EXEC in alu.rules:
        alu.machine.set_scalar(EXEC, masks["dst"])


def _elements(argument: Argument) -> list[Value]:
    return argument if isinstance(argument, list) else [argument]


def _apply(alu: Alu, operation: Operation, arguments: Sequence[Argument]) -> tuple[list[Value], dict[str, Bool]]:
    """The elements of the result, and any lane mask by its role."""
    outcome = operation(*arguments)
    clamps = alu.field("clamp")  # on an integer that cannot overflow, it only enables exceptions
    if isinstance(outcome, Bool):
        return [], {"dst": outcome}
    outcome, masks = (outcome[0], {"sdst": outcome[1]}) if isinstance(outcome, tuple) else (outcome, {})
    if clamps and Rule.SATURATES in alu.rules:
        if alu.result.bits == 64:
            return [_saturated_by_carry(outcome, masks["sdst"])], masks
        return _saturated(alu, operation, arguments), masks
    operands = [operand for argument in arguments for operand in _elements(argument)]
    values = _elements(outcome)
    return [settle_nans(alu, value, operands) if isinstance(value, Float) else value for value in values], masks


def _widened(argument: Argument) -> Argument:
    if isinstance(argument, list):
        return [element.to(I64) for element in argument]
    return argument if isinstance(argument, Bool) else argument.to(I64)


def _saturated(alu: Alu, operation: Operation, arguments: Sequence[Argument]) -> list[Value]:
    """Works the result out again in 64 bits, where nothing wraps, and limits it."""
    exact = operation(*map(_widened, arguments))
    span = 1 << alu.result.bits
    low = -span // 2 if alu.result.lane.signed else 0
    values = _elements(exact[0] if isinstance(exact, tuple) else exact)
    return [value.view(I64).clip(low, low + span - 1) for value in values]


def _saturated_by_carry(value: Integer, bit_64: Bool) -> Integer:
    low, high = value.limits()
    if value.signed:
        return select(bit_64 ^ (value < 0), select(bit_64, value.of(low), high), value)
    return select(bit_64, high, value)
