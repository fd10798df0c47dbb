"""Register names, both ways."""

from __future__ import annotations

from cdna_emu.isa import instruction as special
from cdna_emu.isa.assembler.syntax import Array, Name, Node, RegisterRange
from cdna_emu.isa.encoding.fields import OFF
from cdna_emu.isa.encoding.reading import Context, refuse
from cdna_emu.isa.instruction import FLAT_SCRATCH, TTMP0, Register

_PAIRS = {"flat_scratch": FLAT_SCRATCH, "xnack_mask": special.XNACK_MASK, "vcc": special.VCC, "exec": special.EXEC}
_READ_ONLY = {
    "shared_base": special.SHARED_BASE,
    "shared_limit": special.SHARED_LIMIT,
    "private_base": special.PRIVATE_BASE,
    "private_limit": special.PRIVATE_LIMIT,
    "pops_exiting_wave_id": special.POPS_EXITING_WAVE_ID,
    "vccz": special.VCCZ,
    "execz": special.EXECZ,
    "scc": special.SCC,
    "lds_direct": special.LDS_DIRECT,
}
_NAMED = (
    {name: Register("s", first, 2) for name, first in _PAIRS.items()}
    | {name + half: Register("s", first + n) for name, first in _PAIRS.items() for n, half in enumerate(("_lo", "_hi"))}
    | {"m0": Register("s", special.M0)}
    | {prefix + name: Register("s", first) for name, first in _READ_ONLY.items() for prefix in ("", "src_")}
)
_NAMES = {register: name for name, register in _NAMED.items()}
_FOREIGN = frozenset(("null", "tba", "tba_lo", "tba_hi", "tma", "tma_lo", "tma_hi"))
# The numbered files of the text: the register that each starts at, and how many it has.
_FILES = {
    "v": (Register("v", 0), 256),
    "a": (Register("a", 0), 256),
    "s": (Register("s", 0), FLAT_SCRATCH),
    "ttmp": (Register("s", TTMP0), special.M0 - TTMP0),
}


def register_name(register: Register) -> str:
    """As LLVM prints it: `v5`, `s[4:7]`, `vcc`, `exec_lo`, `ttmp2` or `src_scc`."""
    file, first, dwords = register
    if name := _NAMES.get(Register("s", first) if file == "s" and first > special.EXEC + 1 else register):
        return name
    prefix: str = file
    if file == "s" and TTMP0 <= first < special.M0:
        prefix, first = "ttmp", first - TTMP0
    return f"{prefix}{first}" if dwords == 1 else f"{prefix}[{first}:{first + dwords - 1}]"


def _read_range(node: RegisterRange, context: Context) -> Register:
    first, last = context.integer(node.first), context.integer(node.last)
    start, count = _FILES[node.file]
    if first > last:
        refuse(f"the range {node.file}[{first}:{last}] runs backwards", node)
    if first < 0 or last >= count:
        missing = first if first < 0 else last
        refuse(f"there is no {node.file}{missing}; they run from {node.file}0 to {node.file}{count - 1}", node)
    return Register(start.file, start.first + first, last - first + 1)


def _read_list(node: Array, context: Context) -> Register:
    parts = [part for item in node.items if (part := read_register(item, context))]
    if not parts or len(parts) < len(node.items):
        refuse("a list in brackets must hold registers, such as [v2,v3]", node)
    file, first, _ = parts[0]
    whole = Register(file, first, len(parts))
    named = any(isinstance(item, Name) for item in node.items)
    if parts != [Register(file, first + n) for n in range(len(parts))] or (named and whole not in _NAMES):
        refuse("the registers of a list must be single, of one kind and consecutive", node)
    return whole


def read_register(node: Node, context: Context) -> Register | None:
    """The register that a node names, if it names one."""
    if isinstance(node, RegisterRange):
        return _read_range(node, context)
    if isinstance(node, Name) and not node.variant:
        if node.text == OFF:
            refuse("off stands only for a part of a memory address that is left out", node)
        if node.text in _FOREIGN:
            refuse(f"CDNA has no {node.text} register", node)
        return _NAMED.get(node.text)
    return _read_list(node, context) if isinstance(node, Array) else None
