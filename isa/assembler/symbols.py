"""Symbols, and the values of expressions."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from cdna_emu.isa import descriptor
from cdna_emu.isa.assembler.operators import apply_binary, apply_unary, signed64
from cdna_emu.isa.assembler.syntax import Binary, Call, Name, Node, Number, Real, String, Unary
from cdna_emu.isa.errors import AssemblyError, did_you_mean
from cdna_emu.isa.linker import OpenSection
from cdna_emu.isa.targets import Target

_HIDDEN = "\n"  # parts a name from the number of its definition; no name in a source file can hold it
_NUMERIC_REFERENCE = re.compile(r"\d+[bf]")
_MOST_NAMES_TO_SEARCH = 20_000


def _occupancy(
    target: Target, most: int, granule: int, total: int, _generation: int, waves: int, sgprs: int, vgprs: int
) -> int:
    if sgprs:
        waves = min(waves, 10 - sum(sgprs > step for step in (80, 88, 100)))
    if vgprs:
        waves = min(waves, most, max(total // (-(-vgprs // granule) * granule), 1))
    return waves


# With the number of arguments that each takes, or None for any.
_FUNCTIONS: dict[str, tuple[int | None, Callable[..., int]]] = {
    "max": (None, lambda target, *values: max(values)),
    "min": (None, lambda target, *values: min(values)),
    "or": (None, lambda target, *values: reduce(operator.or_, values)),
    "alignto": (2, lambda target, value, unit: -(-value // unit) * unit),
    "totalnumvgprs": (2, descriptor.total_vgprs),
    "extrasgprs": (3, descriptor.reserved_sgprs),
    "occupancy": (7, _occupancy),
}


class Value(NamedTuple):
    """A number, or a distance from the start of a section or from a symbol that nothing defines."""

    number: int
    anchor: OpenSection | str | None = None
    variant: str = ""
    from_labels: bool = False


class _NotYet(Exception):
    def __init__(self, name: Name) -> None:
        self.name = name


class Symbols:
    def __init__(self, here: Callable[[], Value], target: Callable[[], Target]) -> None:
        self.labels: dict[str, Value] = {}
        self.computed: dict[str, Callable[[], int]] = {}  # predefined symbols, worked out when they are read
        self._here = here
        self._target = target
        self._constants: dict[str, int] = {}  # the values that variables have now
        self._definitions: dict[str, Value | Node] = {}  # a use above a variable's first definition means that one
        self._latest: dict[str, str] = {}  # of a variable that was set again, and not to a constant
        self._numeric_counts: dict[str, int] = {}
        self._evaluating: set[str] = set()

    def is_defined(self, name: str) -> bool:
        return name in self._definitions or name in self.computed

    def define_label(self, name: str, value: Value) -> None:
        if name.isdecimal():
            count = self._numeric_counts[name] = self._numeric_counts.get(name, 0) + 1
            self._definitions[f"{name}f{_HIDDEN}{count}"] = value
        elif self.is_defined(name):
            raise AssemblyError(f"{name} is already defined")
        else:
            self.labels[name] = self._definitions[name] = value

    def assign(self, name: str, node: Node) -> None:
        if name in self.labels:
            raise AssemblyError(f"{name} is already defined as a label")
        bound = self.bind(node)
        if isinstance(bound, Number):
            self._constants[name] = bound.value
            self._definitions.setdefault(name, bound)
            return
        self._constants.pop(name, None)
        if name in self._definitions:
            self._latest[name] = self._hide(name, bound)
        else:
            self._definitions[name] = bound

    def _hide(self, name: str, definition: Value | Node) -> str:
        key = f"{name}{_HIDDEN}{len(self._definitions)}"
        self._definitions[key] = definition
        return key

    def bind(self, node: Node) -> Node:
        """The expression with what its names mean on this line fixed, and constants folded."""
        if isinstance(node, Number):
            return node
        if isinstance(node, Name | String):
            return self._bind_name(node)
        if isinstance(node, Binary):
            left, right = self.bind(node.left), self.bind(node.right)
            if isinstance(left, Number) and isinstance(right, Number):
                return Number(apply_binary(node.operator, left.value, right.value, right.column), node.column)
            return Binary(node.operator, left, right, node.column)
        if isinstance(node, Unary):
            operand = self.bind(node.operand)
            if isinstance(operand, Number):
                return Number(apply_unary(node.operator, operand.value), node.column)
            return Unary(node.operator, operand, node.column)
        if isinstance(node, Call):
            arguments = tuple(map(self.bind, node.arguments))
            numbers = [argument.value for argument in arguments if isinstance(argument, Number)]
            _check_call(node)
            if len(numbers) == len(arguments):
                return Number(self._call(node, numbers), node.column)
            return Call(node.function, arguments, node.column)
        found = "a floating-point number" if isinstance(node, Real) else "a register or a modifier"
        raise AssemblyError(f"expected an integer expression, not {found}", column=node.column)

    def _bind_name(self, node: Name | String) -> Node:
        name, column, variant = node
        if name in self.computed:
            return Number(self.computed[name](), column)
        if name in self._constants and not variant:
            return Number(self._constants[name], column)
        if name == ".":
            name = self._hide(name, self._here())
        elif _NUMERIC_REFERENCE.fullmatch(name):
            count = self._numeric_counts.get(name[:-1], 0) + name.endswith("f")
            if not count:
                raise AssemblyError(f"there is no label {name[:-1]}: above this line", column=column)
            name = f"{name[:-1]}f{_HIDDEN}{count}"
        elif name in self._constants:
            name = self._hide(name, Number(self._constants[name], column))
        return Name(self._latest.get(name, name), column, variant)

    def missing_name(self, bound: Node) -> Name | None:
        """The first name that keeps a bound expression from having a value on this line."""
        try:
            self._evaluate(bound, final=False)
        except _NotYet as waiting:
            return waiting.name
        return None

    def known(self, bound: Node) -> Value | None:
        """The value of a bound expression, unless it has to wait for a later line."""
        try:
            return self._evaluate(bound, final=False)
        except _NotYet:
            return None

    def final(self, bound: Node) -> Value:
        """The value of a bound expression, once every line is read. A symbol that is missing becomes the anchor."""
        return self._evaluate(bound, final=True)

    def integer(self, node: Node) -> int:
        """The value of an expression that must be a number on this line."""
        try:
            return self.number(self._evaluate(self.bind(node), final=False), node.column)
        except _NotYet as waiting:
            raise self.undefined(waiting.name.text, node.column, " above this line") from None

    def number(self, value: Value, column: int) -> int:
        if isinstance(value.anchor, str):
            raise self.undefined(value.anchor, column)
        if value.anchor:
            raise AssemblyError("expected a number, and this is the address of a label", column=column)
        return value.number

    def undefined(self, key: str, column: int, where: str = "") -> AssemblyError:
        name, hidden, _ = key.partition(_HIDDEN)
        if hidden and not where:
            return AssemblyError(f"there is no label {name[:-1]}: below this line", column=column)
        names = [each for each in (*self._definitions, *self.computed) if _HIDDEN not in each]
        hint = did_you_mean(name[:200], names[:_MOST_NAMES_TO_SEARCH])
        if re.fullmatch(r"[VSA]\d+|VCC|EXEC|M0", name):
            hint = f"; the register is written {name.lower()}"
        elif re.fullmatch(r"[vsa]\d+", name):
            hint = f"; a symbol holds a number, not a register, and is used as in {name[0]}[symbol]"
        return AssemblyError(f"{name} is not defined{where}{hint}", column=column)

    def _evaluate(self, node: Node, final: bool) -> Value:
        if isinstance(node, Number):
            return Value(node.value)
        if isinstance(node, Name):
            value = self._look_up(node, final)
            return value._replace(variant=node.variant) if node.variant else value
        if isinstance(node, Binary):
            return self._combine(node, self._evaluate(node.left, final), self._evaluate(node.right, final))
        assert isinstance(node, Unary | Call)
        parts = (node.operand,) if isinstance(node, Unary) else node.arguments
        values = [self._evaluate(part, final) for part in parts]
        numbers = [self.number(value, node.column) for value in values]
        result = apply_unary(node.operator, numbers[0]) if isinstance(node, Unary) else self._call(node, numbers)
        return Value(result, from_labels=any(value.from_labels for value in values))

    def _look_up(self, node: Name, final: bool) -> Value:
        definition = self._definitions.get(node.text)
        if definition is None:
            if not final:
                raise _NotYet(node)
            return Value(0, node.text)
        if isinstance(definition, Value):
            return definition
        if node.text in self._evaluating:
            raise AssemblyError(f"{node.text.partition(_HIDDEN)[0]} is defined in terms of itself")
        self._evaluating.add(node.text)
        try:
            value = self._definitions[node.text] = self._evaluate(definition, final)
        except AssemblyError as error:
            error.column = node.column  # its own column belongs to the line of the definition
            raise
        finally:
            self._evaluating.remove(node.text)
        return value

    def _combine(self, node: Binary, left: Value, right: Value) -> Value:
        symbol, anchor = node.operator, None
        if symbol in ("+", "-") and right.anchor is None:
            anchor = left.anchor
        elif symbol == "+" and left.anchor is None:
            anchor = right.anchor
        elif left.anchor or right.anchor:
            self._check_distance(node, left, right)
        number = apply_binary(symbol, left.number, right.number, node.right.column)
        return Value(number, anchor, left.variant or right.variant, left.from_labels or right.from_labels)

    def _check_distance(self, node: Binary, left: Value, right: Value) -> None:
        for side, value in ((node.left, left), (node.right, right)):
            if isinstance(value.anchor, str):
                raise self.undefined(value.anchor, side.column)
        if node.operator not in ("-", "==", "!=", "<>", "<", "<=", ">", ">=") or not left.anchor or not right.anchor:
            raise AssemblyError(f"{node.operator} cannot be applied to the address of a label", column=node.column)
        if left.anchor is not right.anchor or not (isinstance(left.anchor, OpenSection) and left.anchor.loaded):
            raise AssemblyError("these labels must be in one section, which is loaded", column=node.column)

    def _call(self, node: Call, numbers: list[int]) -> int:
        try:
            return signed64(_FUNCTIONS[node.function][1](self._target(), *numbers))
        except ZeroDivisionError:
            raise AssemblyError("division by zero", column=node.column) from None


def _check_call(node: Call) -> None:
    if node.function not in _FUNCTIONS:
        hint = did_you_mean(node.function, _FUNCTIONS)
        raise AssemblyError(f"{node.function} is not a function{hint}", column=node.column)
    wanted = _FUNCTIONS[node.function][0]
    if not node.arguments or wanted not in (None, len(node.arguments)):
        raise AssemblyError(f"{node.function} takes {wanted or 'one or more'} arguments", column=node.column)
