"""Parses the operands of one line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from cdna_emu.isa.assembler.operators import MASK64, PRECEDENCE, apply_binary, apply_unary, signed64
from cdna_emu.isa.assembler.syntax import (
    Array,
    Binary,
    Call,
    Modified,
    Name,
    Named,
    Node,
    Number,
    Real,
    RegisterRange,
    Statement,
    String,
    Unary,
)
from cdna_emu.isa.errors import AssemblyError

_MNEMONIC = re.compile(r"\s*([\w.$]*)")
_INTEGER = re.compile(r"(?:0x([\da-f]+)|([\da-f]+)h|0b([01]+)|(0[0-7]*)|([1-9]\d{0,30}))u?l{0,2}", re.IGNORECASE)
_RADIX_OF_GROUP = (0, 16, 16, 2, 8, 10)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([\da-fA-F]+)|(.))")
_ESCAPED = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_STRAY_CHARACTERS = {'"': "the string has no closing quote", "\\": "there is no macro parameter of this name here"}

_Chain = tuple[list[Node], list[str]]  # terms, and the operators between them that still wait for their right side


def unescape(text: str) -> bytes:
    """The bytes of a string's contents."""

    def replace(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, other = match.groups()
        if other:
            return _ESCAPED.get(other, other)
        return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])

    return _ESCAPE.sub(replace, text.encode(errors="surrogateescape"))


def _column(token: Token) -> int:
    return token.column or 0


def _integer(text: str, column: int) -> Number:
    if text[0] == "'":
        return Number(unescape(text[1:-1])[0], column)
    match = _INTEGER.fullmatch(text)
    if not match or not match.lastindex:
        raise AssemblyError(f"{text} is not a number", column=column)
    value = int(match[match.lastindex], _RADIX_OF_GROUP[match.lastindex])
    if value > MASK64:
        raise AssemblyError(f"{text} does not fit in 64 bits", column=column)
    return Number(signed64(value), column)


def _reduce(chain: _Chain, precedence: int) -> None:
    """Applies the waiting operators that bind at least as tightly as `precedence`."""
    terms, operators = chain
    while operators and PRECEDENCE[operators[-1]] >= precedence:
        symbol, right, left = operators.pop(), terms.pop(), terms.pop()
        if isinstance(left, Number) and isinstance(right, Number):
            terms.append(Number(apply_binary(symbol, left.value, right.value, right.column), left.column))
        else:
            terms.append(Binary(symbol, left, right, left.column))


def _register_file(prefix: str) -> str:
    return "a" if prefix == "acc" else prefix


@v_args(inline=True)
class _TreeBuilder(Transformer[Token, tuple[Node, ...]]):
    def start(self, items: list[Node]) -> tuple[Node, ...]:
        return tuple(items)

    def no_items(self) -> list[Node]:
        return []

    def add_item(self, items: list[Node], item: Node) -> list[Node]:
        items.append(item)
        return items

    def same_items(self, items: list[Node]) -> list[Node]:
        return items

    def named(self, name: Token, value: Node) -> Node:
        return Named(name.value, value, _column(name))

    def negated(self, sign: Token, operand: Node) -> Node:
        return Modified("neg", operand, _column(sign))

    def absolute(self, bar: Token, operand: Node, _closing: Token) -> Node:
        return Modified("abs", operand, _column(bar))

    def modified(self, opening: Token, operand: Node) -> Node:
        return Modified(opening[:-1].rstrip(), operand, _column(opening))

    def register(self, token: Token) -> Node:
        prefix = token.rstrip("0123456789")
        index = _integer(token[len(prefix) :].lstrip("0") or "0", _column(token))
        return RegisterRange(_register_file(prefix), index, index, index.column)

    def register_range(self, opening: Token, *chains: _Chain) -> Node:
        bounds = [self.expression(chain) for chain in chains]
        return RegisterRange(_register_file(opening[:-1].rstrip()), bounds[0], bounds[-1], _column(opening))

    def real(self, token: Token) -> Node:
        text = "".join(token.lower().split())
        try:
            return Real(float.fromhex(text) if "x" in text else float(text), _column(token))
        except (ValueError, OverflowError):
            raise AssemblyError(f"{token} is not a number", column=_column(token)) from None

    def array(self, opening: Token, items: list[Node]) -> Node:
        return Array(tuple(items), _column(opening))

    def first_term(self, term: Node) -> _Chain:
        return [term], []

    def next_term(self, chain: _Chain, symbol: Token, term: Node) -> _Chain:
        _reduce(chain, PRECEDENCE[symbol])
        chain[0].append(term)
        chain[1].append(symbol.value)
        return chain

    def expression(self, chain: _Chain) -> Node:
        _reduce(chain, 0)
        return chain[0][0]

    def integer(self, token: Token) -> Node:
        return _integer(token.value, _column(token))

    def name(self, token: Token) -> Node:
        text, _, variant = token.partition("@")
        return Name(str(text), _column(token), variant.lower())

    def string(self, token: Token) -> Node:
        text, _, variant = token[1:].rpartition('"')
        return String(text, _column(token), variant[1:].lower())

    def call(self, function: Token, arguments: list[Node]) -> Node:
        return Call(function.value, tuple(arguments), _column(function))

    def unary(self, symbol: Token, operand: Node) -> Node:
        if isinstance(operand, Number):
            return Number(apply_unary(symbol, operand.value), _column(symbol))
        return Unary(symbol.value, operand, _column(symbol))


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_TreeBuilder(), g_regex_flags=re.ASCII)


