"""`cdna-emu profile`."""

import re
from pathlib import Path

import pytest
from command_line import DOUBLE, LOAD_LINE, cdna_emu, folder, refusal, run  # noqa: F401

COLUMN = "v_lshlrev_b32 v1, 7, v0\nds_write_b32 v1, v0\n"  # every lane in bank 0


def profile(text, *words):
    return run(text, *words, command="profile")


def test_counts_stand_beside_their_lines():
    out = profile(DOUBLE, "--arg", "x.npy", "--block", 40, "--grid", 3).out
    assert re.search(rf"\n +{LOAD_LINE} +3 +40  global_load_dword .* 480 B, 6 cache lines\n", out)


@pytest.mark.parametrize("width", [80, 160])
def test_it_fits_a_terminal(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("FORCE_COLOR", "1")
    done = cdna_emu("profile", "mma_op_gemm", "--set", "swizzle=off")
    assert max(map(len, re.sub(r"\x1b\[[\d;]*m", "", done.out).splitlines())) <= width
    assert "conflicts (2-way)" in done.out
    assert "match NumPy" in done.out


def test_unconfirmed_rules_are_marked():
    assert "k.s:2  62 conflicts (32-way)" in profile(COLUMN, "--summary").out
    assert "k.s:2  62 conflicts? (32-way)" in profile(COLUMN, "--summary", "--target", "gfx90a").out


def test_a_macro_counts_towards_its_call():
    text = ".macro idle\ns_nop 1\ns_nop 2\n.endm\nidle"
    assert re.findall(r"(?m)^ +(\d+) +(\d+) +(\w.*)", profile(text).out) == [("5", "2", "idle")]
    rows = re.findall(r"(?m)^ +(\d+) +(\d+) +(\w.*)", profile(text, "--by", "instruction").out)
    assert rows == [("2", "1", "s_nop 1"), ("3", "1", "s_nop 2")]


def test_by_origin():
    Path("k.py").write_text("first()\nsecond()\n")
    text = '.file 1 "k.py"\n.loc 1 2 0\ns_nop 0\n.loc 1 1 0\ns_nop 0\n.loc 1 2 5\ns_nop 0'
    rows = re.findall(r"(?m)^ +(\d+) +(\d+) +(\w.*)", profile(text, "--by", "origin").out)
    assert rows == [("1", "1", "first()"), ("2", "2", "second()")]
    assert "needs .loc lines" in refusal(profile("s_nop 0", "--by", "origin"))


def test_code_that_never_ran_is_folded():
    out = profile("s_cbranch_execnz end\n" + "s_nop 0\n" * 20 + "end: s_endpgm").out
    assert out.count("s_nop") == 1
    assert "19 more that never ran" in out


def test_a_fault_keeps_the_counts_so_far():
    done = profile(COLUMN + "s_trap 2")
    assert done.status == 1
    assert "62 conflicts" in done.out
    assert done.err.startswith("error[trap]")


def test_json():
    report = profile(COLUMN, "--format", "json").report["profile"]
    assert [(site["line"], site["bank_conflicts"]) for site in report["sites"]] == [(1, 0), (2, 62)]
    assert report["mix"] == {"vector ALU": 1, "LDS": 1}
    assert report["occupancy"]["limited_by"] == ["LDS"]
