"""The examples in docs/trace.md and docs/debug.md are what the commands print."""

import re
from pathlib import Path

import pytest
from tracing import command

from cdna_emu.tools.debugger.prompt import COMMANDS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["trace.md", "debug.md"])
def test_the_session_is_real(capsys, name):
    line, expected = re.search(r"```console\n\$ cdna-emu (.*?)\n(.*?)```", (DOCS / name).read_text(), re.S).groups()
    status, out, _ = command(capsys, *line.split(), typed="\n".join(re.findall(r"\(cdna\) (.*)", expected)))
    assert (status, out[: len(expected)]) == (0, expected)


def test_the_python_example_prints_its_comment(capsys):
    code = re.search(r"```python\n(.*?)```", (DOCS / "trace.md").read_text(), re.S)[1]
    exec(code, {})
    assert capsys.readouterr().out == code.split("# ")[1].splitlines(keepends=True)[0]


def test_every_command_is_documented():
    text = (DOCS / "debug.md").read_text()
    assert [name for name in COMMANDS if f"`{name}" not in text] == []
