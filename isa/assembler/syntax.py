"""The syntax tree of one instruction, and what the assembler and the matcher hand each other.

For each instruction the assembler calls, in `cdna_emu.isa.encoding.matcher`:

    def encode_statement(statement: Statement, target: Target, evaluate: Evaluate) -> Encoded

- `evaluate(node)` gives the value of an expression as a signed 64-bit number. It gives None if the value is not known
  yet: a label, a relocation such as `f@rel32@lo+4`, or a symbol that is defined further on. It raises for a node that
  is no expression. Constant expressions arrive folded into a `Number`, which needs no call.
- A `Name` may be a symbol, but also `vcc`, `off`, `clamp` or `DWORD`. The matcher tries its own words first.
- Where a branch target or a source operand is not known, the matcher leaves zeros (a source becomes a 32-bit literal)
  and returns a `Fixup`. Anywhere else an unknown value is an error. A known branch operand is the field itself.
- The matcher raises `AssemblyError(message, column=node.column)`; the assembler adds the file, line and source.
- The result depends on the arguments alone, so the assembler may remember it.

Columns count from 1. Commas leave no trace in the tree.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias


class Number(NamedTuple):
    """An integer, signed and of 64 bits: `-1` and `0xffffffffffffffff` are the same, and `0xffffffff` is not."""

    value: int
    column: int


class Real(NamedTuple):
    """A floating-point number with its sign: `-1.0` is not `Modified`."""

    value: float
    column: int


class Name(NamedTuple):
    """A symbol, a special register or a keyword. `variant` is `rel32@lo` in `f@rel32@lo`."""

    text: str
    column: int
    variant: str = ""


class String(NamedTuple):
    """The text between the quotes, escapes left as written. In an expression it names a symbol."""

    text: str
    column: int
    variant: str = ""


class Unary(NamedTuple):
    operator: str
    operand: Node
    column: int


class Binary(NamedTuple):
    """`vmcnt(0) & lgkmcnt(0)` is one too, of two `Call` nodes."""

    operator: str
    left: Node
    right: Node
    column: int


class Call(NamedTuple):
    """`vmcnt(0)`, `hwreg(HW_REG_MODE, 0, 4)`, `gpr_idx()`, `swizzle(SWAP, 16)` or `max(a, b)`."""

    function: str
    arguments: tuple[Node, ...]
    column: int


class RegisterRange(NamedTuple):
    """`v5`, `v[5]` or `s[base:base+3]`. `acc4` is in file `a`. Bounds and their order are not checked."""

    file: str  # v, s, a or ttmp
    first: Node
    last: Node
    column: int


class Modified(NamedTuple):
    """`-v1`, `neg(1.0)`, `|v1|`, `abs(v1)`, `sext(v1)` or `lit(1)`. `-|v1|` is `neg` around `abs`."""

    modifier: str  # neg, abs, sext or lit
    operand: Node
    column: int


class Array(NamedTuple):
    """`[0,1,1]`, `[BUF_DATA_FORMAT_32]`, or a list of registers such as `[v2,v3]` or `[vcc_lo,vcc_hi]`."""

    items: tuple[Node, ...]
    column: int


class Named(NamedTuple):
    """`offset:16`, `op_sel:[0,1]` or `dst_sel:WORD_1`."""

    name: str
    value: Node
    column: int


Node: TypeAlias = Number | Real | Name | String | Unary | Binary | Call | RegisterRange | Modified | Array | Named
Evaluate: TypeAlias = Callable[[Node], int | None]


class Statement(NamedTuple):
    mnemonic: str  # in lower case, with any _e32, _e64, _dpp or _sdwa
    operands: tuple[Node, ...]
    column: int


class Fixup(NamedTuple):
    """A field that the assembler fills in once every address is known."""

    kind: Literal["branch", "literal"]  # 16 bits that count dwords from the next instruction, or a 32-bit literal
    offset: int  # of the field, in bytes from the start of the instruction
    expression: Node


class Encoded(NamedTuple):
    code: bytes
    fixups: tuple[Fixup, ...] = ()
