"""LLVM's assembler, linker and compiler, as the oracle."""

import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

TOOLS = ("clang-22", "llvm-mc-22", "ld.lld-22", "llvm-objdump-22")
needs_toolchain = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}")


def run(*command, text=None):
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, timeout=30)
    assert done.returncode == 0, done.stderr
    return done.stdout


def llvm_object(text, folder, target="gfx942"):
    path = folder / "kernel.o"
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", "-o", path, text=text)
    return path


def llvm_link(path):
    run("ld.lld-22", "-shared", path, "-o", path.with_suffix(".hsaco"))
    return path.with_suffix(".hsaco")


def compile_hip(source, target, *flags):
    options = ("-x", "hip", "-nogpulib", "-nogpuinc", "--cuda-device-only", f"--offload-arch={target}")
    return run("clang-22", *options, *flags, "-S", "-o", "-", "-", text=source)


def raw_section(path, name):
    """Read without the loader under test."""
    with path.open("rb") as stream:
        section = ELFFile(stream).get_section_by_name(name)
        return section.data() if section else b""


def section(program, name=".text"):
    return next((each.data for each in program.sections if each.name == name), b"")


def facts(program):
    return {kernel.name: (kernel.descriptor, kernel.arguments, kernel.metadata) for kernel in program.kernels}
