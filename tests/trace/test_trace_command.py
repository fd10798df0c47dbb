"""`cdna-emu trace` as text."""

import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from snippets import PROLOGUE
from tracing import MFMA_LINE, SHAPES, command, matrix_arguments, printed_matrices, snippet_arguments

from cdna_emu.tools.trace.patterns import formula


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("v_add_u32 v1, 100, v1", "v1 u32 4*lane -> 100 + 4*lane"),
        ("v_and_b32 v2, 15, v0\nv_lshrrev_b32 v3, 4, v0\nv_mad_u32_u24 v2, v2, 32, v3", "32*(lane%16) + lane/16"),
        ("v_mov_b32 v2, 0xc0003e00\nv_pk_add_f16 v3, v2, v2", "v3 f16 unset -> (3 -4)"),
        ("v_cvt_pk_bf16_f32 v2, 0.5, -4.0", "v2 bf16 unset -> (0.5 -4)"),
        ("v_mov_b32 v2, 0x40b83038\nv_cvt_f32_fp8 v3, v2", "v2 fp8 unset -> (1 0.5 -1 2)"),
        ("v_cvt_f32_u32 v1, 3", "v1 f32 4*lane -> 3"),
        ("buffer_load_dword v2, v1, s[8:11], 0 offen", "descriptor base=x stride=0 num_records=4096"),
        ("buffer_load_dword v2, v1, s[8:11], 0 offen offset:4000", "out of range: lanes 24-63"),
        ("v_cmpx_gt_u32 vcc, 20, v0\nv_mov_b32 v2, 1", "exec mask all -> lanes 0-19 7 7 0-19 v_mov_b32"),
        ("s_mov_b64 exec, 0x29\nv_mul_lo_u32 v2, v0, v0", "lane [0 3 5] now [0 9 25]"),
        ("ds_write_b32 v1, v0 offset:64", "writes 4 bytes at lds + 64 + 4*lane +0 b32 unset -> lane"),
        ("global_store_dword v1, v1, s[8:9] offset:8", "at x + 8 + 4*lane +0 u32 2 + lane -> 4*lane"),
        ("s_cmp_eq_u32 s10, 4096\ns_cbranch_scc0 0", "scc u32 0 -> 1 7 7 all s_cbranch_scc0 0 not taken"),
    ],
)
def test_changes_are_shown_in_their_types_and_patterns(capsys, tmp_path, body, expected):
    status, out, _ = command(capsys, "trace", *snippet_arguments(body, tmp_path), "--target", "gfx950")
    assert status == 0
    assert expected in squeezed(out)


def test_a_formula_gives_every_lane_its_value():
    random, found = np.random.default_rng(0), 0
    for _ in range(500):
        lanes = np.flatnonzero(random.random(64) < random.choice([0.2, 0.9, 1])).tolist()
        weights = random.integers(-3, 4, 6) * random.choice([1, 64])
        values = [1000 + int(weights @ (lane >> np.arange(6) & 1)) for lane in lanes]
        values[-1] += int(random.random() < 0.3)
        if text := formula(lanes, values):
            found += 1
            assert [eval(text.replace("/", "//"), {"lane": lane}) for lane in lanes] == values
    assert found > 150


@pytest.mark.parametrize("lanes", [range(64), [1, 2, 5, 30, 31, 63]])
def test_every_lane_can_be_shown(capsys, tmp_path, lanes):
    arguments = [*snippet_arguments("v_mul_lo_u32 v2, v0, v0", tmp_path), "--lanes", ",".join(map(str, lanes))]
    _, out, _ = command(capsys, "trace", *arguments, "--registers", "v2", "--full")
    assert [int(n) for line in re.findall(r"now (.*)", out) for n in line.split()] == [lane**2 for lane in lanes]


@pytest.mark.parametrize("columns", [80, 160])
@pytest.mark.parametrize("shape", SHAPES)
def test_matrices_fit_the_terminal(capsys, tmp_path, monkeypatch, shape, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    arguments, expected = matrix_arguments(shape, tmp_path)
    _, out, _ = command(capsys, "trace", *arguments, "--lines", MFMA_LINE, "--matrices", "--inputs")
    assert max(map(len, out.splitlines())) <= columns
    assert "a constant, all 1" in out
    shown = printed_matrices(out)
    assert shown.keys() == expected.keys() - {"C"}
    for name, matrix in shown.items():
        np.testing.assert_allclose(matrix, np.hstack(expected[name]), atol=1e-3 * abs(matrix).max(), err_msg=name)


def test_colour_changes_no_text(capsys, monkeypatch):
    _, plain, _ = command(capsys, "trace", "first_mfma", "--matrices")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    _, coloured, _ = command(capsys, "trace", "first_mfma", "--matrices")
    assert coloured != plain == re.sub(r"\x1b\[[\d;]*m", "", coloured)
    assert "ok: all 256 elements match NumPy" in plain


def test_a_binary_shows_its_disassembly(capsys, tmp_path):
    compiler = shutil.which("clang-22")
    if not compiler or not shutil.which("ld.lld-22"):
        pytest.skip("LLVM is not on PATH")
    (tmp_path / "k.cl").write_text("kernel void k(global int *x) { x[__builtin_amdgcn_workitem_id_x()] *= 3; }")
    flags = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-O2"]
    subprocess.run([compiler, *flags, tmp_path / "k.cl", "-o", tmp_path / "k.co"], check=True)
    arguments = [tmp_path / "k.co", "--block", 64, "--arg", "x=iota:i32:64"]
    _, out, _ = command(capsys, "trace", *arguments)
    address = re.search(r"(0x\w+) +all +global_store_dword v\d", out)[1]
    assert "lane -> 3*lane" in out
    status, out, _ = command(capsys, "debug", *arguments, typed=f"break {address}\ncontinue\nlist")
    assert (status, out.count(f"=> {address}")) == (0, 2)
    assert "has no lines; give an address" in command(capsys, "trace", *arguments, "--lines", 3)[2]
    command(capsys, "trace", *arguments, "--html", tmp_path / "k.html")
    assert "k.co, disassembled" in (tmp_path / "k.html").read_text("utf-8")


@pytest.mark.parametrize("form", ["text", "jsonl"])
def test_a_closed_pipe_ends_an_endless_trace_quietly(tmp_path, form):
    (tmp_path / "k.s").write_text("again: s_add_u32 s2, s2, 1\ns_branch again")
    start = [sys.executable, "-c", "import sys; from cdna_emu.tools.cli import main; sys.exit(main())"]
    arguments = [*start, "trace", tmp_path / "k.s", "--format", form]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--wave 1", "there is only wave 0"),
        ("--workgroup 0,3", "no workgroup 0,3 in a grid of 1,1,1"),
        ("--lanes 64", "they run from 0 to 63"),
        ("--lanes 5-2", "names no lane"),
        ("--registers v99", "never uses v99"),
        ("--watch exce", "did you mean exec?"),
        ("--lines 99", "no instruction at 99"),
        ("--lines agian", "did you mean again?"),
        ("--count -1", "at least 0"),
        ("--matrices --lanes 1", "does not go with --lanes"),
        ("--html k.html --format jsonl", "choose one"),
        ("--html missing/k.html", "there is no folder"),
        ("--html k.s", "would overwrite the kernel"),
    ],
)
def test_bad_options(capsys, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, out, errors = command(capsys, "trace", *snippet_arguments("again: s_nop 0", tmp_path), *options.split())
    assert (status, out) == (2, "")
    assert message in errors
    assert (tmp_path / "k.s").read_text().startswith(PROLOGUE)
