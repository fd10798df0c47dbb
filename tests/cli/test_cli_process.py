"""The command as a process: standard input, pipes, a terminal, Ctrl-C, and limits under a cap."""

import os
import pty
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import COMMAND, DOUBLE, X, folder  # noqa: F401

ENDLESS = "loop: s_add_u32 s6, s6, 1\ns_addc_u32 s7, s7, 0\ns_branch loop"


def process(source, *words, **options):
    return subprocess.run([*COMMAND, *words], input=source, capture_output=True, timeout=120, **options)


def test_standard_input_as_windows_saves_it():
    text = (DOUBLE.upper() + "; größer").replace("\n", "\r\n").encode("utf-8-sig")
    done = process(text, "run", "-", "--arg", "x=x.npy", "--save", "x=y.npy")
    assert done.returncode == 0, done.stderr
    assert np.array_equal(np.load("y.npy"), 2 * X)


def test_a_name_that_the_terminal_cannot_show():
    Path("加 倍.s").write_text("s_nop 0")
    done = process(b"", "profile", "加 倍.s", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0, done.stderr
    assert rb"\u52a0 \u500d.s" in done.stdout


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "run", "lane_ids"], stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test runner in the background ignores it


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
class TestUnderCaps:
    @pytest.mark.parametrize("command", ["run", "profile"])
    def test_a_long_run_shows_progress_and_stops_at_ctrl_c(self, command):
        Path("k.s").write_text(ENDLESS)
        terminal, its_end = pty.openpty()
        words = [*COMMAND, command, "k.s", "--max-instructions", str(10**15), "--arg", "x=x.npy", "--save", "x=y.npy"]
        with subprocess.Popen(words, stderr=its_end, env=os.environ | {"TERM": "xterm"}, preexec_fn=cap) as child:
            os.close(its_end)
            shown = b""
            while b"0 of 1 workgroups" not in shown:
                shown += os.read(terminal, 4096)
            child.send_signal(signal.SIGINT)
            while b"interrupted" not in shown:
                shown += os.read(terminal, 4096)
        os.close(terminal)
        assert child.returncode == 130
        assert not Path("y.npy").exists()

    def test_too_much_code(self):
        done = process(".fill 10000000, 4, 0xbf800000", "run", "-", text=True, preexec_fn=cap)
        assert done.returncode == 2
        assert "limit of 1,000,000 instructions" in done.stderr

    @pytest.mark.parametrize(
        ("words", "status", "cause"),
        [
            ("--grid 65536,65536", 2, "at most 4,294,967,295 workgroups"),
            ("--block 32,33", 2, "at most 1024 work-items"),
            ("--lds-bytes 0x10000000000", 2, "has 65,536"),
            ("--arg zeros:u8:4000000000", 2, "not enough memory"),
            ("--max-instructions 1000000 --grid 60000000 --threads 2", 1, "1,000,000 instructions"),
        ],
    )
    def test_limits(self, words, status, cause):
        done = process(ENDLESS, "run", "-", *words.split(), text=True, preexec_fn=cap)
        assert done.returncode == status, done.stderr
        assert cause in done.stderr
