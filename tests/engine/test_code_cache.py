"""Whatever state the cache is in, a kernel gives its result."""

import os
import stat
import subprocess
import sys

from cdna_emu.native import cache
from cdna_emu.programs import PROGRAMS

SCRIPT = """
import cdna_emu, numpy as np
out = np.zeros(64, np.uint32)
text = "s_load_dwordx2 s[8:9], s[0:1], 0\\nv_lshlrev_b32 v1, 2, v0\\ns_waitcnt 0\\nglobal_store_dword v1, v0, s[8:9]"
cdna_emu.assemble(text).kernel().launch(1, 64, [out])
assert out.tolist() == list(range(64))
"""


def start(folder):
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=os.environ | {"CDNA_EMU_CACHE": str(folder)})


def test_parallel_runs_fill_a_private_cache_that_survives_damage(tmp_path):
    assert [process.wait() for process in [start(tmp_path) for _ in range(3)]] == [0, 0, 0]
    files = sorted(tmp_path.glob("code-*/*.o"))
    assert len(files) > 3
    assert {stat.S_IMODE(file.parent.stat().st_mode) for file in files} == {0o700}
    good = [file.read_bytes() for file in files]
    for file, damaged in zip(files, [b"", good[1][:100], good[0], *(data[::-1] for data in good[3:])], strict=True):
        file.write_bytes(damaged)
    assert start(tmp_path).wait() == 0
    assert [file.read_bytes() for file in files] == good


def test_a_cache_that_cannot_be_written_costs_nothing_but_time(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache").wait() == 0


def test_code_in_a_folder_that_others_can_write_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CDNA_EMU_CACHE", str(tmp_path))
    cache.write("abc", b"code")
    assert cache.read("abc") == b"code"
    (tmp_path / "code-a").chmod(0o777)
    assert cache.read("abc") is None


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("CDNA_EMU_CACHE", str(tmp_path))
    for number in range(2 * cache.FILES_PER_SHELF):
        cache.write(f"a{number}", b"code")
    assert len(list(tmp_path.glob("*/*"))) <= cache.FILES_PER_SHELF


def test_a_library_program_is_kept_for_each_target_and_set_of_symbols(tmp_path, monkeypatch):
    monkeypatch.setenv("CDNA_EMU_CACHE", str(tmp_path))
    choices = [{}, {"target": "gfx950"}, {"padded": "on"}]
    fresh, kept = ([PROGRAMS["lds_transpose"].prepare(**each).module.program for each in choices] for _ in range(2))
    assert kept == fresh
    assert len(list(tmp_path.glob("*/*"))) == len(choices)
