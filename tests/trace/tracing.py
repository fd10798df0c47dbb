"""What the tests of traces, their page and the debugger share."""

import io
import sys

import ml_dtypes
import numpy as np
from snippets import PROLOGUE, counting_buffer

import cdna_emu
from cdna_emu.tools import cli

FIRST_LINE = PROLOGUE.count("\n") + 1
MFMA = """s_load_dwordx2 s[8:9], s[0:1], 0
    v_lshlrev_b32 v1, 7, v0
    s_waitcnt lgkmcnt(0)
    .irp n, 0, 1, 2, 3, 4
        global_load_dwordx4 v[4+4*\\n:7+4*\\n], v1, s[8:9] offset:16*\\n
    .endr
    s_waitcnt vmcnt(0)
    {}
    s_endpgm
"""
MFMA_LINE = 8
# A is in v4 and on, B in v12 and on, and the scales are in v20 and v21.
SHAPES = {
    "4x4x4": "v_mfma_f32_4x4x4_16b_f16 v[24:27], v[4:5], v[12:13], 1.0",
    "32x32x8": "v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[12:13], 1.0",
    "16x16x128": "v_mfma_scale_f32_16x16x128_f8f6f4 v[24:27], v[4:11], v[12:19], 1.0, v20, v21 op_sel_hi:[0,0,0]",
}


def launch_of(body, grid=1, block=64, buffer=None, target="gfx942", **options):
    kernel = cdna_emu.assemble(PROLOGUE + body, target=target).kernel()
    return cdna_emu.Launch(kernel, grid, block, [counting_buffer() if buffer is None else buffer], **options)


def matrix_case(shape):
    """The source, each lane's bytes, and the matrices by the layouts in AMD's guides."""
    random, data = np.random.default_rng(0), np.zeros((64, 128), np.uint8)
    if shape == "16x16x128":
        a, b = random.integers(-4, 5, (2, 16, 128)).astype(float)
        scales = random.integers(-2, 3, (2, 16, 4))
        for at, matrix in ((0, a), (32, b)):  # a lane holds two runs of 16 k, 64 apart
            runs = matrix.reshape(16, 2, 4, 16).transpose(2, 0, 1, 3).reshape(64, 32)
            data[:, at : at + 32] = runs.astype(ml_dtypes.float8_e4m3fn).view(np.uint8)
        data[:, 64], data[:, 68] = 127 + scales.transpose(0, 2, 1).reshape(2, 64)
        scale_a, scale_b = 2.0**scales
        d = (a * scale_a.repeat(32, 1)) @ (b * scale_b.repeat(32, 1)).T + 1
        matrices = {"A": a[None], "scale_A": scale_a[None], "B": b.T[None], "scale_B": scale_b.T[None], "D": d[None]}
    else:
        held = random.integers(-8, 9, (2, 64, 4)) / 4
        data[:, :8], data[:, 32:40] = held.astype(np.float16).view(np.uint8)
        a, b = held.reshape(2, 16, 4, 4) if shape == "4x4x4" else np.dstack([held[:, :32], held[:, 32:]])[:, None]
        matrices = {"A": a, "B": b.transpose(0, 2, 1), "D": a @ b.transpose(0, 2, 1) + 1}
    return MFMA.format(SHAPES[shape]), data, matrices | {"C": np.ones_like(matrices["D"])}


def matrix_arguments(shape, folder):
    """For the command line."""
    source, data, matrices = matrix_case(shape)
    (folder / "k.s").write_text(source)
    np.save(folder / "x.npy", data)
    return [folder / "k.s", "--target", "gfx950", "--arg", f"x={folder / 'x.npy'}"], matrices


def snippet_arguments(body, folder):
    (folder / "k.s").write_text(PROLOGUE + body)
    return [folder / "k.s", "--arg", "x=iota:u32:1024"]


def command(capsys, *arguments, typed=""):
    """Gives the status, the output and the errors."""
    standard_input, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(typed.encode()))
    try:
        return cli.main([str(each) for each in arguments]), *capsys.readouterr()
    finally:
        sys.stdin = standard_input


def printed_matrices(text):
    """Reads the tables of `--matrices` back, as [row, column] with the blocks side by side."""
    tables = {}
    for line in text.splitlines():
        label, bar, cells = line.partition("│")
        if line.split(":")[0] in ("A", "B", "C", "D", "scale_A", "scale_B"):
            rows = tables[line.split(":")[0]] = {}
        elif bar and label.strip().isdigit():
            rows.setdefault(int(label), []).extend(map(number, cells.split()))
    return {name: np.array(list(rows.values())) for name, rows in tables.items() if rows}


def number(text):
    return 2.0 ** int(text[2:]) if text.startswith("2^") else float(text)
