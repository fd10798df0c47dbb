"""LLVM assembles and links every program, to the same kernel as ours."""

import re
import shutil
import subprocess

import pytest
from library_cases import assert_correct, random_case

import cdna_emu
from cdna_emu.programs import INCLUDE_DIR, PROGRAMS

pytestmark = pytest.mark.skipif(
    not (shutil.which("llvm-mc-22") and shutil.which("ld.lld-22")), reason="needs llvm-mc-22 and ld.lld-22"
)


def llvm_mc(case, *flags):
    symbols = [f"--defsym={name}={value}" for name, value in case.symbols.items()]
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={case.target}", "-I", INCLUDE_DIR, *symbols, *flags]
    done = subprocess.run([*command, case.path], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def code_object(case, folder):
    llvm_mc(case, "-filetype=obj", "-o", folder / "kernel.o")
    subprocess.run(["ld.lld-22", "-shared", folder / "kernel.o", "-o", folder / "kernel.hsaco"], check=True)
    return cdna_emu.load(folder / "kernel.hsaco")


@pytest.mark.parametrize(
    ("name", "target"), [(name, target) for name, program in PROGRAMS.items() for target in program.targets]
)
def test_llvm_builds_the_same_kernel(name, target, tmp_path):
    case = random_case(name, 2, target=target)
    theirs = code_object(case, tmp_path)
    assert theirs.code == case.module.code
    assert theirs.kernel().info.descriptor == case.kernel.info.descriptor
    assert theirs.kernel().info.metadata == case.kernel.info.metadata
    assert [argument.name for argument in theirs.kernel().info.arguments] == list(case.arguments)


@pytest.mark.parametrize("name", PROGRAMS)
def test_llvms_code_object_matches_numpy(name, tmp_path):
    case = PROGRAMS[name].prepare()
    assert_correct(case, code_object(case, tmp_path).kernel())


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_descriptor_allocates_every_register_that_is_used(name):
    text = llvm_mc(random_case(name, 3))
    code = "\n".join(re.findall(r"^\t[a-z].*", text, re.MULTILINE))
    for file in "sv":
        used = max(map(int, re.findall(rf"\b{file}(?:\[\d+:)?(\d+)\b", code)))
        assert used < int(re.search(rf"\.amdhsa_next_free_{file}gpr (\d+)", text)[1])
