"""Runs the command, in this process or in one of its own."""

import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from snippets import PROLOGUE

from cdna_emu.tools.cli import main

COMMAND = [sys.executable, "-c", "import sys; from cdna_emu.tools.cli import main; sys.exit(main())"]
DOUBLE = (
    PROLOGUE
    + """global_load_dword v2, v1, s[8:9]
s_waitcnt vmcnt(0)
v_add_f32 v2, v2, v2
global_store_dword v1, v2, s[8:9]
"""
)
LOAD_LINE = DOUBLE.splitlines().index("global_load_dword v2, v1, s[8:9]") + 1
X = np.arange(64, dtype=np.float32)


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)


def cdna_emu(*words):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main(list(map(str, words)))
        except SystemExit as exit:
            status = exit.code
    return Done(status, out.getvalue(), err.getvalue())


def run(text, *words, command="run"):
    Path("k.s").write_text(text)
    return cdna_emu(command, "k.s", *words)


def refusal(done):
    assert (done.status, done.out) == (2, "")
    return done.err


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with `x.npy` in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    np.save("x.npy", X)
    return tmp_path
