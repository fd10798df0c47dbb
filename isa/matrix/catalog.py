"""Every MFMA and SMFMAC instruction of the four targets, and gfx950's transposing LDS reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from types import MappingProxyType
from typing import Literal, NamedTuple

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.targets import DEFAULT_TARGET, GFX90A, GFX942, GFX950, LANES, TARGETS, Target, find_target

CYCLES_PER_PASS = 4
SCALE_BLOCK = 32  # consecutive k that share one scale
SPARSE_GROUP = 4  # consecutive k of which a sparse A stores two


class ElementType(NamedTuple):
    name: str  # as NumPy or ml_dtypes calls it, or `xf32`
    bits: int
    short: str  # as mnemonics spell it

    def __str__(self) -> str:
        return self.name


F64 = ElementType("float64", 64, "f64")
F32 = ElementType("float32", 32, "f32")
XF32 = ElementType("xf32", 32, "xf32")
I32 = ElementType("int32", 32, "i32")
F16 = ElementType("float16", 16, "f16")
BF16 = ElementType("bfloat16", 16, "bf16")
I8 = ElementType("int8", 8, "i8")
FP8_FNUZ = ElementType("float8_e4m3fnuz", 8, "fp8")
BF8_FNUZ = ElementType("float8_e5m2fnuz", 8, "bf8")
FP8 = ElementType("float8_e4m3fn", 8, "fp8")
BF8 = ElementType("float8_e5m2", 8, "bf8")
FP6 = ElementType("float6_e2m3fn", 6, "fp6")
BF6 = ElementType("float6_e3m2fn", 6, "bf6")
FP4 = ElementType("float4_e2m1fn", 4, "fp4")
E8M0 = ElementType("float8_e8m0fnu", 8, "e8m0")
FORMATS = (FP8, BF8, FP6, BF6, FP4)  # of an f8f6f4 operand, by its cbsz or blgp


class MatrixOp(NamedTuple):
    """One instruction on one target: D = A x B + C on `blocks` independent m x n x k problems."""

    name: str  # as LLVM prints it on this target
    aliases: tuple[str, ...]
    target: Target
    opcode: int  # a scaled form has that of its plain form
    m: int
    n: int
    k: int  # of a sparse form, the dense k
    blocks: int
    a_type: ElementType
    b_type: ElementType
    d_type: ElementType  # of C too
    cycles: int
    sparse: bool
    scaled: bool
    cbsz_abid: Literal["broadcast", "index_set", "format"] | None
    blgp: Literal["lanes", "neg", "format"] | None

    @property
    def passes(self) -> int:
        return self.cycles // CYCLES_PER_PASS

    @property
    def a_regs(self) -> int:
        return self._registers(self.m * self.k // (2 if self.sparse else 1), self.a_type)

    @property
    def b_regs(self) -> int:
        return self._registers(self.k * self.n, self.b_type)

    @property
    def d_regs(self) -> int:
        return self._registers(self.m * self.n, self.d_type)

    @property
    def cd_in_vgpr(self) -> bool:
        """Whether C and D may be VGPRs. They may always be AGPRs."""
        return self.target.generation >= GFX90A.generation

    @property
    def index_sets(self) -> int:
        """How many sets of sparse indices fit in the index register: a lane needs one bit for each of its k."""
        return 32 * LANES // (self.m * self.k) if self.sparse else 0

    def with_formats(self, cbsz: int, blgp: int) -> MatrixOp:
        """An f8f6f4 form with the types, registers and cycles that these fields choose. Any other form is unchanged."""
        if self.cbsz_abid != "format":
            return self
        for field, code in (("cbsz", cbsz), ("blgp", blgp)):
            if not 0 <= code < len(FORMATS):
                known = ", ".join(f"{number} ({kind.short})" for number, kind in enumerate(FORMATS))
                raise Error(f"{field}:{code} is no format of {self.name}; the formats are {known}")
        a_type, b_type = FORMATS[cbsz], FORMATS[blgp]
        slowest = matrix_ops(self.target)[self.name].cycles
        cycles = slowest if 8 in (a_type.bits, b_type.bits) else slowest // 2
        return self._replace(a_type=a_type, b_type=b_type, cycles=cycles)

    def _registers(self, elements: int, kind: ElementType) -> int:
        return self.blocks * elements * kind.bits // (32 * LANES)


class TransposeRead(NamedTuple):
    """An LDS read of gfx950 that gives each lane `elements` values of `bits` bits, exchanged between lanes."""

    name: str
    bits: int
    elements: int

    @property
    def regs(self) -> int:
        return self.bits * self.elements // 32


TRANSPOSE_READS = {
    read.name: read
    for read in (
        TransposeRead("ds_read_b64_tr_b4", 4, 16),
        TransposeRead("ds_read_b96_tr_b6", 6, 16),
        TransposeRead("ds_read_b64_tr_b8", 8, 8),
        TransposeRead("ds_read_b64_tr_b16", 16, 4),
    )
}

# Family, input type, shape, blocks, then opcode:cycles on each target that has the instruction.
_TABLE = """
                                gfx908  gfx90a  gfx942  gfx950
