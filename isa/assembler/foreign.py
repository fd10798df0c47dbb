"""Recognises text that is not CDNA assembly at all, to explain why it failed to assemble."""

from __future__ import annotations

import re

from cdna_emu.isa.errors import AssemblyError

_COMPILE = "compile it to assembly or a code object first"
_NVIDIA = "cdna-emu runs only AMD CDNA assembly"
# Each pattern is tried at the start of each line.
_LANGUAGES = {
    r"\.target\s+sm_\d|\.visible\s+\.(?:entry|func)|\.reg\s+\.|(?:ld|st)\.(?:param|global|shared)\.": (
        f"NVIDIA PTX; {_NVIDIA}"
    ),
    r"code for sm_\d|\.headerflags\s|(?:/\*[\da-f]{4}\*/\s+)?[A-Z][\w.]+ U?R\d+, ": f"NVIDIA SASS; {_NVIDIA}",
    r"target (?:triple|datalayout) = |define .*@": f"LLVM IR; {_COMPILE}",
    r"module (?:attributes |@\w+ )?\{|(?:tt|func|gpu|llvm)\.func ": f"MLIR; {_COMPILE}",
    r'(?:extern "C" )?(?:__global__|__device__|__kernel|kernel void)\s': f"HIP, CUDA or OpenCL source; {_COMPILE}",
    r"@triton\.|(?:def|fn) \w+[(\[]|from [\w.]+ import ": f"Python or Mojo source; {_COMPILE}",
    r"\.intel_syntax|\w+\s+(?:%r[a-z]{2}|r[sb]p),": "assembly for the host; compile with --cuda-device-only",
    r"(?i:<!doctype html|<html)": "a web page; save the raw file",
    r"version https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
}
_RDNA = (
    r"(?:s_delay_alu|s_clause|s_wait_\w+cnt|s_waitcnt_vscnt|v_dual_\w+|v_wmma_\w+|(?:s|global)_(?:load|store)_b\d+)\b"
)
_SEARCHED_CHARACTERS = 1 << 18


def name_the_language(error: AssemblyError, text: str) -> AssemblyError:
    rows = [row.strip()[:200] for row in text[:_SEARCHED_CHARACTERS].splitlines()]
    if not any(row.startswith(("s_", "v_", ".amdgcn_target")) for row in rows):
        for pattern, language in _LANGUAGES.items():
            if any(map(re.compile(pattern).match, rows)):
                error.message = f"this file is {language}"
                return error
    if "R_AMDGPU_" in text and "is not defined" in error.message:
        error.notes.append("a listing from llvm-objdump has no data; load the code object itself")
    rdna = next(filter(None, map(re.compile(_RDNA).match, rows)), None)
    if rdna and "RDNA" not in error.message:
        error.notes.append(f"the file seems to be for RDNA, since it has {rdna[0]}; only CDNA code can be run")
    return error
