"""`cdna-emu run`: what it prints, and how it exits."""

import re
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from command_line import DOUBLE, LOAD_LINE, X, cdna_emu, folder, refusal, run  # noqa: F401

WITHOUT_WAIT = DOUBLE.replace("s_waitcnt vmcnt(0)", "s_nop 0")


def test_version():
    assert cdna_emu("--version") == (0, f"cdna-emu {version('cdna-emu')}\n", "")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "cdna-emu run first_mfma"),
        ("rn", "did you mean run?"),
        ("kernel.s", "`cdna-emu run kernel.s`"),
        ("run first_mfm", "did you mean first_mfma?"),
        ("run absent.s", "cannot read absent.s"),
        ("run x.npy", "a NumPy array, not a kernel"),
        ("run first_mfma --target gfx1100", "not a CDNA target"),
        ("run first_mfma --arg x.npy", "makes its own arguments"),
        ("run first_mfma --grid a", "up to three sizes"),
        ("run first_mfma --block 0", "at least 1"),
        ("run first_mfma --checks wiat", "did you mean wait?"),
        ("run first_mfma --rtol 0.1", "go with --expect"),
        ("run vector_add --set 100", "NAME=VALUE"),
    ],
)
def test_bad_usage(words, cause):
    assert cause in refusal(cdna_emu(*words.split()))