mfma    f32      32x32x1    2    64:64   64:64   64:64   64:64
mfma    f32      16x16x1    4    65:32   65:32   65:32   65:32
mfma    f32      4x4x1     16    66:8    66:8    66:8    66:8
mfma    f32      32x32x2    1    68:64   68:64   68:64   68:64
mfma    f32      16x16x4    1    69:32   69:32   69:32   69:32
mfma    xf32     32x32x4    1    -       -       63:32   -
mfma    xf32     16x16x8    1    -       -       62:16   -
mfma    f64      4x4x4      4    -      111:16  111:16  111:32
mfma    f64      16x16x4    1    -      110:32  110:32  110:64
mfma    f16      32x32x4    2    72:64   72:64   72:64   72:64
mfma    f16      16x16x4    4    73:32   73:32   73:32   73:32
mfma    f16      4x4x4     16    74:8    74:8    74:8    74:8
mfma    f16      32x32x8    1    76:64   76:64   76:32   76:32
mfma    f16      16x16x16   1    77:32   77:32   77:16   77:16
mfma    f16      32x32x16   1    -       -       -       85:32
mfma    f16      16x16x32   1    -       -       -       84:16
mfma    bf16     32x32x2    2   104:64  104:64   -       -
mfma    bf16     16x16x2    4   105:32  105:32   -       -
mfma    bf16     4x4x2     16   107:8   107:8    -       -
mfma    bf16     32x32x4    1   108:64  108:64   -       -
mfma    bf16     16x16x8    1   109:32  109:32   -       -
mfma    bf16_1k  32x32x4    2    -       99:64   93:64   93:64
mfma    bf16_1k  16x16x4    4    -      100:32   94:32   94:32
mfma    bf16_1k  4x4x4     16    -      101:8    95:8    95:8
mfma    bf16_1k  32x32x8    1    -      102:64   96:32   96:32
mfma    bf16_1k  16x16x16   1    -      103:32   97:16   97:16
mfma    bf16     32x32x16   1    -       -       -       55:32
mfma    bf16     16x16x32   1    -       -       -       53:16
mfma    i8       32x32x4    2    80:64   80:64   80:64   80:64
mfma    i8       16x16x4    4    81:32   81:32   81:32   81:32
mfma    i8       4x4x4     16    82:8    82:8    82:8    82:8
mfma    i8       32x32x8    1    84:64   84:64   -       -
mfma    i8       16x16x16   1    85:32   85:32   -       -
mfma    i8       32x32x16   1    -       -       86:32   86:32
mfma    i8       16x16x32   1    -       -       87:16   87:16
mfma    i8       32x32x32   1    -       -       -       56:32
mfma    i8       16x16x64   1    -       -       -       54:16
mfma    bf8,bf8  32x32x16   1    -       -      116:32  116:32
mfma    bf8,fp8  32x32x16   1    -       -      117:32  117:32
mfma    fp8,bf8  32x32x16   1    -       -      118:32  118:32
mfma    fp8,fp8  32x32x16   1    -       -      119:32  119:32
mfma    bf8,bf8  16x16x32   1    -       -      112:16  112:16
mfma    bf8,fp8  16x16x32   1    -       -      113:16  113:16
mfma    fp8,bf8  16x16x32   1    -       -      114:16  114:16
mfma    fp8,fp8  16x16x32   1    -       -      115:16  115:16
mfma    f8f6f4   32x32x64   1    -       -       -       46:64
mfma    f8f6f4   16x16x128  1    -       -       -       45:32
scaled  f8f6f4   32x32x64   1    -       -       -       46:64
scaled  f8f6f4   16x16x128  1    -       -       -       45:32
sparse  f16      32x32x16   1    -       -      100:32  100:32
sparse  f16      16x16x32   1    -       -       98:16   98:16
sparse  f16      32x32x32   1    -       -       -       91:32
sparse  f16      16x16x64   1    -       -       -       90:16
sparse  bf16     32x32x16   1    -       -      104:32  104:32
sparse  bf16     16x16x32   1    -       -      102:16  102:16
sparse  bf16     32x32x32   1    -       -       -       70:32
sparse  bf16     16x16x64   1    -       -       -       57:16
sparse  i8       32x32x32   1    -       -      108:32  108:32
sparse  i8       16x16x64   1    -       -      106:16  106:16
sparse  i8       32x32x64   1    -       -       -       71:32
sparse  i8       16x16x128  1    -       -       -       58:16
sparse  bf8,bf8  32x32x32   1    -       -      124:32  124:32
sparse  bf8,fp8  32x32x32   1    -       -      125:32  125:32
sparse  fp8,bf8  32x32x32   1    -       -      126:32  126:32
sparse  fp8,fp8  32x32x32   1    -       -      127:32  127:32
sparse  bf8,bf8  16x16x64   1    -       -      120:16  120:16
sparse  bf8,fp8  16x16x64   1    -       -      121:16  121:16
sparse  fp8,bf8  16x16x64   1    -       -      122:16  122:16
sparse  fp8,fp8  16x16x64   1    -       -      123:16  123:16
sparse  bf8,bf8  32x32x64   1    -       -       -       75:32
sparse  bf8,fp8  32x32x64   1    -       -       -       78:32
sparse  fp8,bf8  32x32x64   1    -       -       -       79:32
sparse  fp8,fp8  32x32x64   1    -       -       -       83:32
sparse  bf8,bf8  16x16x128  1    -       -       -       59:16
sparse  bf8,fp8  16x16x128  1    -       -       -       60:16
sparse  fp8,bf8  16x16x128  1    -       -       -       61:16
sparse  fp8,fp8  16x16x128  1    -       -       -       67:16
"""
_STEMS = {"mfma": "v_mfma", "scaled": "v_mfma_scale", "sparse": "v_smfmac"}
_INPUTS = {kind.short: kind for kind in (F64, F32, XF32, F16, BF16, I8, FP8, BF8)} | {"bf16_1k": BF16, "f8f6f4": FP8}
_FNUZ = {FP8: FP8_FNUZ, BF8: BF8_FNUZ}


def _names(stem: str, inputs: str, kinds: list[ElementType], blocks: int, target: Target) -> list[str]:
    """The printed name, then the aliases. gfx942 renamed every instruction, and still takes the older spelling."""
    if target.generation < GFX942.generation:
        return [stem + inputs]
    if inputs == "f8f6f4":
        return [f"{stem}_{inputs}"]
    suffix = "_".join(kind.short for kind in kinds)
    name = f"{stem}_{blocks}b_{suffix}" if blocks > 1 else f"{stem}_{suffix}"
    return [name] if len(kinds) > 1 else [name, *sorted({stem + suffix, stem + inputs})]


def _with_modifiers(op: MatrixOp) -> MatrixOp:
    renamed = op.target.generation >= GFX942.generation
    if op.sparse:
        return op._replace(cbsz_abid="index_set" if op.index_sets > 1 else None)
    if op.a_type == F64:
        return op._replace(blgp="neg" if renamed else None)
    if op.blocks > 1:
        return op._replace(cbsz_abid="broadcast", blgp="lanes")
    return op._replace(blgp="lanes" if op.a_type == F32 or not renamed else None)


def _read_table(target: Target) -> Iterator[MatrixOp]:
    header, *rows = _TABLE.strip().splitlines()
    column = header.split().index(target.name)
    for family, inputs, shape, count, *cells in map(str.split, rows):
        if cells[column] == "-":
            continue
        opcode, cycles = map(int, cells[column].split(":"))
        m, n, k = map(int, shape.split("x"))
        kinds = [_INPUTS[word] for word in inputs.split(",")]
        if target == GFX942:
            kinds = [_FNUZ.get(kind, kind) for kind in kinds]
        d_type = {F64: F64, I8: I32}.get(kinds[0], F32)
        name, *aliases = _names(f"{_STEMS[family]}_{d_type.short}_{shape}", inputs, kinds, int(count), target)
        op = MatrixOp(
            name, tuple(aliases), target, opcode, m, n, k, int(count), kinds[0], kinds[-1], d_type, cycles,
            sparse=family == "sparse", scaled=family == "scaled", cbsz_abid=None, blgp=None,
        )  # fmt: skip
        yield op._replace(cbsz_abid="format", blgp="format") if inputs == "f8f6f4" else _with_modifiers(op)


@cache
def matrix_ops(target: str | Target) -> Mapping[str, MatrixOp]:
    """A target's instructions by their printed names. The f8f6f4 forms are as cbsz:0 and blgp:0 make them."""
    return MappingProxyType({op.name: op for op in _read_table(find_target(target))})


