"""The two sides of the wait-state rules: which instructions take part, and through which registers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from cdna_emu.isa import effects
from cdna_emu.isa.effects import names, register_bits
from cdna_emu.isa.hazards.access import Access, Kind
from cdna_emu.isa.instruction import Register

EXEC, VCC, M0 = (register_bits([register]) for register in (effects.EXEC, effects.VCC, effects.M0))
_SCALARS = register_bits([Register("s", 0, 128)])
_VGPRS = register_bits([Register("v", 0, 256)])
_AGPRS = register_bits([Register("a", 0, 256)])
_VECTORS = _VGPRS | _AGPRS
_FIRST_HARDWARE_REGISTER = _VECTORS.bit_length()
HARDWARE_REGISTERS = (1 << 64) - 1 << _FIRST_HARDWARE_REGISTER
# A rule may tie an instruction to these though it neither reads nor writes them as registers.
UNLISTED = EXEC | HARDWARE_REGISTERS

_VALU: tuple[Kind, ...] = ("valu", "trans", "dot")
_F64: tuple[Kind, ...] = ("f64_4x4", "f64_16x16")
_MATRIX: tuple[Kind, ...] = ("xdl", "sgemm", *_F64)
_MEMORY: tuple[Kind, ...] = ("vmem", "lds")

_SETREG = names("s_setreg{,_imm32}_b32")
_LANE_MOVES = names("v_{read,write}lane_b32")
_PERMLANES = names("v_permlane{16,32}_swap_b32")
_TAKES_MASK = names("v_cndmask_b32", "v_{addc,subb,subbrev}_co_u32")
_ACC_READ, _ACC_WRITE = names("v_accvgpr_read_b32"), names("v_accvgpr_write_b32")
_SDWA_MOVED = (1, 2, 3, 5)  # BYTE_1 to BYTE_3, and WORD_1

Registers = Callable[[Access], int]


class Side(NamedTuple):
    text: str  # what the instruction does; {} stands for the register
    kinds: tuple[Kind, ...]
    registers: Registers  # 0 if this instruction takes no part
    only: frozenset[str] = frozenset()  # if not empty, the mnemonics that take part

    def admits(self, name: str, kind: Kind) -> bool:
        return kind in self.kinds and (not self.only or name in self.only)


def _writes(files: int) -> Registers:
    return lambda access: access.writes & files


def _reads(files: int) -> Registers:
    return lambda access: access.reads & files


def _operands(*roles: str) -> Registers:
    return lambda access: access.operands(*roles)


def _exec(access: Access) -> int:
    return EXEC


def _hardware_register(access: Access) -> int:
    return 1 << _FIRST_HARDWARE_REGISTER + (access.instruction.modifiers["simm16"] & 63)


def _moved_result(access: Access) -> int:
    instruction = access.instruction
    place = 0b1100 if instruction.name in effects.PACKS_BYTES else 0b1000
    moved = instruction.modifiers.get("dst_sel") in _SDWA_MOVED or instruction.modifiers.get("op_sel", 0) & place
    return access.writes & _VECTORS if moved else 0


def _wide_data(access: Access) -> int:
    operands = access.instruction.operands
    data = operands.get("data0")
    is_wide = data is not None and data.dwords > 2
    return access.operands("data0") if is_wide and not isinstance(operands.get("soffset"), Register) else 0


def _scalar_data(access: Access) -> int:
    roles = ("src0", "src1") if access.instruction.name in _TAKES_MASK else ("src0", "src1", "src2")
    return access.operands(*roles) & access.reads & _SCALARS


def _needs_m0_early(access: Access) -> int:
    instruction = access.instruction
    loads_to_lds = instruction.family in ("GLOBAL", "SCRATCH") and instruction.modifiers.get("lds")
    return M0 if loads_to_lds or instruction.name in effects.USES_M0 else 0


def _is_sparse(access: Access) -> bool:
    """A sparse instruction accumulates in place, so it alone has no C of the size of its result."""
    operands = access.instruction.operands
    return operands["src2"].dwords < operands["dst"].dwords and isinstance(operands["src2"], Register)


def _matrix_c(access: Access) -> int:
    return access.operands("dst" if _is_sparse(access) else "src2")


def _matrix_inputs(access: Access) -> int:
    index = access.operands("src2") if _is_sparse(access) else 0
    return access.operands("src0", "src1", "scale_a", "scale_b") | index


# First instructions
SETREG = Side("s_setreg writes {}", ("salu",), _hardware_register, _SETREG)
SALU_WRITES_M0 = Side("a scalar instruction writes {}", ("salu",), _writes(M0))
VALU_WRITES_SGPR = Side("a VALU instruction writes {}", _VALU, _writes(_SCALARS))
VALU_WRITES_VGPR = VALU_WRITES_SGPR._replace(registers=_writes(_VECTORS))
VALU_WRITES_ARCH_VGPR = VALU_WRITES_SGPR._replace(registers=_writes(_VGPRS))
NON_DOT_WRITES_VGPR = VALU_WRITES_VGPR._replace(kinds=("valu", "trans"))
TRANS_WRITES = Side("a transcendental instruction writes {}", ("trans",), _writes(_VECTORS))
MOVED_RESULT = Side("SDWA or op_sel moves a result within {}", _VALU, _moved_result)
DOT_WRITES = Side("a dot product writes {}", ("dot",), _writes(_VECTORS))
WIDE_STORE = Side("a store of over 64 bits reads {}", ("vmem",), _wide_data)
ACC_WRITE = Side("v_accvgpr_write writes {}", ("valu",), _writes(_AGPRS), _ACC_WRITE)
MFMA_WRITES = Side("an MFMA of {passes} passes writes {}", ("xdl", "sgemm"), _writes(_VECTORS))
XDL_WRITES = MFMA_WRITES._replace(kinds=("xdl",))
SGEMM_WRITES = MFMA_WRITES._replace(kinds=("sgemm",))
F64_4X4_WRITES = Side("an f64 4x4x4 MFMA writes {}", ("f64_4x4",), _writes(_VECTORS))
F64_16X16_WRITES = Side("an f64 16x16x4 MFMA writes {}", ("f64_16x16",), _writes(_VECTORS))
XDL_READS_C = Side("an MFMA of {passes} passes reads {} as C", ("xdl",), _matrix_c)
SGEMM_READS_C = XDL_READS_C._replace(kinds=("sgemm",))

# Second instructions
GETREG_OR_SETREG = Side("{} is read or set", ("salu",), _hardware_register, _SETREG | {"s_getreg_b32"})
USES_M0 = Side("{} is used", ("salu", *_MEMORY), _needs_m0_early)
VMEM_ADDRESS = Side("{} is used in an address", ("vmem",), _operands("base", "soffset"))
LANE_SELECT = Side("{} selects a lane", ("valu",), _operands("src1"), _LANE_MOVES)
DIV_FMAS = Side("v_div_fmas reads {}", ("valu",), _reads(VCC), names("v_div_fmas_{f32,f64}"))
SCALAR_DATA = Side("{} is read as data", _VALU, _scalar_data)
DPP_SOURCE = Side(
    "DPP reads {} across lanes", _VALU, lambda access: access.operands("src0") * (access.instruction.form == "dpp")
)
DPP = Side("DPP runs under {}", _VALU, lambda access: EXEC * (access.instruction.form == "dpp"))
LANE_ACCESS = Side("one lane is moved under {}", ("valu",), _exec, _LANE_MOVES | {"v_readfirstlane_b32"})
READLANE_SOURCE = Side("v_readlane reads {}", ("valu",), _operands("src0"), names("v_readlane_b32"))
PERMLANE_SOURCE = Side("v_permlane reads {}", ("valu",), _reads(_VECTORS), _PERMLANES)
PERMLANE = Side("v_permlane runs under {}", ("valu",), _exec, _PERMLANES)
VALU_READS = Side("{} is read", _VALU, _reads(_VECTORS))
VALU_CONSUMES = VALU_READS._replace(registers=lambda access: access.reads | access.merges)
NON_TRANS_READS = VALU_READS._replace(kinds=("valu", "dot"))
MEMORY_READS = VALU_READS._replace(kinds=_MEMORY)
ANY_READS = VALU_READS._replace(kinds=_VALU + _MEMORY)
VALU_OVERWRITES = Side("{} is overwritten", _VALU, _writes(_VECTORS))
ANY_OVERWRITES = VALU_OVERWRITES._replace(kinds=_VALU + _MEMORY)
DOT_FACTOR = Side("{} is read as a factor", ("dot",), _operands("src0", "src1"))
ACC_WRITE_SOURCE = VALU_READS._replace(only=_ACC_WRITE)
ACC_WRITE_RUNS = Side("v_accvgpr_write runs under {}", ("valu",), _exec, _ACC_WRITE)
ACC_READ = VALU_READS._replace(only=_ACC_READ)
MFMA = Side("an MFMA runs under {}", _MATRIX, _exec)
MFMA_READS = Side("an MFMA reads {}", _MATRIX, _reads(_VECTORS))
MFMA_INPUT = Side("an MFMA reads {} as an input", _MATRIX, _matrix_inputs)
MFMA_C = Side("an MFMA reads {} as C", _MATRIX, _matrix_c)
XDL_C = MFMA_C._replace(kinds=("xdl",))
SGEMM_C = MFMA_C._replace(kinds=("sgemm",))
F64_C = MFMA_C._replace(kinds=_F64)


# What a rule may ask of the pair
def same_tile(first: Access, second: Access) -> bool:
    """Only a result that is the whole of the next C is forwarded."""
    return first.writes == _matrix_c(second)


def other_tile(first: Access, second: Access) -> bool:
    return not same_tile(first, second)


def other_opcode(first: Access, second: Access) -> bool:
    return first.instruction.name != second.instruction.name
