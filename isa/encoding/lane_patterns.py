"""The patterns that move values between lanes: dpp_ctrl, and the offset of ds_swizzle_b32."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from cdna_emu.isa.assembler.syntax import Array, Name, Named, Node, String
from cdna_emu.isa.encoding.reading import Context, arguments, as_call, refuse
from cdna_emu.isa.targets import GFX90A, Target

QUAD_PERM = range(256)
ROW_NEWBCAST = range(0x150, 0x160)
# By keyword, the value of dpp_ctrl for each argument. None is no argument.
_LANE_MOVES: dict[str, Mapping[int | None, int]] = {
    **{
        name: {n: base + n for n in range(1, 16)}
        for name, base in (("row_shl", 256), ("row_shr", 272), ("row_ror", 288))
    },
    **{name: {1: 0x130 + 4 * n} for n, name in enumerate(("wave_shl", "wave_rol", "wave_shr", "wave_ror"))},
    "row_mirror": {None: 0x140},
    "row_half_mirror": {None: 0x141},
    "row_bcast": {15: 0x142, 31: 0x143},
    "row_newbcast": dict(zip(range(16), ROW_NEWBCAST, strict=True)),
}
DPP_KEYWORDS = ("quad_perm", *_LANE_MOVES)

_SWIZZLE_ARGUMENTS = {"QUAD_PERM": 4, "BITMASK_PERM": 1, "BROADCAST": 2, "SWAP": 1, "REVERSE": 1, "FFT": 1, "ROTATE": 2}
_QUAD, _ROTATE, _FFT = 0x8000, 0xC000, 0xE000
_LANE_BIT_RULES = {"0": 0, "1": 1 << 5, "p": 1, "i": 1 | 1 << 10}  # as bits of the and, or and xor masks


def _quad(lanes: tuple[Node, ...], context: Context) -> int:
    return sum(context.bounded(lane, "a lane of a quad", 0, 3) << 2 * n for n, lane in enumerate(lanes))


def _show_quad(value: int) -> str:
    return ",".join(str(value >> shift & 3) for shift in range(0, 8, 2))


def read_dpp_ctrl(node: Name | Named, context: Context) -> int:
    keyword, argument = (node.name, node.value) if isinstance(node, Named) else (node.text, None)
    if keyword == "quad_perm":
        if not isinstance(argument, Array) or len(argument.items) != 4:
            refuse("quad_perm takes four lanes, such as quad_perm:[1,0,3,2]", node)
        return _quad(argument.items, context)
    choices = _LANE_MOVES[keyword]
    value = choices.get(None if argument is None else context.integer(argument))
    if value is None:
        first, *others = choices
        span = f" {'to' if len(others) > 1 else 'or'} {others[-1]}" if others else ""
        refuse(f"{keyword} takes {'no value' if first is None else first}{span}", node)
    if value not in lane_controls(context.target):
        refuse(f"{keyword} needs {GFX90A} or later", node)
    return value


@cache
def lane_controls(target: Target) -> Mapping[int, str]:
    """The text of each value of dpp_ctrl above the quad permutations. The others are reserved."""
    return {
        value: keyword if argument is None else f"{keyword}:{argument}"
        for keyword, choices in _LANE_MOVES.items()
        for argument, value in choices.items()
        if value not in ROW_NEWBCAST or target.generation >= GFX90A.generation
    }


def show_dpp_ctrl(value: int, target: Target) -> str:
    return f"quad_perm:[{_show_quad(value)}]" if value in QUAD_PERM else lane_controls(target)[value]


def _group_size(node: Node, low: int, high: int, context: Context) -> int:
    size = context.bounded(node, "the group size", low, high)
    if size.bit_count() != 1:
        refuse("the group size must be a power of two", node)
    return size


def _read_bitmask(node: Node) -> int:
    if not isinstance(node, String) or len(node.text) != 5 or not set(node.text) <= set(_LANE_BIT_RULES):
        refuse('the mask is five of the characters 0, 1, p and i in quotes, such as "01pi0"', node)
    return sum(_LANE_BIT_RULES[rule] << bit for bit, rule in enumerate(reversed(node.text)))


def read_swizzle(node: Node, context: Context) -> int:
    if not (call := as_call(node, "swizzle")):
        return context.bounded(node, "offset", 0, 0xFFFF)
    if not call.arguments:
        refuse("write swizzle(mode, ...)", call)
    mode, *values = call.arguments
    count = context.choice(mode, "swizzle mode", _SWIZZLE_ARGUMENTS)
    assert isinstance(mode, Name)
    arguments(call, (count + 1,), f"{count} more argument{'s' * (count > 1)} after {mode.text}")
    match mode.text:
        case "QUAD_PERM":
            return _QUAD | _quad(tuple(values), context)
        case "BITMASK_PERM":
            return _read_bitmask(values[0])
        case "BROADCAST":
            size = _group_size(values[0], 2, 32, context)
            return 32 - size | context.bounded(values[1], "the lane", 0, size - 1) << 5
        case "SWAP":
            return 31 | _group_size(values[0], 1, 16, context) << 10
        case "REVERSE":
            return 31 | _group_size(values[0], 2, 32, context) - 1 << 10
        case "FFT":
            return _FFT | context.bounded(values[0], "the FFT pattern", 0, 31)
    direction = context.bounded(values[0], "the direction", 0, 1)
    return _ROTATE | direction << 10 | context.bounded(values[1], "the distance", 0, 31) << 5


def _show_bitmask(value: int) -> str:
    keep, force, invert = value & 31, value >> 5 & 31, value >> 10 & 31
    if keep == 31 and not force and invert.bit_count() == 1:
        return f"SWAP,{invert}"
    if keep == 31 and not force and invert and (invert + 1).bit_count() == 1:
        return f"REVERSE,{invert + 1}"
    size = 32 - keep
    if size > 1 and size.bit_count() == 1 and force < size and not invert:
        return f"BROADCAST,{size},{force}"
    from_zero, from_one = force ^ invert, (keep | force) ^ invert
    rules = ("0pi1"[(from_zero >> bit & 1) * 2 + (from_one >> bit & 1)] for bit in reversed(range(5)))
    return f'BITMASK_PERM,"{"".join(rules)}"'


def show_swizzle(value: int) -> str:
    if value >= _FFT:
        return f"swizzle(FFT,{value & 31})"
    if value >= _ROTATE:
        return f"swizzle(ROTATE,{value >> 10 & 1},{value >> 5 & 31})"
    if value >> 8 == _QUAD >> 8:
        return f"swizzle(QUAD_PERM,{_show_quad(value)})"
    return str(value) if value >= _QUAD else f"swizzle({_show_bitmask(value)})"
