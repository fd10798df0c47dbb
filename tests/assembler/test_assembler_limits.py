"""Input that asks for too much is refused, under a cap on memory and processor time."""

import json
import subprocess
import sys

import pytest

CASES = {
    "macro recursion": (".macro m\nm\n.endm\nm", "nest deeper"),
    "include recursion": ('.include "k.s"', "nest deeper"),
    "repeat": (".rept 1<<60\ns_nop 0\n.endr", "expand past"),
    "empty repeat": (".rept 1<<60\n.endr", "expand past"),
    "nested repeats": (".rept 9999\n.rept 9999\n.rept 999999\ns_nop 0\n.endr\n.endr\n.endr", "expand past"),
    "square of repeats": ("s_nop 0\n.rept 5000\n.rept 5000\ns_nop 0\n.endr\n.endr", "k.s:2:1: macros, repeats"),
    "doubling argument": (".macro m a\nm \\a\\a\\a\\a\n.endm\nm x", "longer than"),
    "fill": (".fill 1<<60, 8, 1", "limit is"),
    "space": (".rept 100\n.zero 100<<20\n.endr", "limit is"),
    "alignment": ("s_nop 0\n.p2align 31", "limit is"),
    "org": (".org 1<<40", "limit is"),
    "common": (".comm a, 1<<40", "limit is"),
    "long line": (".long " + "1+" * (1 << 20) + "1", "longer than"),
    "long number": (".long " + "9" * 10_000, "not a number"),
    "deep expression": (".long " + "-(" * 5000 + "x" + ")" * 5000, "too deeply"),
    "deep operand": ("v_mov_b32 v0, " + "[" * 5000 + "v1" + "]" * 5000, "k.s:1"),
    "chain of symbols": ("".join(f"a{n} = a{n + 1}\n" for n in range(3000)) + ".long a0", "too deeply"),
    "doubling symbols": ("".join(f"a{n} = a{n + 1}+a{n + 1}\n" for n in range(60)) + "a60=1\n.byte a0", "does not fit"),
    "deep metadata": (".amdgpu_metadata\n" + "[" * 100_000 + "\n.end_amdgpu_metadata", "nest"),
    "metadata aliases": (".amdgpu_metadata\na: &a [1]\nb: [*a, *a]\n.end_amdgpu_metadata", "aliases"),
}
LOAD_EACH = """
import json, resource, sys
from cdna_emu.isa.errors import Error
from cdna_emu.isa.loader import load_program

resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        load_program(path)
        print(json.dumps("accepted"))
    except Error as error:
        print(json.dumps(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_refused_under_caps(tmp_path):
    paths = [tmp_path / name / "k.s" for name in CASES]
    for path, (text, _) in zip(paths, CASES.values(), strict=True):
        path.parent.mkdir()
        path.write_text(text)
    done = subprocess.run([sys.executable, "-c", LOAD_EACH, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (name, (_, cause)), message in zip(CASES.items(), map(json.loads, done.stdout.splitlines()), strict=True):
        assert cause in message, name
        assert len(message) < 2000, name