@pytest.mark.parametrize("width", [40, 80, 160])
def test_buffers_fit_the_terminal(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    done = cdna_emu("run", "first_mfma", "--save", "d=d.npy")
    rows = [row.split() for row in done.out.splitlines() if re.match(r" *\[", row)]
    assert max(len(row) for row in done.out.splitlines() if re.match(r" *\[", row)) <= width
    d = np.load("d.npy")
    for label, first, *_ in rows:
        assert float(first) == pytest.approx(d[int(label.strip("[]")), 0], rel=1e-4)
    assert (done.status, len(rows)) == (0, 6)


def test_quiet():
    assert run(DOUBLE, "--arg", "x.npy", "-q") == (0, "", "")


def test_an_edited_copy_of_a_library_program():
    text = cdna_emu("programs", "vector_add").out
    assert run(text, "--like", "vector_add", "--set", "n=100").status == 0
    done = run(text.replace("v_add_f32", "v_sub_f32"), "--like", "vector_add")
    assert done.status == 1
    assert "NumPy" in done.err


@pytest.mark.parametrize(
    ("text", "grid"), [("3,2", [3, 2, 1]), ("3x2x2", [3, 2, 2]), ("(4,)", [4, 1, 1]), ("0x10", [16, 1, 1])]
)
def test_grids(text, grid):
    report = run("s_nop 0", "--grid", text, "--block", 128, "--format", "json").report
    assert (report["grid"], report["instructions"]) == (grid, 2 * np.prod(grid))


def test_symbols_and_include_folders():
    Path("my macros").mkdir()
    Path("my macros/idle.inc").write_text(".rept TURNS\ns_nop ONE\n.endr")
    options = "-I", "my macros", "-D", "TURNS=0x3", "-DONE"
    assert run('.include "idle.inc"', *options, "--format", "json").report["instructions"] == 3
    assert cdna_emu("disasm", "k.s", *options).out.count("s_nop 1") == 3


def test_disasm_finds_the_library_macros():
    assert "v_mfma_f32_16x16x16_f16" in run(cdna_emu("programs", "first_mfma").out, command="disasm").out


def test_a_finding_shows_its_lines_and_its_repair():
    done = run(WITHOUT_WAIT, "--arg", "x.npy")
    assert (done.status, done.out) == (1, "")
    assert done.err.startswith("error[wait]: v2 ")
    assert f"--> k.s:{LOAD_LINE + 2}\n" in done.err
    assert re.search(rf"{LOAD_LINE} \| global_load_dword .*\n +\| -{{32}} ", done.err)
    assert re.search(rf"{LOAD_LINE + 2} \| v_add_f32 .*\n +\| \^{{20}} ", done.err)
    assert re.search(r"= help: .*s_waitcnt vmcnt\(0\)", done.err)


def test_checks_can_be_turned_off():
    assert run(WITHOUT_WAIT, "--arg", "x.npy", "--checks=-wait").status == 0


def test_a_warning_does_not_fail_the_run():
    done = run("v_mov_b32 v1, 1024\nds_write_b32 v1, v0", "--lds-bytes", 512)
    assert done.status == 0
    assert done.err.startswith("warning[lds-bounds]")


def test_a_fault_comes_after_the_finding_that_it_follows():
    done = run(WITHOUT_WAIT + "global_store_dword v2, v2, s[8:9]", "--arg", "x.npy")
    assert re.findall(r"(?m)^error\[(\w+)]", done.err) == ["wait", "memory"]
    assert done.err.endswith("failed: 2 errors\n")


def test_a_missing_argument_of_a_bare_file():
    done = run(DOUBLE)
    assert done.status == 1
    assert "pass every argument" in done.err


def test_a_finding_names_the_line_that_loc_gives():
    Path("my kernel.py").write_text("x = load(p)\n    y = x + x\n")
    text = '.file 1 "my kernel.py"\n' + WITHOUT_WAIT.replace("v_add_f32", ".loc 1 2 9\nv_add_f32")
    assert re.search(r"compiled from my kernel.py:2\n +y = x \+ x\n", run(text, "--arg", "x.npy").err)
    [finding] = run(text, "--arg", "x.npy", "--format", "json").report["findings"]
    assert finding["origin"] == {"file": "my kernel.py", "line": 2, "column": 9}


def test_a_finding_in_a_macro_shows_the_call():
    done = run(".macro poke at\nglobal_store_dword v0, v0, \\at\n.endm\ns_mov_b64 s[6:7], 0\npoke s[6:7]")
    assert re.search(r"5 \| poke s\[6:7]\n +\| -+ in this macro call", done.err)
    assert "expands to global_store_dword v0, v0, s[6:7]" in done.err


def test_users_text_stays_text():
    done = run(WITHOUT_WAIT.replace("v2, v2, v2", "v2, v2, v2 ; [red] :smile: \x1b]0;title\x07"), "--arg", "x.npy")
    assert "; [red] :smile: \\x1b]0;title\\x07" in done.err
    assert "\x1b" not in refusal(cdna_emu("run", "\x1b[2J.s"))


def test_json_report(folder):  # noqa: F811
    np.save("y.npy", 2 * X)
    done = run(DOUBLE, "--arg", "x=x.npy", "--expect", "x=y.npy", "--save", "x=z.npy", "--format", "json")
    comparison = {"buffer": "x", "reference": "y.npy", "passed": True, "elements": 64, "mismatches": 0}
    assert (done.status, done.err) == (0, "")
    assert done.report == {
        "passed": True,
        "kernel": "kernel",
        "target": "gfx942",
        "grid": [1, 1, 1],
        "block": [64, 1, 1],
        "instructions": len(DOUBLE.splitlines()),
        "findings": [],
        "notes": [],
        "changed": [{"buffer": "x", "dtype": "f32", "shape": [64]}],
        "comparisons": [comparison | {"max_error": 0, "first": []}],
        "saved": [{"buffer": "x", "file": str(folder.resolve() / "z.npy")}],
    }


def test_json_report_of_a_finding():
    done = run(WITHOUT_WAIT, "--arg", "x.npy", "--format", "json")
    [finding] = done.report["findings"]
    assert (done.status, done.report["passed"]) == (1, False)
    assert [finding[key] for key in ("kind", "severity", "file", "line")] == ["wait", "error", "k.s", LOAD_LINE + 2]
    assert [place["line"] for place in finding["related"]] == [LOAD_LINE]


@pytest.mark.parametrize("command", ["run", "profile"])
def test_json_report_of_bad_input(command):
    done = run("s_nop 0\n  v_ad_f32 v0, v0, v0", "--format", "json", command=command)
    error = done.report["error"]
    assert (done.status, done.report["passed"]) == (2, False)
    assert (error["file"], error["line"], error["column"]) == ("k.s", 2, 3)
    assert "v_add_f32" in error["message"]
