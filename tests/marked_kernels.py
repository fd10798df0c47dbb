"""Small bare kernels in which `;!` marks each line that should be reported."""

import numpy as np

import cdna_emu

# s[8:9] points to a buffer of zeros, and v1 is the lane's offset in it or in LDS.
PROLOGUE = """
    s_load_dwordx2 s[8:9], s[0:1], 0
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v10, s8
    v_mov_b32 v11, s9
    s_nop 1
"""


def findings_of(body, kind, target="gfx942", block=64):
    kernel = cdna_emu.assemble(PROLOGUE + body, target=target).kernel()
    try:
        found = kernel.launch(1, block, [np.zeros(1024, np.uint32)]).findings
    except cdna_emu.KernelError as error:
        found = error.findings
    return [finding for finding in found if finding.kind == kind]


def lines_with(text, body):
    return [number for number, line in enumerate((PROLOGUE + body).splitlines(), 1) if text in line]


def check_marks(body, kind, **launch):
    """The findings of a kind, which must be at the marked lines and nowhere else."""
    found = findings_of(body, kind, **launch)
    assert [finding.line for finding in found] == lines_with(";!", body), "\n".join(map(str, found))
    return found
