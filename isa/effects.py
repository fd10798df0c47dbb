"""The registers that an instruction reads and writes, with those that its text does not show."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from cdna_emu.isa import instruction as numbers
from cdna_emu.isa.encoding.opcodes import VECTOR_ALU, Opcode, opcodes
from cdna_emu.isa.encoding.table import expand
from cdna_emu.isa.encoding.vector_forms import SDWA_DWORD, SDWA_PRESERVE
from cdna_emu.isa.instruction import Instruction, Register
from cdna_emu.isa.targets import Target

EXEC = Register("s", numbers.EXEC, 2)
VCC = Register("s", numbers.VCC, 2)
M0 = Register("s", numbers.M0)
SCC = Register("s", numbers.SCC)
FLAT_SCRATCH = Register("s", numbers.FLAT_SCRATCH, 2)

VECTOR_MEMORY = frozenset(("MUBUF", "MTBUF", "FLAT", "GLOBAL", "SCRATCH"))
_PER_LANE = VECTOR_ALU | VECTOR_MEMORY | {"DS"}
# What a read of each read-only register depends on. The apertures are constants.
_DERIVED = {numbers.VCCZ: (VCC,), numbers.EXECZ: (EXEC,), numbers.SCC: (SCC,), numbers.LDS_DIRECT: (M0,)}
_FIRST_BITS = {"s": 0, "v": 256, "a": 512}


def names(*patterns: str) -> frozenset[str]:
    """The mnemonics of patterns such as `s_{min,max}_{i32,u32}`."""
    return frozenset("".join(pieces) for pattern in patterns for pieces in expand(pattern))


_MASKING = names("s_{and,or,xor,andn1,andn2,orn1,orn2,nand,nor,xnor}_saveexec_b64", "s_{andn1,andn2}_wrexec_b64")
_FORKS = names("s_cbranch_{i_fork,g_fork,join}")
_SETS_INDEX = names("s_set_gpr_idx_{on,idx,mode}")
_SETS_SCC = _MASKING | names(
    "s_{not,wqm,quadmask,and,or,xor,andn2,orn2,nand,nor,xnor,lshl,lshr,bcnt0_i32,bcnt1_i32,bitcmp0,bitcmp1}_{b32,b64}",
    "s_{add,sub,min,max}_{i32,u32}",
    "s_{addc,subb,lshl1_add,lshl2_add,lshl3_add,lshl4_add}_u32",
    "s_{abs,absdiff,addk}_i32",
    "s_ashr_{i32,i64}",
    "s_bfe_{u32,i32,u64,i64}",
    "s_{cmp,cmpk}_{eq,lg,gt,ge,lt,le}_{i32,u32}",
    "s_cmp_{eq,lg}_u64",
)
USES_M0 = names("s_movrel{s,d}_{b32,b64}", "s_sendmsg{,halt}", "s_ttracedata", "ds_{read,write}_addtid_b32")
_HIDDEN_READS = {
    SCC: names("s_{cmov,cselect}_{b32,b64}", "s_cmovk_i32", "s_{addc,subb}_u32", "s_cbranch_scc{0,1}"),
    VCC: names("s_cbranch_vcc{z,nz}"),
    EXEC: _MASKING | _FORKS | names("s_cbranch_exec{z,nz}"),
    M0: USES_M0 | _SETS_INDEX | names("ds_{append,consume}"),
}
_HIDDEN_WRITES = {SCC: _SETS_SCC, EXEC: _MASKING | _FORKS, M0: _SETS_INDEX}
_IGNORES_EXEC = names("v_{readlane,writelane}_b32", "v_nop")
_SWAPS = names("v_{,permlane16_,permlane32_}swap_b32")
_READS_RESULT = _SWAPS | names("s_{addk,mulk}_i32")
# These fill a part of their result that `op_sel` picks.
PACKS_BYTES = names(
    "v_cvt_{pk,sr}_{fp8,bf8}_f32",
    "v_cvt_scalef32_{pk,sr}_{fp8,bf8}_{f32,f16,bf16}",
    "v_cvt_scalef32_{pk,sr_pk}_fp4_{f32,f16,bf16}",
)
_KEEPS_PART = PACKS_BYTES | names(
    "s_{cmov,bitset0,bitset1}_{b32,b64}",
    "s_cmovk_i32",
    "v_writelane_b32",
    "v_fma_mix{lo,hi}_f16",
    "v_cvt_sr_{f16,bf16}_f32",
    "v_cvt_scalef32_f16_{fp8,bf8}",
    "v_ashr_pk_{i8,u8}_i32",
    "{buffer,flat,global,scratch}_load_{ubyte,sbyte,short}_d16{,_hi}",
    "{buffer,tbuffer}_load_format_d16_{x,xyz,hi_x}",
    "ds_read_{u8,i8,u16}_d16{,_hi}",
)


class Effects(NamedTuple):
    """Operands come first, in the order of their roles. An indexed access is listed as if its index were 0."""

    reads: tuple[Register, ...]
    writes: tuple[Register, ...]
    # Those of `writes` whose old bits may live on even in an active lane. They are in `reads` only if they are sources.
    merges: tuple[Register, ...] = ()


def _is_cmpx(opcode: Opcode) -> bool:
    """The class tests take turns with their `cmpx` forms, and the other comparisons do so in blocks of 16."""
    return opcode.family == "VOPC" and bool(opcode.number & (1 if opcode.number < 32 else 16))


def _keeps_part(instruction: Instruction, opcode: Opcode) -> bool:
    modifiers = instruction.modifiers
    if instruction.form == "sdwa":
        return modifiers.get("dst_sel", SDWA_DWORD) != SDWA_DWORD and modifiers["dst_unused"] == SDWA_PRESERVE
    if instruction.form == "dpp" and (
        not modifiers["bound_ctrl"] or modifiers["row_mask"] & modifiers["bank_mask"] != 15
    ):
        return True
    if opcode.family == "VOP3" and "op_sel" in opcode.traits:
        result = opcode.operands["dst"].type
        if result.element_bits * result.elements == 16:
            return True
    return instruction.name in _KEEPS_PART


def _hidden_reads(instruction: Instruction, opcode: Opcode) -> list[Register]:
    found = [register for register, users in _HIDDEN_READS.items() if instruction.name in users]
    if "reads_vcc" in opcode.traits:
        found.append(VCC)
    if instruction.modifiers.get("lds"):
        found.append(M0)
    if opcode.family == "SCRATCH":
        found.append(FLAT_SCRATCH)
    if opcode.family in _PER_LANE and opcode.family != "MAI" and instruction.name not in _IGNORES_EXEC:
        found.append(EXEC)
    return found


def effects(instruction: Instruction, target: Target) -> Effects:
    """What an instruction touches. `vccz` and `execz` count as reads of the masks that they come from."""
    opcode = opcodes(target).get(instruction.name)
    if opcode is None:
        return Effects((), ())
    name = instruction.name
    reads: list[Register] = []
    writes: list[Register] = []
    for role, operand in instruction.operands.items():
        if isinstance(operand, Register):
            if role in ("dst", "sdst"):
                writes.append(operand)
            elif operand.file == "s" and operand.first > numbers.EXEC + 1:
                reads += _DERIVED.get(operand.first, ())
            else:
                reads.append(operand)
    merges = tuple(writes[:1]) if writes and _keeps_part(instruction, opcode) else ()
    if name in _SWAPS:
        writes += reads
    if name in _READS_RESULT or "accumulates" in opcode.traits or "sparse" in opcode.traits:
        reads.append(writes[0])
    reads += _hidden_reads(instruction, opcode)
    writes += [register for register, users in _HIDDEN_WRITES.items() if name in users]
    if _is_cmpx(opcode):
        writes.append(EXEC)
    return Effects(tuple(dict.fromkeys(reads)), tuple(dict.fromkeys(writes)), merges)


def register_bits(registers: Iterable[Register]) -> int:
    """A set of registers as a number with one bit for each dword."""
    bits = 0
    for file, first, dwords in registers:
        bits |= (1 << dwords) - 1 << _FIRST_BITS[file] + first
    return bits


def overlap(one: Register, other: Register) -> Register | None:
    first, end = max(one.first, other.first), min(one.first + one.dwords, other.first + other.dwords)
    return Register(one.file, first, end - first) if one.file == other.file and first < end else None
