"""The program library: assembly to learn from, each program with its inputs and a NumPy reference."""

from cdna_emu.programs.case import Case, Comparison
from cdna_emu.programs.catalog import PROGRAMS, find_program
from cdna_emu.programs.library import INCLUDE_DIR, LibraryProgram, Option

__all__ = ["INCLUDE_DIR", "PROGRAMS", "Case", "Comparison", "LibraryProgram", "Option", "find_program"]
