"""How the text spells each kind of numeric field: its keywords, its reader and its printer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from cdna_emu.isa.assembler.syntax import Array, Name, Named, Node
from cdna_emu.isa.encoding import lane_patterns, symbolic
from cdna_emu.isa.encoding.fields import Modifier
from cdna_emu.isa.encoding.reading import Context, numbered, refuse
from cdna_emu.isa.targets import Target

_SELECTS = numbered("BYTE_0 BYTE_1 BYTE_2 BYTE_3 WORD_0 WORD_1 DWORD")
_UNUSED = numbered("PAD SEXT PRESERVE", "UNUSED_")
_OUTPUT_SCALES = {("mul", 1): 0, ("div", 1): 0, ("mul", 2): 1, ("mul", 4): 2, ("div", 2): 3}
_DESTINATION_BIT = 3  # of a VOP3 op_sel, whatever its place in the list
_LARGEST_DECIMAL = 64


def keyword_of(node: Name | Named) -> str:
    return node.name if isinstance(node, Named) else node.text


def _argument(node: Name | Named) -> Node:
    if not isinstance(node, Named):
        refuse(f"{node.text} needs a value, as in {node.text}:1", node)
    return node.value


def read_field(modifier: Modifier, node: Node, context: Context) -> int:
    size = 1 << modifier.width
    low = -size // 2 if modifier.signed else 0
    return context.bounded(node, modifier.name, low, low + size - 1)


def _read_number(modifier: Modifier, node: Name | Named, context: Context) -> int:
    return read_field(modifier, _argument(node), context)


def _read_flag(modifier: Modifier, node: Name | Named, context: Context) -> int:
    if isinstance(node, Named):
        refuse(f"{node.name} takes no value", node)
    return int(node.text == spelling(modifier))


def _read_bound_ctrl(modifier: Modifier, node: Name | Named, context: Context) -> int:
    _read_number(modifier, node, context)
    return 1  # bound_ctrl:0 is the older spelling of the same thing


def _read_omod(modifier: Modifier, node: Name | Named, context: Context) -> int:
    value = _OUTPUT_SCALES.get((keyword_of(node), context.integer(_argument(node))))
    if value is None:
        refuse("the output can only be scaled by mul:2, mul:4 or div:2", node)
    return value


def _list_bits(modifier: Modifier) -> list[int]:
    """The bit of the field for each entry of a list."""
    places = list(range(modifier.entries))
    return [*places[:-1], _DESTINATION_BIT] if modifier.syntax == "op_sel" else places


def _read_list(modifier: Modifier, node: Name | Named, context: Context) -> int:
    entries, places = _argument(node), _list_bits(modifier)
    if not isinstance(entries, Array) or not 1 <= len(entries.items) <= 4:
        refuse(f"{keyword_of(node)} takes a list of bits, such as [{','.join('0' * len(places))}]", node)
    value = modifier.default & ~sum(1 << place for place in places)
    for n, entry in enumerate(entries.items):
        bit = context.bounded(entry, f"an entry of {keyword_of(node)}", 0, 1)
        if n < len(places):
            value |= bit << places[n]
        elif bit and not modifier.default:
            refuse(f"{keyword_of(node)} has only {len(places)} entries here, so this 1 would be lost", entry)
    return value & (1 << modifier.width) - 1


def _show_list(modifier: Modifier, value: int, target: Target) -> str:
    entries, defaults = ([str(field >> bit & 1) for bit in _list_bits(modifier)] for field in (value, modifier.default))
    return f"[{','.join(entries)}]" if entries != defaults or modifier.syntax == "always" else ""


def _small_number(value: int) -> str:
    return str(value) if value <= _LARGEST_DECIMAL else hex(value)


class Syntax(NamedTuple):
    """A modifier written `keyword:value`, or as a bare keyword if there is no `show`."""

    read: Callable[[Modifier, Name | Named, Context], int]
    show: Callable[[Modifier, int, Target], str] | None
    keyword: str = ""  # if it is not the field's name
    always: bool = False  # printed at its default too


def _choice(what: str, names: Mapping[str, int]) -> Syntax:
    return Syntax(
        lambda modifier, node, context: context.choice(_argument(node), what, names, len(names) - 1),
        lambda modifier, value, target: list(names)[value],
        always=True,
    )


_NUMBER = Syntax(_read_number, lambda modifier, value, target: str(value))
_HEX = Syntax(_read_number, lambda modifier, value, target: hex(value), always=True)
_FLAG = Syntax(_read_flag, None)
_LIST = Syntax(_read_list, _show_list)
SYNTAXES = {
    "number": _NUMBER,
    "hex": _HEX,
    "table": Syntax(_read_number, lambda modifier, value, target: str(value) if value <= 10 else hex(value)),
    "flag": _FLAG,
    **{keyword: _FLAG._replace(keyword=keyword) for keyword in ("glc", "slc", "scc")},
    "list": _LIST,
    "always": _LIST._replace(always=True),
    **{keyword: _LIST._replace(keyword=keyword) for keyword in ("op_sel", "neg_lo", "neg")},
    "select": _choice("part of a register", _SELECTS),
    "unused": _choice("rule for the unused bits", _UNUSED),
    "bound_ctrl": _NUMBER._replace(read=_read_bound_ctrl),
    "omod": Syntax(_read_omod, None),
    "dpp_ctrl": Syntax(lambda modifier, node, context: lane_patterns.read_dpp_ctrl(node, context), None, always=True),
    "swizzle": Syntax(
        lambda modifier, node, context: lane_patterns.read_swizzle(_argument(node), context),
        lambda modifier, value, target: lane_patterns.show_swizzle(value),
    ),
    "format": _NUMBER,
}


def spelling(modifier: Modifier) -> str:
    return SYNTAXES[modifier.syntax].keyword or modifier.name


def keywords(modifier: Modifier) -> tuple[str, ...]:
    """Every word that sets a field."""
    if modifier.syntax == "omod":
        return ("mul", "div")
    if modifier.syntax == "dpp_ctrl":
        return lane_patterns.DPP_KEYWORDS
    word = spelling(modifier)
    return (word, f"no{word}") if SYNTAXES[modifier.syntax].read is _read_flag else (word,)


def show_modifier(modifier: Modifier, values: Mapping[str, int], target: Target) -> str:
    """The text of a modifier, or nothing where LLVM leaves it out."""
    syntax, value = SYNTAXES[modifier.syntax], values.get(modifier.name, modifier.default)
    if modifier.syntax == "format":
        return symbolic.show_format(value, values.get("nfmt", 0)) if modifier.name == "dfmt" else ""
    if value == modifier.default and not syntax.always:
        return ""
    if modifier.syntax == "omod":
        return next(f"{word}:{factor}" for (word, factor), code in _OUTPUT_SCALES.items() if code == value)
    if modifier.syntax == "dpp_ctrl":
        return lane_patterns.show_dpp_ctrl(value, target)
    if syntax.show is None:
        return spelling(modifier)
    text = syntax.show(modifier, value, target)
    return text and f"{spelling(modifier)}:{text}"


class Immediate(NamedTuple):
    """A field that is written like an operand."""

    read: Callable[[Node, Context], int]
    show: Callable[[int, Target], str]


def _ranged(what: str, low: int, high: int, show: Callable[[int], str]) -> Immediate:
    return Immediate(lambda node, context: context.bounded(node, what, low, high), lambda value, target: show(value))


IMMEDIATES = {
    "signed": _ranged("a 16-bit immediate", -0x8000, 0xFFFF, hex),
    "unsigned": _ranged("an unsigned 16-bit immediate", 0, 0xFFFF, hex),
    "count": _ranged("a 16-bit immediate", -0x8000, 0xFFFF, _small_number),
    "nops": _ranged("the count of s_nop, of which the hardware reads 4 bits,", 0, 15, _small_number),
    "probe": _ranged("the mode of a probe", 0, 127, _small_number),
    "optional": _ranged("an unsigned 16-bit immediate", 0, 0xFFFF, lambda value: str(value or "")),
    "branch": _ranged("a branch's distance in dwords", -0x8000, 0xFFFF, str),
    "address": _ranged("the offset", -(1 << 20), (1 << 20) - 1, hex),
    "index": _ranged("the offset into a buffer", 0, (1 << 20) - 1, hex),
    "waitcnt": Immediate(symbolic.read_waitcnt, symbolic.show_waitcnt),
    "hwreg": Immediate(symbolic.read_hwreg, symbolic.show_hwreg),
    "sendmsg": Immediate(symbolic.read_sendmsg, symbolic.show_sendmsg),
    "gpr_idx": Immediate(symbolic.read_gpr_idx, symbolic.show_gpr_idx),
}
