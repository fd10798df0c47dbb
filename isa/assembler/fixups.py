"""Fields that are filled in once every label has its address."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from cdna_emu.isa.assembler.reader import Reader
from cdna_emu.isa.assembler.symbols import Symbols, Value
from cdna_emu.isa.assembler.syntax import Binary, Name, Node
from cdna_emu.isa.errors import AssemblyError, did_you_mean
from cdna_emu.isa.linker import RELOCATIONS, Linker, OpenSection, Relocation, Symbol


def check_fits(value: int, size: int, column: int) -> None:
    if not -(1 << 8 * size - 1) <= value < 1 << 8 * size:
        raise AssemblyError(f"{value} does not fit in {8 * size} bits", column=column)


def _first_name(node: Node) -> str:
    if isinstance(node, Binary):
        return _first_name(node.left) or _first_name(node.right)
    return node.text.partition("\n")[0] if isinstance(node, Name) else ""


class Fixups:
    def __init__(self, reader: Reader, symbols: Symbols) -> None:
        self.weak: set[str] = set()
        self._reader = reader
        self._symbols = symbols
        self._waiting: list[Callable[[], None]] = []
        self._linker: Linker

    def add(self, action: Callable[[], None]) -> None:
        self._waiting.append(self._reader.later(action))

    def add_branch(self, section: OpenSection, offset: int, node: Node) -> None:
        self.add(partial(self._branch, section, offset, self._symbols.bind(node)))

    def add_literal(self, section: OpenSection, offset: int, node: Node) -> None:
        """As in LLVM, a label with no @ after it gives its distance from the literal."""
        self.add(partial(self._field, section, offset, Relocation(4, relative=True), self._symbols.bind(node)))

    def add_data(self, section: OpenSection, offset: int, size: int, bound: Node) -> None:
        self.add(partial(self._field, section, offset, Relocation(size), bound))

    def apply(self, linker: Linker) -> None:
        self._linker = linker
        for action in self._waiting:
            action()

    def address(self, bound: Node) -> int:
        value = self._symbols.final(bound)
        if not isinstance(value.anchor, OpenSection):
            number = self._symbols.number(value, bound.column)
            raise AssemblyError(f"expected a label, and this is the number {number}", column=bound.column)
        return value.anchor.start + value.number

    def _branch(self, section: OpenSection, offset: int, bound: Node) -> None:
        value = self._symbols.final(bound)
        if value.anchor is None:
            check_fits(value.number, 2, bound.column)
            section.patch(offset, 2, value.number)
        else:
            self._linker.branch(section, offset, self.address(bound))

    def _field(self, section: OpenSection, offset: int, plain: Relocation, bound: Node) -> None:
        value = self._symbols.final(bound)
        if value.anchor is None and not value.variant:
            check_fits(value.number, plain.size, bound.column)
            section.patch(offset, plain.size, value.number)
            return
        kind = _relocation(value.variant, plain.size, bound.column) if value.variant else plain
        symbol, addend = self._symbol(value, bound)
        if symbol.missing and not (value.variant and section.executable):  # a call that is never made does no harm
            raise self._symbols.undefined(symbol.name, bound.column)
        self._linker.relocate(section, offset, kind, symbol, addend)

    def _symbol(self, value: Value, bound: Node) -> tuple[Symbol, int]:
        if isinstance(value.anchor, str):
            if value.anchor.startswith(".L") or not value.anchor.isprintable():  # no other file could define these
                raise self._symbols.undefined(value.anchor, bound.column)
            return Symbol(value.anchor, missing=value.anchor not in self.weak), value.number
        if value.anchor is None:
            return Symbol(""), value.number
        # A table entry holds the symbol's own address; the addend applies to the address of the entry.
        own = self._symbols.final(_marked_name(bound) or bound).number
        return Symbol(_first_name(bound), value.anchor.start + own, in_image=True), value.number - own


def _marked_name(node: Node) -> Name | None:
    if isinstance(node, Binary):
        return _marked_name(node.left) or _marked_name(node.right)
    return node if isinstance(node, Name) and node.variant else None


def _relocation(variant: str, size: int, column: int) -> Relocation:
    if variant not in RELOCATIONS:
        hint = did_you_mean(f"@{variant}", (f"@{known}" for known in RELOCATIONS))
        raise AssemblyError(f"@{variant} is not a relocation{hint}", column=column)
    kind = RELOCATIONS[variant][1]
    if kind.size > size:
        raise AssemblyError(f"@{variant} needs {8 * kind.size} bits, and this field has {8 * size}", column=column)
    return kind
