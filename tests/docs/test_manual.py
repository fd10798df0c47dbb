"""Runs the examples of each page of the manual, in order, in an empty folder.

| Block | Is |
|---|---|
| one whose first line is a comment with only a file name | saved under that name |
| `sh` | run, and must succeed |
| `console` | run a `$` line at a time, and must print what follows; `...` stands for any text |
| `python` | run, with the names of the page's earlier blocks |
"""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cdna_emu.tools.debugger.prompt import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LEFT_TO_CI = re.compile(r"pip install|tools\.benchmark|\.ci/run")


def shell(script, typed=""):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "100", "PYTHONUNBUFFERED": "1"}
    streams = {"input": typed, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["bash", "-e", "-c", script], env=environment, text=True, **streams)


def check_transcript(transcript):
    for command, wanted in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", transcript):
        printed = shell(command, "".join(re.findall(r"(?m)^\(cdna\) (.*\n)", wanted))).stdout
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(wanted, printed, flags), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    names, text = {}, page.read_text(encoding="utf-8")
    for program in re.findall(r"(?m)^([\w.-]+-22|mojo) ", text):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    for module in re.findall(r"(?m)^import (triton|torch)$", text):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs/images").mkdir(parents=True)
    for index, (language, body) in enumerate(re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", text)):
        if file := re.match(r"(?:;|#|//) ([\w-]+\.\w+)\n", body):
            Path(file[1]).write_text(body, encoding="utf-8")
        elif language == "sh" and not LEFT_TO_CI.search(body):
            done = shell(body)
            assert done.returncode == 0, body + done.stdout
        elif language == "console":
            check_transcript(body)
        elif language == "python":
            script = tmp_path / f"block_{index}.py"
            script.write_text(body, encoding="utf-8")
            names = runpy.run_path(str(script), names)
    for picture in (tmp_path / "docs/images").glob("*.svg"):
        assert picture.read_bytes() == (ROOT / "docs/images" / picture.name).read_bytes(), picture.name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_debugger_command_is_documented():
    text = (ROOT / "docs/debug.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in text] == []
