"""Conversions of 32 values at once to and from fp6 and bf6. They loop, as unrolled code would be slow to compile."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cdna_emu.isa.formats import BF6, FP6
from cdna_emu.isa.lanes import F32, U32, U64, Variable, counting, load, reserve, store
from cdna_emu.isa.semantics.machine import Machine
from cdna_emu.isa.semantics.registry import Definition, define
from cdna_emu.isa.semantics.vector.alu import Alu
from cdna_emu.isa.semantics.vector.bitwise import align_bits
from cdna_emu.isa.semantics.vector.kinds import Kind, floats
from cdna_emu.isa.semantics.vector.results import encode
from cdna_emu.isa.semantics.vector.small_floats import RULES, SCALED, STOCHASTIC, WIDE, scale_factor, times
from cdna_emu.isa.semantics.vector.sources import decode
from cdna_emu.isa.targets import LANES, REGISTER_BYTES

_ELEMENTS = 32


class _BitString:
    """Registers copied to memory, where a loop can reach an element by its position."""

    def __init__(self, dwords: Sequence[U32]) -> None:
        self._address = reserve((len(dwords) + 1) * REGISTER_BYTES)
        for number, dword in enumerate([*dwords, U32.of(0)]):
            store(self._address + number * REGISTER_BYTES, dword.spread(LANES))

    def dword(self, number: U64) -> U32:
        return load(U32, self._address + number * REGISTER_BYTES, LANES)

    def bits_from(self, position: U64) -> U32:
        return align_bits(self.dword((position >> 5) + 1), self.dword(position >> 5), position.to(U32))

    def set_bits(self, position: U64, code: U32) -> None:
        for number, part in ((position >> 5, code << position), ((position >> 5) + 1, code >> 1 >> ~position)):
            store(self._address + number * REGISTER_BYTES, self.dword(number) | part)


def convert_32(source: Kind, result: Kind, vectors: Sequence[str], seed_role: str | None, m: Machine) -> None:
    """Multiplies by the scale on the way from six bits, and divides on the way to them. Two vectors take turns."""
    alu = Alu(m, RULES, [source], result)
    factor = scale_factor(alu, m.read(f"src{len(vectors) + bool(seed_role)}", U32))
    seed = Variable(m.read(seed_role, U32)) if seed_role else None
    inputs = _BitString([m.read(role, U32, dword) for dword in range(source.bits // len(vectors)) for role in vectors])
    outputs = _BitString([U32.of(0)] * result.bits)
    with counting(_ELEMENTS) as index:
        alu.seed = seed.get() if seed else None
        value = decode(alu, source, inputs.bits_from(index * source.bits)).view(F32)
        outputs.set_bits(index * result.bits, encode(alu, times(value, factor)).to(U32))
        if seed and alu.seed is not None:
            seed.set(alu.seed)
    alu.refuse_unused_modifiers()
    for dword in range(result.bits):
        m.write("dst", outputs.dword(U64.of(dword)), dword)


def _define(name: str, source: Kind, result: Kind, vectors: Sequence[str] = ("src0",), seed: str | None = None) -> None:
    run = partial(convert_32, source, result, vectors, seed)
    define(f"v_cvt_scalef32_{name}", Definition(run, convert_32, STOCHASTIC if seed else SCALED))


def _define_format(name: str, small: Kind) -> None:
    _define(f"2xpk16_{name}_f32", WIDE["f32"], small, vectors=("src0", "src1"))
    for wide_name, wide in WIDE.items():
        _define(f"pk32_{wide_name}_{name}", small, wide)
        _define(f"sr_pk32_{name}_{wide_name}", wide, small, seed="src1")
        if wide.format:
            _define(f"pk32_{name}_{wide_name}", wide, small)


_define_format("fp6", floats(FP6))
_define_format("bf6", floats(BF6))
