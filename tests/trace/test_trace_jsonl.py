"""The stored format. version-1.jsonl is never written again: every release must read it."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from tracing import command

import cdna_emu
from cdna_emu.trace import read_jsonl, write_jsonl

STORED = Path(__file__).with_name("version-1.jsonl")
SOURCE = """.macro put offset
    global_store_dword v1, v2, s[4:5] offset:\\offset
.endm
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_lshlrev_b32 v1, 2, v0
    v_cvt_f32_u32 v2, v0
    s_waitcnt lgkmcnt(0)
    put 8
    s_cbranch_execz 1
    put 4000
"""
OPTIONS = ["--arg", "x=ones:f32:66", "--lanes", "2-3", "--inputs", "--watch", "v1", "--format", "jsonl"]


def test_a_stored_trace_of_version_1_is_read():
    load, _, convert, _, store, branch, fault = read_jsonl(STORED)
    assert {value.name: value.bits.tolist() for value in load.initial}["v0"] == [[2, 3]]
    assert (convert.step, convert.line, convert.mnemonic, convert.lanes) == (3, 6, "v_cvt_f32_u32", 0b1100)
    assert (convert.writes[0].values.tolist(), convert.reads[0].values.tolist()) == ([[2.0, 3.0]], [[2, 3]])
    assert convert.watched[0].bits.tolist() == [[8, 12]]
    (access,) = store.accesses
    assert (access.kind, access.buffer, (access.addresses - access.base).tolist()) == ("write", "x", [16, 20])
    assert (access.before.view(np.float32).tolist(), access.after.view(np.float32).tolist()) == ([[1], [1]], [[2], [3]])
    assert store.site.source.callers == (("k.s", 8),)
    assert branch.taken is False
    assert "writes 4 bytes" in fault.fault


def test_what_is_written_today_has_the_fields_of_the_stored_trace(capsys, tmp_path, monkeypatch):
    def outline(value):
        if isinstance(value, dict):
            return {key: outline(each) for key, each in value.items()}
        return [outline(each) for each in value[:1]] if isinstance(value, list) else type(value)

    monkeypatch.chdir(tmp_path)
    Path("k.s").write_text(SOURCE)
    status, out, _ = command(capsys, "trace", "k.s", *OPTIONS)
    assert status == 1
    today, stored = (
        [outline(json.loads(line)) for line in text.splitlines()] for text in (out, STORED.read_text("utf-8"))
    )
    assert today == stored


def test_reading_and_writing_again_loses_nothing(capsys, tmp_path):
    _, out, _ = command(capsys, "trace", "first_mfma", "--inputs", "--format", "jsonl")
    (tmp_path / "t.jsonl").write_bytes(b"\xef\xbb\xbf" + out.replace("\n", "\r\n").encode())
    again = io.BytesIO()
    write_jsonl(read_jsonl(tmp_path / "t.jsonl"), again)
    assert again.getvalue().decode() == out
    (matrices,) = (event.matrices() for event in read_jsonl(tmp_path / "t.jsonl") if event.is_matrix)
    a, b, c, d = (matrices[name].astype(float) for name in "ABCD")
    np.testing.assert_allclose(d, a @ b + c, atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda line: line[:100], "no whole line"),
        (lambda line: line.replace('"version":1', '"version":2'), "has version 2"),
        (lambda _: "{}", "lacks 'version'"),
        (lambda _: "[1]", "no whole line"),
    ],
)
def test_a_bad_line_is_named(tmp_path, spoil, message):
    first, second, *_ = STORED.read_text("utf-8").splitlines()
    (tmp_path / "t.jsonl").write_text(f"{first}\n{spoil(second)}\n")
    with pytest.raises(cdna_emu.Error, match=f"t.jsonl:2: .*{message}"):
        list(read_jsonl(tmp_path / "t.jsonl"))