@lru_cache(maxsize=1 << 16)
def _parse_piece(text: str, start: int) -> tuple[Node, ...]:
    try:
        return _parser().parse(" " * start + text)  # type: ignore[return-value]  # the transformer's result
    except UnexpectedCharacters as error:
        cause = _STRAY_CHARACTERS.get(error.char, f"unexpected character {error.char!r}")
        raise AssemblyError(cause, column=error.column) from None
    except UnexpectedToken as error:
        if error.token.type != "$END":
            raise AssemblyError(f"unexpected {error.token.value!r}", column=error.column) from None
        missing = [f"; is a {closer} missing?" for opener, closer in ("()", "[]") if _open(text, opener, closer)]
        cause = "the operand ends too early" + "".join(missing[:1])
        raise AssemblyError(cause, column=start + len(text.rstrip()) + 1) from None


def _open(text: str, opener: str, closer: str) -> int:
    return text.count(opener) - text.count(closer)


def _pieces(line: str, start: int) -> Iterator[tuple[str, int]]:
    """Cuts at the commas between operands, since operands repeat far more often than whole lines do."""
    text = line[start:]
    if '"' in text or "'" in text or len(text) > 200:
        yield text, start
        return
    pending = ""
    for part in text.split(","):
        piece = pending + part
        if ("[" in piece and _open(piece, "[", "]")) or ("(" in piece and _open(piece, "(", ")")):
            pending = piece + ","
        else:
            yield piece, start
            start += len(piece) + 1
            pending = ""
    if pending:
        yield pending[:-1], start


def parse_operands(line: str, start: int = 0) -> tuple[Node, ...]:
    """The operands in `line[start:]`, which has no comment."""
    operands: tuple[Node, ...] = ()
    for piece, offset in _pieces(line, start):
        operands += _parse_piece(piece, offset)
    return operands


def quote_register_names(text: str, is_symbol: Callable[[str], bool], after: str = "") -> str:
    """Puts quotes around each symbol such as `a0` that follows the pattern `after`, so that it is no register."""

    def quote(match: re.Match[str]) -> str:
        return f'{match[1]}"{match[2]}"' if match[2] and is_symbol(match[2]) else match[0]

    return re.sub(rf'"(?:\\.|[^"\\])*+"|({after})(?<![\w.$\'])((?:[vsa]|acc|ttmp)\d+|m0)(?![\w.$])', quote, text)


def parse_statement(line: str) -> Statement:
    """One instruction, without label or comment."""
    match = _MNEMONIC.match(line)
    assert match
    if not match[1]:
        raise AssemblyError("expected an instruction, a directive or a label", column=match.end() + 1)
    return Statement(match[1].lower(), parse_operands(line, match.end()), match.start(1) + 1)
