"""Small kernels for tests."""

import numpy as np

import cdna_emu

# Leaves the first argument in s[8:9], a descriptor of its 4096 bytes in s[8:11], and 4 x the work-item id in v1.
PROLOGUE = """s_load_dwordx2 s[8:9], s[0:1], 0
    v_lshlrev_b32 v1, 2, v0
    s_mov_b32 s10, 4096
    s_mov_b32 s11, 0x20000
    s_waitcnt lgkmcnt(0)
"""


def counting_buffer():
    return np.arange(1024, dtype=np.uint32)


def run(body, grid=1, block=64, buffer=None, target="gfx942", **options):
    """Runs `body` after the prologue. Gives the buffer and the findings, errors included."""
    buffer = counting_buffer() if buffer is None else buffer
    kernel = cdna_emu.assemble(PROLOGUE + body, target=target).kernel()
    try:
        return buffer, kernel.launch(grid, block, [buffer], **options).findings
    except cdna_emu.KernelError as error:
        return buffer, error.findings


def marked(body, mark=";!"):
    """The numbers of the lines of `body` that carry a mark."""
    return [number for number, line in enumerate((PROLOGUE + body).splitlines(), 1) if mark in line]


def sites(findings):
    return [(finding.kind, finding.line) for finding in findings]


def described(body, target="gfx942", arguments=None, metadata="", **directives):
    """A kernel with a descriptor. `arguments` are (kind, offset, size), and without them there is no metadata."""
    fields = {"next_free_vgpr": 32, "next_free_sgpr": 32, "user_sgpr_kernarg_segment_ptr": 1}
    fields |= {} if target == "gfx908" else {"accum_offset": 16}
    lines = [f".amdhsa_{name} {value}" for name, value in (fields | directives).items()]
    text = "\n".join(
        ["k:", body, "s_endpgm", ".rodata", ".p2align 6", ".amdhsa_kernel k", *lines, ".end_amdhsa_kernel"]
    )
    if arguments is not None:
        listed = ", ".join(f"{{.value_kind: {kind}, .offset: {at}, .size: {size}}}" for kind, at, size in arguments)
        entry = f"- {{.name: k, .symbol: k.kd, .args: [{listed}]{', ' * bool(metadata)}{metadata}}}"
        text += f"\n.amdgpu_metadata\namdhsa.kernels:\n{entry}\n.end_amdgpu_metadata\n"
    return cdna_emu.assemble(text, target=target).kernel()
