"""An instruction as the dependency rules see it: its kind, and its registers as sets of bits."""

from __future__ import annotations

from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from cdna_emu.isa.effects import EXEC, VECTOR_MEMORY, effects, names, register_bits
from cdna_emu.isa.encoding.opcodes import VECTOR_ALU
from cdna_emu.isa.instruction import Instruction, Register
from cdna_emu.isa.matrix.catalog import F32, F64, FORMATS, matrix_ops
from cdna_emu.isa.targets import Target

# Of the matrix instructions, sgemm has f32 inputs and xdl has narrower ones.
Kind: TypeAlias = Literal[
    "salu", "smem", "vmem", "lds", "valu", "trans", "dot", "xdl", "sgemm", "f64_4x4", "f64_16x16", "other"
]  # fmt: skip

_TRANSCENDENTAL = names(
    "v_{exp,log,rcp,rsq,sqrt,sin,cos}_{f32,f16}", "v_{rcp,rsq,sqrt}_f64", "v_rcp_iflag_f32", "v_{exp,log}_legacy_f32"
)
_DOT = names(
    "v_dot2{,c}_{f32_f16,f32_bf16,i32_i16}",
    "v_dot4{,c}_i32_i8",
    "v_dot8{,c}_i32_i4",
    "v_dot{2_u32_u16,4_u32_u8,8_u32_u4}",
)
_PACKED_F32 = names("v_pk_{fma,mul,add}_f32")
_KIND_OF_FAMILY: dict[str, Kind] = {
    **dict.fromkeys(("SOP1", "SOP2", "SOPC", "SOPK", "SOPP"), "salu"),
    **dict.fromkeys(VECTOR_ALU, "valu"),
    **dict.fromkeys(VECTOR_MEMORY, "vmem"),
    "SMEM": "smem",
    "DS": "lds",
}


class Access(NamedTuple):
    """Sets of registers are as `register_bits` makes them."""

    instruction: Instruction
    kind: Kind
    reads: int
    writes: int
    merges: int  # written only in part
    passes: int  # of a matrix instruction

    def operands(self, *roles: str) -> int:
        """The registers that the text shows in these roles."""
        found = map(self.instruction.operands.get, roles)
        return register_bits(operand for operand in found if isinstance(operand, Register))


@cache
def _kind(name: str, family: str, target: Target) -> Kind:
    if family == "MAI":
        op = matrix_ops(target)[name]
        if op.a_type == F64:
            return "f64_4x4" if op.m == 4 else "f64_16x16"
        return "sgemm" if op.a_type == F32 else "xdl"
    if name in _TRANSCENDENTAL:
        return "trans"
    return "dot" if name in _DOT else _KIND_OF_FAMILY.get(family, "other")


def _passes(instruction: Instruction, target: Target) -> int:
    op = matrix_ops(target)[instruction.name]
    formats = instruction.modifiers.get("cbsz", 0), instruction.modifiers.get("blgp", 0)
    return (op.with_formats(*formats) if max(formats) < len(FORMATS) else op).passes


def _packed_reads(instruction: Instruction) -> tuple[Register, ...]:
    """Where op_sel and op_sel_hi pick the same half of a source, the other register of the pair is not read."""
    low, high = instruction.modifiers["op_sel"], instruction.modifiers["op_sel_hi"]
    sources = (instruction.operands.get(role) for role in ("src0", "src1", "src2"))
    return EXEC, *(
        Register(source.file, source.first + (picks >> index & 1))
        for index, source in enumerate(sources)
        if isinstance(source, Register)
        for picks in (low, high)
    )


def access(instruction: Instruction, target: Target) -> Access:
    reads, writes, merges = effects(instruction, target)
    if instruction.name in _PACKED_F32:
        reads = _packed_reads(instruction)
    return Access(
        instruction,
        _kind(instruction.name, instruction.family, target),
        register_bits(reads),
        register_bits(writes),
        register_bits(merges),
        _passes(instruction, target) if instruction.family == "MAI" else 0,
    )


def first_range(bits: int) -> Register:
    """The lowest run of consecutive registers in a set."""
    lowest = (bits & -bits).bit_length() - 1
    run = bits >> lowest
    files: tuple[Literal["s", "v", "a"], ...] = ("s", "v", "a")
    file, first = divmod(lowest, 256)
    return Register(files[file], first, min((run ^ run + 1).bit_length() - 1, 256 - first))
