"""Index formulas, read off a layout.

Without broadcasts and lane patterns, a layout only permutes bits: each bit of a block, row or column index is one bit
of the lane or of the item. So looking up the powers of two gives the formula, in both directions.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from cdna_emu.isa.targets import LANES
from cdna_emu.tools.layout.subject import Operand


class Formulas(NamedTuple):
    """Python expressions by the names that they define. An expression may use the names before it."""

    to_register: dict[str, str]
    to_element: dict[str, str]


class _Field(NamedTuple):
    """Some bits of `source` from bit `low` on, which are those of `result` from bit `shift` on."""

    result: str
    shift: int
    source: str
    low: int
    bits: int = 1

    def inverse(self) -> _Field:
        return _Field(self.source, self.low, self.result, self.shift, self.bits)

    def term(self, source_size: int) -> str:
        text = f"{self.source} // {1 << self.low}" if self.low else self.source
        if 1 << self.low + self.bits < source_size:
            text += f" % {1 << self.bits}"
        if not self.shift:
            return text
        return f"{1 << self.shift} * {text if text == self.source else f'({text})'}"


def formulas(operand: Operand) -> Formulas:
    """The formulas of an operand of `Subject.unmoved()`."""
    fields = _fields(operand)
    indices = dict(zip(("block", *operand.axes), (operand.blocks, *operand.extents), strict=True))
    places = {"lane": LANES, "item": int(operand.items.max()) + 1}
    to_register = {name: _sum(name, fields, indices) for name in places}
    if first := int(operand.items.min()):  # a later set of indices, or a later byte of the scales
        to_register["item"] = str(first) if to_register["item"] == "0" else f"{to_register['item']} + {first}"
    to_element = {name: _sum(name, map(_Field.inverse, fields), places) for name in indices}
    if operand.blocks == 1:
        del to_element["block"]
    return Formulas(to_register | _item_position(operand), to_element)


def _fields(operand: Operand) -> list[_Field]:
    fields: list[_Field] = []
    tables = {"lane": operand.lanes, "item": operand.items - operand.items.min()}
    for axis, (name, span) in enumerate(zip(("block", *operand.axes), (1, *operand.spans), strict=True)):
        for bit in range(_log2(operand.places.shape[axis])):
            position = tuple(1 << bit if other == axis else 0 for other in range(3))
            (field,) = (
                _Field(result, _log2(int(table[position])), name, bit + _log2(span))
                for result, table in tables.items()
                if table[position]
            )
            if fields and _continues(fields[-1], field):
                fields[-1] = fields[-1]._replace(bits=fields[-1].bits + 1)
            else:
                fields.append(field)
    return fields


def _continues(field: _Field, bit: _Field) -> bool:
    return bit == _Field(field.result, field.shift + field.bits, field.source, field.low + field.bits)


def _sum(result: str, fields: Iterable[_Field], sizes: dict[str, int]) -> str:
    return " + ".join(field.term(sizes[field.source]) for field in sorted(fields) if field.result == result) or "0"


def _item_position(operand: Operand) -> dict[str, str]:
    width = operand.width
    if operand.in_memory:
        return {}
    if width < 32 and operand.registers == 1:
        return {"register": "0", "low_bit": f"{width} * item"}
    if width % 32 == 0:
        return {"register": "item" if width == 32 else f"{width // 32} * item"}
    if 32 % width:
        return {"register": f"{width} * item // 32", "low_bit": f"{width} * item % 32"}
    return {"register": f"item // {32 // width}", "low_bit": f"{width} * (item % {32 // width})"}


def _log2(power: int) -> int:
    return power.bit_length() - 1
