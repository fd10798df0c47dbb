"""Fields with a small language of their own: waitcnt, hwreg, sendmsg, gpr_idx, swizzle, format and dpp_ctrl.

Each has a reader, from the syntax tree to the field, and beside it the function that shows the field as LLVM does.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from cdna_emu.isa.assembler.syntax import Array, Binary, Call, Name, Named, Node, String
from cdna_emu.isa.encoding.fields import bits, deposit, extract
from cdna_emu.isa.encoding.reading import Context, name_of, numbered, refuse
from cdna_emu.isa.errors import did_you_mean
from cdna_emu.isa.targets import GFX90A, GFX942, Target

COUNTERS = {"vmcnt": bits(0, 4) + bits(14, 2, at=4), "expcnt": bits(4, 3), "lgkmcnt": bits(8, 4)}
_NO_WAIT = sum(deposit(field, -1) for field in COUNTERS.values())

_HARDWARE_REGISTERS = numbered(
    "- MODE STATUS TRAPSTS HW_ID GPR_ALLOC LDS_ALLOC IB_STS - - - - - - - SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI",
    "HW_REG_",
)
_GFX942_HARDWARE_REGISTERS = (
    _HARDWARE_REGISTERS | {"HW_REG_XCC_ID": 20} | numbered("DATA DATA1 PC_LO PC_HI", "HW_REG_SQ_PERF_SNAPSHOT_", 21)
)

_MESSAGES = numbered(
    "- INTERRUPT GS GS_DONE SAVEWAVE STALL_WAVE_GEN HALT_WAVES ORDERED_PS_DONE EARLY_PRIM_DEALLOC GS_ALLOC_REQ"
    " GET_DOORBELL - - - - SYSMSG",
    "MSG_",
)
_MESSAGE_OPERATIONS = {
    _MESSAGES["MSG_GS"]: numbered("- CUT EMIT EMIT_CUT", "GS_OP_"),
    _MESSAGES["MSG_GS_DONE"]: numbered("NOP CUT EMIT EMIT_CUT", "GS_OP_"),
    _MESSAGES["MSG_SYSMSG"]: numbered("- ECC_ERR_INTERRUPT REG_RD - TTRACE_PC", "SYSMSG_OP_"),
}

_INDEXED = numbered("SRC0 SRC1 SRC2 DST")

_SWIZZLE_ARGUMENTS = {"QUAD_PERM": 4, "BITMASK_PERM": 1, "BROADCAST": 2, "SWAP": 1, "REVERSE": 1, "FFT": 1, "ROTATE": 2}
_QUAD, _ROTATE, _FFT = 0x8000, 0xC000, 0xE000
_LANE_BIT_RULES = {"0": 0, "1": 1 << 5, "p": 1, "i": 1 | 1 << 10}  # as bits of the and, or and xor masks

DATA_FORMATS = numbered(
    "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 16_16_16_16 32_32_32 32_32_32_32"
    " RESERVED_15",
    "BUF_DATA_FORMAT_",
)
NUMBER_FORMATS = numbered("UNORM SNORM USCALED SSCALED UINT SINT RESERVED_6 FLOAT", "BUF_NUM_FORMAT_")
_DEFAULT_FORMATS = (1, 0)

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


def _arguments(call: Call, counts: tuple[int, ...], usage: str) -> tuple[Node, ...]:
    if len(call.arguments) not in counts:
        refuse(f"write {usage}", call)
    return call.arguments


def _is_call(node: Node, function: str) -> Call | None:
    return node if isinstance(node, Call) and node.function == function else None


def _terms(node: Node) -> Iterator[Node]:
    if isinstance(node, Array):
        for item in node.items:
            yield from _terms(item)
    elif isinstance(node, Binary) and node.operator == "&":
        yield from _terms(node.left)
        yield from _terms(node.right)
    else:
        yield node


def read_waitcnt(node: Node, context: Context) -> int:
    """Several counters come as an `Array`."""
    terms = list(_terms(node))
    if not isinstance(terms[0], Call):
        return context.bounded(node, "the operand", -0x8000, 0xFFFF) & 0xFFFF
    value = _NO_WAIT
    for term in terms:
        if not isinstance(term, Call):
            refuse("expected a counter, such as vmcnt(0)", term)
        name = term.function.removesuffix("_sat")
        if name not in COUNTERS:
            hint = did_you_mean(name, COUNTERS) or f"; they are {', '.join(COUNTERS)}"
            refuse(f"CDNA has no counter {name}{hint}", term)
        field = COUNTERS[name]
        limit = extract(field, _NO_WAIT)
        (argument,) = _arguments(term, (1,), f"{name}(count)")
        if name == term.function:
            count = context.bounded(argument, name, 0, limit)
        else:
            count = min(context.integer(argument) % (1 << 64), limit)
        value = value & ~deposit(field, -1) | deposit(field, count)
    return value


def show_waitcnt(value: int, target: Target) -> str:
    waiting = [name for name, field in COUNTERS.items() if extract(field, value) != extract(field, _NO_WAIT)]
    return " ".join(f"{name}({extract(COUNTERS[name], value)})" for name in waiting or COUNTERS)


def hardware_registers(target: Target) -> Mapping[str, int]:
    return _GFX942_HARDWARE_REGISTERS if target.generation >= GFX942.generation else _HARDWARE_REGISTERS


def read_hwreg(node: Node, context: Context) -> int:
    if not (call := _is_call(node, "hwreg")):
        return context.bounded(node, "the operand", 0, 0xFFFF)
    register, *part = _arguments(call, (1, 3), "hwreg(register) or hwreg(register, first bit, bits)")
    number = context.choice(register, "hardware register", hardware_registers(context.target), 63)
    first = context.bounded(part[0], "the first bit", 0, 31) if part else 0
    width = context.bounded(part[1], "the number of bits", 1, 32) if part else 32
    return number | first << 6 | width - 1 << 11


def show_hwreg(value: int, target: Target) -> str:
    number, first, width = value & 63, value >> 6 & 31, (value >> 11) + 1
    name = name_of(number, hardware_registers(target)) or number
    return f"hwreg({name})" if (first, width) == (0, 32) else f"hwreg({name}, {first}, {width})"


def _message_parts(message: int, operation: int) -> int:
    """How many arguments a named message can have."""
    if message not in _MESSAGE_OPERATIONS:
        return 1
    return 3 if operation and message != _MESSAGES["MSG_SYSMSG"] else 2


def read_sendmsg(node: Node, context: Context) -> int:
    if not (call := _is_call(node, "sendmsg")):
        return context.bounded(node, "the operand", 0, 0xFFFF)
    first, *rest = _arguments(call, (1, 2, 3), "sendmsg(message, operation, stream); the last two are optional")
    message = context.choice(first, "message", _MESSAGES, 15)
    operations = _MESSAGE_OPERATIONS.get(message, {})
    operation = context.choice(rest[0], "operation of this message", operations, 7) if rest else 0
    stream = context.bounded(rest[1], "the stream", 0, 3) if len(rest) > 1 else 0
    if isinstance(first, Name) and first.text in _MESSAGES:
        if operations and (not rest or operation not in operations.values()):
            refuse(f"{first.text} needs one of {', '.join(operations)}", call)
        if len(call.arguments) > _message_parts(message, operation):
            refuse(f"{first.text} does not take this argument", rest[-1])
    return message | operation << 4 | stream << 8


def show_sendmsg(value: int, target: Target) -> str:
    message, operation, stream = value & 15, value >> 4 & 7, value >> 8 & 3
    if value != message | operation << 4 | stream << 8:
        return str(value)
    count = _message_parts(message, operation)
    names = [name_of(message, _MESSAGES), name_of(operation, _MESSAGE_OPERATIONS.get(message, {})), str(stream)][:count]
    if None in names or any((message, operation, stream)[count:]):
        return f"sendmsg({message}, {operation}, {stream})"
    return f"sendmsg({', '.join(map(str, names))})"


def read_gpr_idx(node: Node, context: Context) -> int:
    if not (call := _is_call(node, "gpr_idx")):
        return context.bounded(node, "the index mode", 0, 15)
    modes = [context.choice(argument, "index mode", _INDEXED) for argument in call.arguments]
    if len(set(modes)) < len(modes):
        refuse("an index mode is given twice", call)
    return sum(1 << mode for mode in modes)


def show_gpr_idx(value: int, target: Target) -> str:
    if value >> len(_INDEXED):
        return hex(value)
    return f"gpr_idx({','.join(name for name, bit in _INDEXED.items() if value >> bit & 1)})"


def _quad(lanes: tuple[Node, ...], context: Context) -> int:
    return sum(context.bounded(lane, "a lane of a quad", 0, 3) << 2 * n for n, lane in enumerate(lanes))


def _show_quad(value: int) -> str:
    return ",".join(str(value >> shift & 3) for shift in range(0, 8, 2))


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
    if not (call := _is_call(node, "swizzle")):
        return context.bounded(node, "offset", 0, 0xFFFF)
    if not call.arguments:
        refuse("write swizzle(mode, ...)", call)
    mode, *values = call.arguments
    count = context.choice(mode, "swizzle mode", _SWIZZLE_ARGUMENTS)
    assert isinstance(mode, Name)
    _arguments(call, (count + 1,), f"{count} more argument{'s' * (count > 1)} after {mode.text}")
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


def show_swizzle(value: int, target: Target) -> str:
    if value >= _FFT:
        return f"swizzle(FFT,{value & 31})"
    if value >= _ROTATE:
        return f"swizzle(ROTATE,{value >> 10 & 1},{value >> 5 & 31})"
    if value >> 8 == _QUAD >> 8:
        return f"swizzle(QUAD_PERM,{_show_quad(value)})"
    return str(value) if value >= _QUAD else f"swizzle({_show_bitmask(value)})"


def read_format(node: Node, context: Context) -> tuple[int, int]:
    """The data format and the number format of a typed buffer instruction."""
    if not isinstance(node, Array):
        number, data = divmod(context.bounded(node, "format", 0, 127), 16)
        return data, number
    chosen: dict[bool, int] = {}
    for item in node.items:
        value = context.choice(item, "buffer format", DATA_FORMATS | NUMBER_FORMATS)
        chosen[isinstance(item, Name) and item.text in DATA_FORMATS] = value
    if not chosen or len(chosen) < len(node.items):
        refuse("give a data format, a number format or one of each", node)
    return chosen.get(True, _DEFAULT_FORMATS[0]), chosen.get(False, _DEFAULT_FORMATS[1])


def show_format(data: int, number: int) -> str:
    parts = zip((data, number), _DEFAULT_FORMATS, (DATA_FORMATS, NUMBER_FORMATS), strict=True)
    names = [str(name_of(value, table)) for value, default, table in parts if value != default]
    return f"format:[{','.join(names)}]" if names else ""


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
    if value in ROW_NEWBCAST and context.target.generation < GFX90A.generation:
        refuse(f"row_newbcast needs {GFX90A} or later", node)
    return value


def show_dpp_ctrl(value: int) -> str:
    if value < 256:
        return f"quad_perm:[{_show_quad(value)}]"
    for keyword, choices in _LANE_MOVES.items():
        for argument, number in choices.items():
            if number == value:
                return keyword if argument is None else f"{keyword}:{argument}"
    return f"dpp_ctrl:{value:#x}"
