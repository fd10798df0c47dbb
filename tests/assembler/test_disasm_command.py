import pytest
from assembly_samples import DIALECT, HIP_WITH_CALLS, HIP_WITH_GLOBALS, KERNEL
from llvm_build import compile_hip, facts, llvm_link, llvm_object, needs_toolchain, raw_section, section

from cdna_emu.isa.assembler.writer import write_program
from cdna_emu.isa.loader import assemble_program, load_program
from cdna_emu.tools.cli import main


def disasm(path, capsys):
    assert main(["disasm", str(path)]) == 0
    return capsys.readouterr().out


def test_text_comes_back_with_labels(tmp_path, capsys):
    (tmp_path / "k.s").write_text(KERNEL)
    text = disasm(tmp_path / "k.s", capsys)
    for part in (
        "s_cbranch_execz .Lagain",
        "table@rel32@hi+12",
        ".amdhsa_accum_offset 4",
        ".value_kind: global_buffer",
    ):
        assert part in text
    again, original = assemble_program(text), assemble_program(KERNEL)
    assert (again.sections, again.pointers, facts(again)) == (original.sections, original.pointers, facts(original))


@pytest.mark.parametrize("name", DIALECT)
def test_data_among_code_survives(name):
    program = assemble_program(DIALECT[name])
    assert assemble_program(write_program(program)).sections == program.sections


def test_a_descriptor_that_no_directives_give():
    text = "k: s_endpgm\n.rodata\nk.kd: .zero 16\n.quad k@rel64+16\n.fill 10, 4, -1"
    program = assemble_program(text)
    assert assemble_program(write_program(program)).sections == program.sections


@needs_toolchain
def test_llvm_builds_the_same_code_from_it(tmp_path, capsys):
    linked = llvm_link(llvm_object(compile_hip(HIP_WITH_CALLS, "gfx950", "-O2"), tmp_path, "gfx950"))
    code, description = raw_section(linked, ".text"), facts(load_program(linked))
    text = disasm(linked, capsys)
    assert section(assemble_program(text)) == code
    rebuilt = llvm_link(llvm_object(text, tmp_path, "gfx950"))
    assert (raw_section(rebuilt, ".text"), facts(load_program(rebuilt))) == (code, description)


@needs_toolchain
def test_globals_survive(tmp_path, capsys):
    unlinked = llvm_object(compile_hip(HIP_WITH_GLOBALS, "gfx942", "-O2"), tmp_path)
    again, original = assemble_program(disasm(unlinked, capsys)), load_program(unlinked)
    assert (again.sections, again.pointers) == (original.sections, original.pointers)
    assert "weights@" in disasm(llvm_link(unlinked), capsys)


def test_bad_input_exits_with_2(tmp_path, capsys):
    (tmp_path / "k.co").write_bytes(b"\x7fELF\2\1")
    assert main(["disasm", str(tmp_path / "k.co")]) == 2
    assert "truncated" in capsys.readouterr().err
