"""Lane expressions as LLVM IR text."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cdna_emu.isa.lanes import (
    U32,
    U64,
    Bool,
    Float,
    Spilled,
    Value,
    concatenate,
    counting,
    load,
    reserve,
    select,
    store,
    when,
)
from cdna_emu.isa.lanes.emitter import emitter

_BINARY = {"add", "sub", "mul", "div", "udiv", "and", "or", "xor", "shl"}
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
# An `s` or `u` takes the place of the `?`. The second item is any further argument.
_INTEGER_INTRINSICS = {
    "min": ("?min", ""),
    "max": ("?max", ""),
    "abs": ("abs", ", i1 false"),
    "add_saturating": ("?add.sat", ""),
    "sub_saturating": ("?sub.sat", ""),
    "count_ones": ("ctpop", ""),
    "leading_zeros": ("ctlz", ", i1 false"),
    "trailing_zeros": ("cttz", ", i1 false"),
    "reverse_bits": ("bitreverse", ""),
    **{f"reduce_{name}": (f"vector.reduce.{name}", "") for name in ("add", "or", "and", "xor")},
    **{f"reduce_{name}": (f"vector.reduce.?{name}", "") for name in ("min", "max")},
}
_FLOAT_INTRINSICS = {"abs": "fabs", "multiply_add": "fmuladd"}
_LLVM_ROUNDING = (1, 2, 3, 0)  # by MODE's number


def _vector(element: str, count: int) -> str:
    return element if count == 1 else f"<{count} x {element}>"


def _element(kind: type[Value]) -> str:
    if issubclass(kind, Float):
        return "float" if kind.bits == 32 else "double"
    return f"i{kind.bits}"


def _type(value: Value) -> str:
    return _vector(_element(type(value)), value.count)


def _typed(value: Value) -> str:
    return f"{_type(value)} {value.ref}"


def _number(kind: type[Value], number: float) -> str:
    if issubclass(kind, Float):
        if kind.bits == 32:
            (number,) = struct.unpack("f", struct.pack("f", number))
        return "0x" + struct.pack(">d", number).hex()
    return str(int(number) & (1 << kind.bits) - 1)


class Builder:
    """One function of two 64-bit arguments that returns a 32-bit status. All routines have that signature."""

    def __init__(self, has_half_conversions: bool, has_fma: bool, vector_bits: int) -> None:
        self.has_half_conversions = has_half_conversions
        self.has_fma = has_fma
        self.vector_bits = vector_bits
        self._has_avx512 = vector_bits == 512
        self.arguments = U64("%first"), U64("%second")
        self.has_variables = False
        self._globals: list[str] = []
        self._entry: list[str] = []
        self._body: list[str] = []
        self._names = 0
        self._open = True  # whether the current block still lacks its terminator

    def text(self, name: str, padding: int) -> str:
        prefix = f"prefix [{padding} x i8] zeroinitializer" if padding else ""
        head = f"define i32 @{name}(i64 %first, i64 %second) nounwind {prefix} {{"
        end = ["unreachable", "}"] if self._open else ["}"]
        weights = ['!0 = !{!"branch_weights", i32 1, i32 2000}', '!1 = !{!"branch_weights", i32 2000, i32 1}']
        return "\n".join([*self._globals, head, *self._entry, *self._body, *end, *weights])

    def _name(self, sigil: str) -> str:
        self._names += 1
        return f"{sigil}{self._names}"

    def _statement(self, text: str, ends_block: bool = False) -> None:
        if not self._open:
            self.place(self.label())
        self._body.append(text)
        self._open = not ends_block

    def _value(self, text: str) -> str:
        name = self._name("%v")
        self._statement(f"{name} = {text}")
        return name

    def constant(self, kind: type[Value], numbers: Sequence[float], count: int) -> str:
        if count == 1:
            return _number(kind, numbers[0])
        element = _element(kind)
        if len(numbers) == 1:
            return f"splat ({element} {_number(kind, numbers[0])})"
        return "<" + ", ".join([f"{element} {_number(kind, number)}" for number in numbers]) + ">"

    def apply(self, operation: str, kind: type[Value], count: int, *operands: Value) -> str:
        result, first = _vector(_element(kind), count), operands[0]
        is_float = isinstance(first, Float)
        sign = "s" if first.signed else "u"
        if operation in _BINARY:
            return self._value(f"{'f' * is_float}{operation} {_typed(first)}, {operands[1].ref}")
        if operation in _COMPARISONS:
            if is_float:
                test = f"fcmp {'u' if operation == 'ne' else 'o'}{operation}"
            else:
                test = f"icmp {sign * (operation not in ('eq', 'ne'))}{operation}"
            return self._value(f"{test} {_typed(first)}, {operands[1].ref}")
        listed = ", ".join(map(_typed, operands))
        match operation:
            case "shr":
                return self._value(f"{'a' if first.signed else 'l'}shr {_typed(first)}, {operands[1].ref}")
            case "neg":
                return self._value(f"fneg {listed}")
            case "select":
                return self._value(f"select {listed}")
            case "view":
                return first.ref if _type(first) == result else self._value(f"bitcast {listed} to {result}")
            case "convert":
                return self._convert(first, kind, result)
            case "spread":
                return self.shuffle(first, first, [0] * count)
            case "lookup":
                return self._lookup(first, operands[1])
            case "any" | "all":
                bits = self._value(f"bitcast {listed} to i{first.count}")
                return self._value(f"icmp {'ne' if operation == 'any' else 'eq'} i{first.count} {bits}, "
                                   f"{0 if operation == 'any' else -1}")  # fmt: skip
            case "from_half":
                half = _vector("half", count)
                return self._value(f"fpext {half} {self._value(f'bitcast {listed} to {half}')} to {result}")
            case "to_half":
                half = _vector("half", count)
                return self._value(f"bitcast {half} {self._value(f'fptrunc {listed} to {half}')} to {result}")
        name, extra = (_FLOAT_INTRINSICS.get(operation, operation), "") if is_float else _INTEGER_INTRINSICS[operation]
        return self._value(f"call {result} @llvm.{name.replace('?', sign)}({listed}{extra})")

    def _convert(self, value: Value, kind: type[Value], result: str) -> str:
        if _type(value) == result:
            return value.ref
        widens = kind.bits > value.bits
        if isinstance(value, Float) and not issubclass(kind, Float):
            # Out of range, LLVM's result is poison, which would spread; freezing makes it a plain number.
            chopped = self._value(f"fpto{'s' if kind.signed else 'u'}i {_typed(value)} to {result}")
            return self._value(f"freeze {result} {chopped}")
        if isinstance(value, Float):
            cast = "fpext" if widens else "fptrunc"
        elif issubclass(kind, Float):
            cast = "sitofp" if value.signed else "uitofp"
        else:
            cast = ("sext" if value.signed else "zext") if widens else "trunc"
        return self._value(f"{cast} {_typed(value)} to {result}")

    def _lookup(self, source: Value, indices: Value) -> str:
        if indices.count == 1:
            return self._value(f"extractelement {_typed(source)}, {_typed(indices)}")
        if self._has_avx512 and source.bits == 32 and source.count in (16, 32, 64) and indices.count % 16 == 0:
            return _permute(source.view(U32), indices.to(U32)).view(type(source)).ref
        spilled = reserve(source.count * source.bits // 8)
        store(spilled, source)
        return load(type(source), spilled + indices.to(U64) * (source.bits // 8)).ref

    def call(self, kind: type[Value], count: int, function: str, *operands: Value) -> str:
        return self._value(f"call {_vector(_element(kind), count)} @{function}({', '.join(map(_typed, operands))})")

    def shuffle(self, first: Value, second: Value, indices: Sequence[int]) -> str:
        element = _element(type(first))
        vector = f"<{first.count} x {element}>"
        refs = [first.ref, second.ref]
        if first.count == 1:
            refs = [self._value(f"bitcast {element} {ref} to {vector}") for ref in refs]
        if len(indices) == 1:
            which, index = divmod(indices[0], first.count)
            return self._value(f"extractelement {vector} {refs[which]}, i32 {index}")
        mask = "<i32 " + ", i32 ".join(map(str, indices)) + ">" if any(indices) else "zeroinitializer"
        return self._value(f"shufflevector {vector} {refs[0]}, {vector} {refs[1]}, <{len(indices)} x i32> {mask}")

    def _pointer(self, address: U64) -> str:
        pointer = _vector("ptr", address.count)
        return f"{pointer} {self._value(f'inttoptr {_typed(address)} to {pointer}')}"

    def load(self, kind: type[Value], count: int, address: U64) -> str:
        result = _vector(_element(kind), count)
        if address.count == 1:
            return self._value(f"load {result}, {self._pointer(address)}, align 1")
        every = f"<{count} x i1> splat (i1 true)"
        return self._value(f"call {result} @llvm.masked.gather({self._pointer(address)}, {every}, {result} poison)")

    def store(self, address: U64, value: Value) -> None:
        self._statement(f"store {_typed(value)}, {self._pointer(address)}, align 1")

    def store_lanes(self, address: U64, value: U32, mask: U64) -> None:
        """Changes only the dwords that `mask` has a bit for."""
        if self._has_avx512:
            store(address, select(mask.lanes(), value, load(U32, address, value.count)))
            return
        with when(~mask == 0, likely=True):  # without mask registers, blending costs more than a branch
            store(address, value)
        with when(~mask != 0, likely=False):
            spilled = Spilled(value)
            with counting(value.count, 8) as lane:
                chosen = (mask >> lane).to(U32) & U32.each(1 << bit for bit in range(8)) != 0
                new, old = (load(U32, start + lane * 4, 8) for start in (spilled.address, address))
                store(address + lane * 4, select(chosen, new, old))

    def reserve(self, size: int) -> str:
        name = self._name("%m")
        self._entry.append(f"{name} = alloca [{size} x i8], align 64")
        return self._value(f"ptrtoint ptr {name} to i64")

    def table(self, data: bytes) -> str:
        name, escaped = self._name("@t"), "\\" + data.hex("\\")
        self._globals.append(f'{name} = private constant [{len(data)} x i8] c"{escaped}", align 64')
        return self._value(f"ptrtoint ptr {name} to i64")

    def variable(self, like: Value) -> str:
        self.has_variables = True
        name = self._name("%x")
        self._entry.append(f"{name} = alloca {_type(like)}")
        return name

    def get(self, variable: str, like: Value) -> str:
        return self._value(f"load {_type(like)}, ptr {variable}")

    def set(self, variable: str, value: Value) -> None:
        self._statement(f"store {_typed(value)}, ptr {variable}")

    def label(self) -> str:
        return self._name("b")

    def place(self, label: str) -> None:
        if self._open:
            self._body.append(f"br label %{label}")
        self._body.append(f"{label}:")
        self._open = True

    def jump(self, label: str) -> None:
        self._statement(f"br label %{label}", ends_block=True)

    def branch(self, condition: Bool, taken: str, otherwise: str, likely: bool | None) -> None:
        weights = "" if likely is None else f", !prof !{likely:d}"
        self._statement(f"br i1 {condition.ref}, label %{taken}, label %{otherwise}{weights}", ends_block=True)

    @contextmanager
    def rounding(self, mode: int) -> Iterator[None]:
        self._set_rounding(mode, needed=mode != 0)
        yield
        self._set_rounding(0, needed=mode != 0)

    def _set_rounding(self, mode: int, needed: bool) -> None:
        if needed:
            self._statement(f"call void @llvm.set.rounding(i32 {_LLVM_ROUNDING[mode]})")

    def invoke(self, routine: U64, first: U64, second: U64) -> U32:
        return U32(
            self._value(f"call i32 {self._pointer(routine).removeprefix('ptr ')}({_typed(first)}, {_typed(second)})")
        )

    def hand_over(self, routine: U64, first: U64, second: U64) -> None:
        """Ends this routine by jumping into another."""
        callee = self._pointer(routine).removeprefix("ptr ")
        self.finish(U32(self._value(f"musttail call i32 {callee}({_typed(first)}, {_typed(second)})")))

    def finish(self, status: U32 | int) -> None:
        self._statement(f"ret {_typed(U32.of(status))}", ends_block=True)

    def load_latest(self, address: U64) -> U64:
        """What another thread has put there, along with all that it wrote before."""
        return U64(self._value(f"load atomic i64, {self._pointer(address)} acquire, align 8"))

    def fetch_add(self, address: U64, amount: U64) -> U64:
        """Atomic, and ordered with all other memory accesses."""
        return U64(self._value(f"atomicrmw add {self._pointer(address)}, {_typed(amount)} seq_cst"))


def _permute(source: U32, indices: U32) -> U32:
    """A lookup by AVX-512's two-table permute, for which LLVM has no portable spelling."""
    code = current()
    tables = [source.take(index % source.count for index in range(start, start + 16)) for start in range(0, 64, 16)]
    parts = []
    for start in range(0, indices.count, 16):
        part = indices.take(range(start, start + 16))
        low, high = (
            U32(code.call(U32, 16, "llvm.x86.avx512.vpermi2var.d.512", tables[first], part, tables[first + 1]), 16)
            for first in (0, 2)
        )
        parts.append(select(part.bit(5), high, low) if source.count == 64 else low)
    return concatenate(parts)


def current() -> Builder:
    builder = emitter()
    assert isinstance(builder, Builder)
    return builder