@cache
def matrix_spellings(target: str | Target) -> Mapping[str, MatrixOp]:
    """A target's instructions by every name that it accepts."""
    return MappingProxyType({name: op for op in matrix_ops(target).values() for name in (op.name, *op.aliases)})


def find_matrix_op(mnemonic: str, target: str | Target | None = None) -> MatrixOp:
    """The instruction of a name or an alias. With no target: gfx942's if it prints that name, else the newest."""
    name = mnemonic.lower()
    if target is not None and (op := matrix_spellings(target).get(name)):
        return op
    found = [op for other in TARGETS if (op := matrix_spellings(other).get(name))]
    if not found:
        known = {known for other in ([target] if target else TARGETS) for known in matrix_spellings(other)}
        raise Error(f"{mnemonic} is not a matrix instruction{did_you_mean(name, sorted(known))}")
    if target is None:
        return max(found, key=lambda op: (op.name == name, op.target == DEFAULT_TARGET, op.target.generation))
    message = f"{name} needs {' or '.join(op.target.name for op in found)}, not {find_target(target)}"
    older = [alias for alias in found[0].aliases if _same_problem(matrix_spellings(target).get(alias), found[0])]
    raise Error(f"{message}, which calls it {older[0]}" if older else message)


def _same_problem(op: MatrixOp | None, other: MatrixOp) -> bool:
    return op is not None and op.blocks == other.blocks


def find_transpose_read(mnemonic: str, target: str | Target | None = None) -> TransposeRead:
    name = mnemonic.lower()
    if name not in TRANSPOSE_READS:
        raise Error(f"{mnemonic} is not a transposing LDS read{did_you_mean(name, TRANSPOSE_READS)}")
    if target is not None and find_target(target) != GFX950:
        raise Error(f"{name} needs {GFX950}, not {find_target(target)}")
    return TRANSPOSE_READS[name]
