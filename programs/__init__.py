"""The program library: assembly to learn from, each program with its inputs and a NumPy reference.

case = PROGRAMS["mma_op_gemm"].prepare(target="gfx950", m=100)
case.kernel.launch(case.grid, case.block, case.args, lds_bytes=case.lds_bytes)
assert case.compare().passed
"""

from cdna_emu.programs.case import Case, Comparison
from cdna_emu.programs.catalog import PROGRAMS, find_program
from cdna_emu.programs.library import INCLUDE_DIR, LibraryProgram, Option

__all__ = ["INCLUDE_DIR", "PROGRAMS", "Case", "Comparison", "LibraryProgram", "Option", "find_program"]
