"""Fields with a small language of their own: waitcnt, hwreg, sendmsg, gpr_idx and format.

Each has a reader, from the syntax tree to the field, and beside it the function that shows the field as LLVM does.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from cdna_emu.isa.assembler.syntax import Array, Binary, Call, Name, Node
from cdna_emu.isa.encoding.fields import bits, deposit, extract
from cdna_emu.isa.encoding.reading import Context, arguments, as_call, name_of, numbered, refuse
from cdna_emu.isa.errors import did_you_mean
from cdna_emu.isa.targets import GFX942, Target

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

DATA_FORMATS = numbered(
    "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 16_16_16_16 32_32_32 32_32_32_32"
    " RESERVED_15",
    "BUF_DATA_FORMAT_",
)
NUMBER_FORMATS = numbered("UNORM SNORM USCALED SSCALED UINT SINT RESERVED_6 FLOAT", "BUF_NUM_FORMAT_")
_DEFAULT_FORMATS = (1, 0)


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
        (argument,) = arguments(term, (1,), f"{name}(count)")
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
    if not (call := as_call(node, "hwreg")):
        return context.bounded(node, "the operand", 0, 0xFFFF)
    register, *part = arguments(call, (1, 3), "hwreg(register) or hwreg(register, first bit, bits)")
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
    if not (call := as_call(node, "sendmsg")):
        return context.bounded(node, "the operand", 0, 0xFFFF)
    first, *rest = arguments(call, (1, 2, 3), "sendmsg(message, operation, stream); the last two are optional")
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
    if not (call := as_call(node, "gpr_idx")):
        return context.bounded(node, "the index mode", 0, 15)
    modes = [context.choice(argument, "index mode", _INDEXED) for argument in call.arguments]
    if len(set(modes)) < len(modes):
        refuse("an index mode is given twice", call)
    return sum(1 << mode for mode in modes)


def show_gpr_idx(value: int, target: Target) -> str:
    if value >> len(_INDEXED):
        return hex(value)
    return f"gpr_idx({','.join(name for name, bit in _INDEXED.items() if value >> bit & 1)})"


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
