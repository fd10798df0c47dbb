"""The types of operands. A definition names one in an annotation, as a lane type or as one of the aliases here."""

from __future__ import annotations

from typing import Annotated, NamedTuple, TypeVar, get_args

from cdna_emu.isa.formats import BFLOAT16, FLOAT16, FloatFormat
from cdna_emu.isa.lanes import F32, I32, U32, Float, Integer, Number, Value

N = TypeVar("N", bound=Number)
F = TypeVar("F", bound=Float)
Z = TypeVar("Z", bound=Integer)


class Kind(NamedTuple):
    """Elements of `bits` each, from bit 0 of the first register up. A definition sees several as a list."""

    lane: type[Value]  # what holds an element while the definition works on it
    bits: int
    elements: int = 1
    format: FloatFormat | None = None  # of a float narrower than f32; integer lanes get its code
    packed: bool = False  # two elements, on each of which the definition works separately
    mixed: bool = False  # f32, or f16 where op_sel_hi says so

    @property
    def is_float(self) -> bool:
        return self.format is not None or issubclass(self.lane, Float)

    @property
    def total_bits(self) -> int:
        return self.bits * self.elements

    @property
    def fraction_bits(self) -> int:
        return self.format.mantissa_bits if self.format else {32: 23, 64: 52}[self.bits]

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (2 - (1 << self.bits - self.fraction_bits - 2))

    @property
    def mode_width(self) -> int:
        """Whose fields of MODE apply. bf16 has the range of f32."""
        return 32 if self.format is BFLOAT16 else self.bits


def kind_of(annotation: object) -> Kind:
    if isinstance(annotation, Kind):
        return annotation
    if isinstance(annotation, type) and issubclass(annotation, Value):
        return Kind(annotation, annotation.bits)
    return kind_of(get_args(annotation)[1])


def floats(format: FloatFormat, elements: int = 1) -> Kind:
    """Narrow floats are held exactly in f32 lanes, and rounded once when they are written."""
    return Kind(F32, format.bits, elements, format)


def packed(element: object) -> Kind:
    return kind_of(element)._replace(elements=2, packed=True)


F16 = Annotated[F32, floats(FLOAT16)]
BF16 = Annotated[F32, floats(BFLOAT16)]
Mixed = Annotated[F32, Kind(F32, 32, mixed=True)]
F16Code = Annotated[U32, Kind(U32, 16, format=FLOAT16)]
F16Codes = Annotated[list[U32], Kind(U32, 16, 2, FLOAT16)]
Half = Annotated[U32, Kind(U32, 16)]  # of a dword, as op_sel chooses
U24 = Annotated[U32, Kind(U32, 24)]
I24 = Annotated[I32, Kind(I32, 24)]

F16x2 = Annotated[list[F32], floats(FLOAT16, 2)]
BF16x2 = Annotated[list[F32], floats(BFLOAT16, 2)]
F32x2 = Annotated[list[F32], Kind(F32, 32, 2)]
U4x8 = Annotated[list[U32], Kind(U32, 4, 8)]
I4x8 = Annotated[list[I32], Kind(I32, 4, 8)]
U8x2 = Annotated[list[U32], Kind(U32, 8, 2)]
I8x2 = Annotated[list[I32], Kind(I32, 8, 2)]
U8x4 = Annotated[list[U32], Kind(U32, 8, 4)]
I8x4 = Annotated[list[I32], Kind(I32, 8, 4)]
U8x8 = Annotated[list[U32], Kind(U32, 8, 8)]
U16x2 = Annotated[list[U32], Kind(U32, 16, 2)]
I16x2 = Annotated[list[I32], Kind(I32, 16, 2)]
U16x4 = Annotated[list[U32], Kind(U32, 16, 4)]
U32x2 = Annotated[list[U32], Kind(U32, 32, 2)]
U32x4 = Annotated[list[U32], Kind(U32, 32, 4)]
