"""From a source operand to the value that a definition sees."""

from __future__ import annotations

from functools import cache

from cdna_emu.isa.formats import FLOAT16
from cdna_emu.isa.instruction import VCC
from cdna_emu.isa.lanes import F32, I32, U16, U32, U64, Bool, Float, Integer, Value, select
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.dpp import Route
from cdna_emu.isa.semantics.vector.kinds import Kind, Z, floats
from cdna_emu.isa.semantics.vector.parts import flushed_code, sdwa_part
from cdna_emu.isa.targets import LANES

Argument = Value | list[Value]


def decode(alu: Alu, kind: Kind, code: Integer) -> Value:
    """The element in the low bits of `code`."""
    if kind.is_float and alu.flushes(kind, output=False):
        code = flushed_code(code, kind)
    if kind.format and issubclass(kind.lane, Float):
        code = code.to(U32)
        value = alu.format_of(kind.format).decode(code)
        if Rule.SEES_SIGNALS in alu.rules and not alu.fast:
            unquieted = value.view(U32) & ~(1 << 22) | code << 13 & 1 << 22
            return select(value.is_nan(), unquieted.view(F32), value)
        return value
    if kind.lane.bits == code.bits and issubclass(kind.lane, Integer) and kind.bits < code.bits:
        return code.view(kind.lane).field(0, kind.bits)
    return code.view(kind.lane) if kind.lane.bits == code.bits else code.to(kind.lane)


class Source:
    """A parameter past the written operands is VCC if it is a mask, and otherwise the destination."""

    def __init__(self, alu: Alu, index: int, kind: Kind, route: Route | None) -> None:
        self._alu, self._index, self._route = alu, index, route
        self._role = f"src{index}" if f"src{index}" in alu.shape.operands else "dst"
        self._kind = kind
        self._dword = cache(self._read_dword)
        if kind.mixed:
            self._kind = floats(FLOAT16) if self._flag("op_sel_hi") else kind

    def _flag(self, name: str) -> int:
        return self._alu.flag(name, self._index)

    def _read(self, lane: type[Z], dword: int = 0) -> Z:
        value = self._alu.machine.read(self._role, lane, dword)
        return self._route.carry(value) if self._route else value

    def _read_dword(self, number: int) -> U32:
        word = self._read(U32, number)
        low, width = sdwa_part(self._alu, f"{self._role}_sel")
        extends = self._flag("sext")
        if width == 32:
            return word
        return word.view(I32).field(low, width).view(U32) if extends else word.field(low, width)

    def _from_bit(self, low: int) -> U32:
        word = self._dword(low // 32)
        return word >> low % 32 if low % 32 else word

    def _first_bit(self) -> int:
        """op_sel chooses the half, or with its first two bits the byte, that a narrow source comes from."""
        if self._kind.total_bits == 8:
            return 8 * self._alu.flag("op_sel", 0) + 16 * self._alu.flag("op_sel", 1)
        return 16 * self._flag("op_sel") if self._kind.total_bits == 16 else 0

    def _signed(self, code: Z, negate: str, absolute: str = "") -> Z:
        """The top bit changes in an integer too, and LLVM relies on that."""
        if self._kind.bits < 16:
            return code
        sign = 1 << self._kind.bits - 1
        if absolute and self._flag(absolute):
            code &= sign - 1
        return code ^ sign if self._flag(negate) else code

    def _halves(self) -> list[int]:
        """Which element of the register each element of a pair is."""
        return [self._flag("op_sel"), self._flag("op_sel_hi")] if self._alu.shape.family == "VOP3P" else [0, 1]

    def _pair(self) -> list[U32]:
        low, high = (self._from_bit(half * self._kind.bits) for half in self._halves())
        if Rule.ABS_IS_NEG_HI in self._alu.rules:
            return [self._signed(low, "neg"), self._signed(high, "abs")]
        if self._alu.shape.family == "VOP3P":
            return [self._signed(low, "neg"), self._signed(high, "neg_hi")]
        return [self._signed(code, "neg", "abs") for code in (low, high)]

    def _packed_dword(self) -> U16:
        """Both elements of every lane side by side, so that one pass of the definition serves them."""
        low, high = self._pair()
        return (low & 0xFFFF | high << 16).spread(LANES).view(U16)

    def _codes(self) -> list[Integer]:
        kind = self._kind
        if kind.packed and kind.bits == 16:
            return [self._packed_dword()]
        if kind.elements == 2 and kind.bits >= 16:
            return [*self._pair()]
        if kind.elements > 1:
            return [self._from_bit(self._first_bit() + n * kind.bits) for n in range(kind.elements)]
        self._flag("neg_hi")  # LLVM sets it along with neg_lo, though there is no high element
        code: Integer = self._read(U64) if kind.bits == 64 else self._from_bit(self._first_bit())
        return [self._signed(code, "neg", "abs")]

    def value(self) -> Argument:
        """For a packed source, a list of what each pass of the definition sees."""
        if self._kind.lane is Bool:
            m = self._alu.machine
            return (m.scalar(VCC, U64) if self._role == "dst" else m.read(self._role, U64)).lanes()
        values = [decode(self._alu, self._kind, code) for code in self._codes()]
        return values if self._kind.elements > 1 else values[0]
