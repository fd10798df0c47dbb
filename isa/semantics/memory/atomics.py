"""Atomic operations, each written once for global memory, buffers, scalar memory and LDS."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from cdna_emu.isa.formats import BFLOAT16, FLOAT16, FloatFormat
from cdna_emu.isa.instruction import EXEC, M0
from cdna_emu.isa.lanes import F32, F64, I32, I64, U32, U64, Float, Integer, Value, join, select, split
from cdna_emu.isa.lanes.ieee import bits_of, default_nan, flushed, is_signalling, quieted
from cdna_emu.isa.semantics.machine import Machine, Memory
from cdna_emu.isa.semantics.memory import addressing
from cdna_emu.isa.semantics.memory.addressing import Locate, Piece, dwords_of, load, update, write_dwords
from cdna_emu.isa.semantics.registry import EXACT, Definition, define, instruction

T = TypeVar("T", bound=Integer)
F = TypeVar("F", bound=Float)
# From the denormal rules, the old value, and the data.
Operation = Callable[..., Value]
_NANS = "unconfirmed: numbers are bit-exact, but the guides do not settle which NaN comes out"


class Denormals:
    """What an atomic flushes: in LDS it follows MODE, and in memory it flushes f32 inputs alone."""

    def __init__(self, m: Machine, memory: Memory) -> None:
        self._mode = m.shape.mode if memory is m.lds else None

    def on_input(self, value: F, narrow: FloatFormat | None = None) -> F:
        """`narrow` is the 16-bit format that the value came from."""
        bits = 16 if narrow else value.bits
        keeps = bits != 32 if self._mode is None else self._mode.keeps_input_denormals(bits)
        return value if keeps else _flush(value, narrow)

    def on_output(self, value: F, narrow: FloatFormat | None = None) -> F:
        keeps = self._mode is None or self._mode.keeps_output_denormals(16 if narrow else value.bits)
        return value if keeps else _flush(value, narrow)


def _flush(value: F, narrow: FloatFormat | None) -> F:
    return flushed(value, 2.0**-14 if narrow is FLOAT16 else None)


def _sum(a: F, b: F) -> F:
    total = a + b
    total = select(total.is_nan(), default_nan(a), total)
    return select(a.is_nan(), quieted(a), select(b.is_nan(), quieted(b), total))


def add_float(denormals: Denormals, old: F, data: F) -> F:
    if old.bits == 64:
        return _sum(old, data)
    return denormals.on_output(_sum(denormals.on_input(old), denormals.on_input(data)))


def add_packed(format_: FloatFormat, denormals: Denormals, old: U32, data: U32) -> U32:
    def add(low: int) -> U32:
        a, b = (denormals.on_input(format_.decode(dword >> low), format_) for dword in (old, data))
        return format_.encode(denormals.on_output(_sum(a, b), format_))

    return add(0) | add(16) << 16


def extreme_float(larger: bool, denormals: Denormals, old: F, data: F) -> F:
    """A quiet NaN loses, a signalling one wins, and -0 is below +0. On a tie the old value stays."""
    low, high = (denormals.on_input(value) for value in ((old, data) if larger else (data, old)))
    replaces = (low < high) | ((low == high) & (bits_of(low) < bits_of(high)))
    result = select(replaces | (old.is_nan() & ~data.is_nan()), data, old)
    for operand in (data, old):
        result = select(is_signalling(operand), quieted(operand), result)
    return result


def compare_store_float(denormals: Denormals, old: F, expected: F, new: F) -> F:
    old, expected, new = (denormals.on_input(value) for value in (old, expected, new))
    return select(old == expected, new, old)


def increment(old: T, limit: T) -> T:
    return select(old >= limit, 0, old + 1)


def decrement(old: T, limit: T) -> T:
    return select((old == old.of(0)) | (old > limit), limit, old - 1)


def exchange_marked_dwords(old: U64, data: U64) -> U64:
    """Each dword of the data whose top bit is set replaces the old one, without that bit."""
    return join(
        *(select(new.bit(31), new & 0x7FFFFFFF, kept) for kept, new in zip(split(old), split(data), strict=True))
    )


_INTEGER: dict[str, Operation] = {
    "swap": lambda old, data: data,
    "cmpswap": lambda old, new, expected: select(old == expected, new, old),
    "cmpst": lambda old, expected, new: select(old == expected, new, old),
    "add": lambda old, data: old + data,
    "sub": lambda old, data: old - data,
    "rsub": lambda old, data: data - old,
    "min": lambda old, data: old.min(data),
    "max": lambda old, data: old.max(data),
    "and": lambda old, data: old & data,
    "or": lambda old, data: old | data,
    "xor": lambda old, data: old ^ data,
    "inc": increment,
    "dec": decrement,
    "mskor": lambda old, mask, data: old & ~mask | data,
    "wrap": lambda old, step, restart: select(old >= step, old - step, old + restart),
    "condxchg32": exchange_marked_dwords,
}
_FLOAT: dict[str, Operation] = {
    "add": add_float,
    "min": partial(extreme_float, False),
    "max": partial(extreme_float, True),
    "cmpst": compare_store_float,
    "pk_add_f16": partial(add_packed, FLOAT16),
    "pk_add_bf16": partial(add_packed, BFLOAT16),
}
_TYPES: dict[str, type[Value]] = {
    "b32": U32, "u32": U32, "i32": I32, "f32": F32, "b64": U64, "u64": U64, "i64": I64, "f64": F64
}  # fmt: skip


def _values(dwords: Sequence[U32], kind: type[Value]) -> list[Any]:
    if kind.bits == 32:
        return [dword.view(kind) for dword in dwords]
    return [join(*dwords[start : start + 2]).view(kind) for start in range(0, len(dwords), 2)]


def _apply(m: Machine, pieces: Sequence[Piece], data: Sequence[U32], name: str, kind: type[Value]) -> list[U32]:
    def change(memory: Memory, old: Sequence[U32], operands: Sequence[U32]) -> list[U32]:
        values = _values([*old, *operands], kind)
        is_float = issubclass(kind, Float) or name not in _INTEGER
        new = _FLOAT[name](Denormals(m, memory), *values) if is_float else _INTEGER[name](*values)
        return [new.view(U32)] if kind.bits == 32 else split(new.view(U64))

    found = [update(m, piece, data, partial(change, piece.memory)) for piece in pieces]
    return [sum(dwords[1:], dwords[0]) for dwords in zip(*found, strict=True)]


def _define(mnemonic: str, locate: Locate, name: str, kind: type[Value]) -> None:
    def atomic(m: Machine) -> None:
        data = [dword for role in ("data0", "data1") if role in m.shape.operands for dword in dwords_of(m, role)]
        old = _apply(m, locate(m, kind.bits // 8), data, name, kind)
        if "dst" in m.shape.operands:
            write_dwords(m, old)

    operation = _FLOAT[name] if issubclass(kind, Float) or name not in _INTEGER else _INTEGER[name]
    accuracy = _NANS if operation in _FLOAT.values() and name != "cmpst" else EXACT
    define(mnemonic, Definition(atomic, getattr(operation, "func", operation), accuracy))


def _define_in_memory(prefix: str, locate: Locate, floats: bool) -> None:
    for suffix, signed, unsigned in (("", I32, U32), ("_x2", I64, U64)):
        for name in ("swap", "cmpswap", "add", "sub", "and", "or", "xor", "inc", "dec"):
            _define(f"{prefix}_atomic_{name}{suffix}", locate, name, unsigned)
        for name in ("min", "max"):
            _define(f"{prefix}_atomic_s{name}{suffix}", locate, name, signed)
            _define(f"{prefix}_atomic_u{name}{suffix}", locate, name, unsigned)
    if floats:
        for name, type_ in (("add", "f32"), ("add", "f64"), ("min", "f64"), ("max", "f64")):
            _define(f"{prefix}_atomic_{name}_{type_}", locate, name, _TYPES[type_])
        for name in ("pk_add_f16", "pk_add_bf16"):
            _define(f"{prefix}_atomic_{name}", locate, name, U32)


_define_in_memory("buffer", partial(addressing.buffer, whole=True), floats=True)
_define_in_memory("flat", partial(addressing.flat, whole=True), floats=True)
_define_in_memory("global", addressing.global_, floats=True)
_define_in_memory("s", addressing.scalar, floats=False)
_define_in_memory("s_buffer", partial(addressing.scalar_buffer, whole=True), floats=False)


def _define_with_lds_operand(mnemonic: str, name: str, kind: type[Value]) -> None:
    @instruction(mnemonic, static=("offset",), accuracy="unconfirmed: all lanes read their operand before any writes")
    def atomic_with_lds_operand(m: Machine) -> None:
        """The data is in LDS too, at a distance in dwords that the offset or the top of the address gives."""
        address, offset, size = m.read("addr", U32), m.shape.modifiers["offset"], kind.bits // 8
        distance = address.view(I32) >> 17 if offset >> 15 else I32.of(offset).field(0, 15)
        first = address & 0x1FFFF if offset >> 15 else address
        data = load(addressing.lds_at(m, first + distance.view(U32) * 4, size))
        _apply(m, addressing.lds_at(m, first, size), data, name, kind)


for _letters, _names in {
    "u": ("add", "sub", "rsub", "inc", "dec", "min", "max"),
    "i": ("min", "max"),
    "b": ("and", "or", "xor", "mskor", "cmpst"),
    "f": ("add", "min", "max", "cmpst"),
}.items():
    for _name in _names:
        for _type in (f"{_letters}32", f"{_letters}64"):
            _define(f"ds_{_name}_{_type}", addressing.lds, _name, _TYPES[_type])
            _define(f"ds_{_name}_rtn_{_type}", addressing.lds, _name, _TYPES[_type])
            if _name not in ("mskor", "cmpst") and (_name, _type) != ("add", "f64"):
                _define_with_lds_operand(f"ds_{_name}_src2_{_type}", _name, _TYPES[_type])
for _type in ("f16", "bf16"):
    _define(f"ds_pk_add_{_type}", addressing.lds, f"pk_add_{_type}", U32)
    _define(f"ds_pk_add_rtn_{_type}", addressing.lds, f"pk_add_{_type}", U32)
_define("ds_wrap_rtn_b32", addressing.lds, "wrap", U32)


def _aligned_qword(m: Machine, size: int) -> list[Piece]:
    return [piece._replace(address=piece.address & 0xFFF8) for piece in addressing.lds(m, size)]


_define("ds_condxchg32_rtn_b64", _aligned_qword, "condxchg32", U64)


def _define_pair_exchange(mnemonic: str, kind: type[Value], unit: int) -> None:
    @instruction(mnemonic)
    def exchange_pair(m: Machine) -> None:
        first, second = addressing.lds_pair(m, kind.bits // 8, unit, writes=True)
        one = _apply(m, [first], dwords_of(m, "data0"), "swap", kind)
        other = _apply(m, [second], dwords_of(m, "data1"), "swap", kind)
        write_dwords(m, one + [select(second.mask == 0, *dwords) for dwords in zip(one, other, strict=True)])


for _type in ("b32", "b64"):
    _define(f"ds_wrxchg_rtn_{_type}", addressing.lds, "swap", _TYPES[_type])
    _define_with_lds_operand(f"ds_write_src2_{_type}", "swap", _TYPES[_type])
    _define_pair_exchange(f"ds_wrxchg2_rtn_{_type}", _TYPES[_type], 1)
    _define_pair_exchange(f"ds_wrxchg2st64_rtn_{_type}", _TYPES[_type], 64)


def _define_counter(mnemonic: str, name: str) -> None:
    @instruction(mnemonic, accuracy="unconfirmed: M0 is added to the offset, as LLVM and the CDNA1 guide have it")
    def count_active_lanes(m: Machine) -> None:
        active = m.scalar(EXEC, U64)
        (piece,) = addressing.lds_at(m, (m.scalar(M0, U32) & 0xFFFF) + m.immediate("offset").view(U32), 4)
        (old,) = _apply(m, [piece._replace(mask=active.min(1))], [active.count_ones().to(U32)], name, U32)
        m.write("dst", old[0])


_define_counter("ds_append", "add")
_define_counter("ds_consume", "sub")
