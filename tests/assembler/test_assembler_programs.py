import pytest
from assembly_samples import KERNEL
from llvm_build import section

from cdna_emu.isa.errors import Error
from cdna_emu.isa.loader import assemble_program, load_program
from cdna_emu.isa.program import Argument, Origin

S_NOP_1, S_NOP_2 = bytes.fromhex("010080bf"), bytes.fromhex("020080bf")


def test_kernel():
    (kernel,) = assemble_program(KERNEL).kernels
    assert (kernel.name, kernel.entry) == ("scale", 0)
    assert kernel.arguments == (Argument(0, 8, "global_buffer", "data"),)
    assert kernel.descriptor["user_sgpr_count"] == 2
    assert kernel.metadata[".max_flat_workgroup_size"] == 256


def test_bare_file():
    program = assemble_program("s_nop 1")
    assert (program.target.name, program.kernels[0].descriptor, section(program)) == ("gfx942", None, S_NOP_1)


@pytest.mark.parametrize(
    "triple",
    [
        "amdgcn-amd-amdhsa--gfx90a",
        "amdgcn-amd-amdhsa-unknown-gfx90a",
        "amdgpu9.0a-amd-amdhsa-unknown-gfx90a",
        "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
    ],
)
def test_target_spellings(triple):
    assert assemble_program(f'.amdgcn_target "{triple}"').target.name == "gfx90a"


def test_target_named_below_its_first_use():
    text = '.long .amdgcn.gfx_generation_minor\n.amdgcn_target "amdgcn-amd-amdhsa--gfx950"'
    assert section(assemble_program(text)) == bytes([5, 0, 0, 0])


def test_lines_know_their_macro_and_origin():
    text = '.file 1 "src" "add.py"\n.macro m n\n  s_nop \\n ; why\n.endm\n.loc 1 7 3\nm 1\n.loc 1 0\nend: s_endpgm'
    lines = assemble_program(text, name="k.s").lines
    assert lines[0] == ("k.s", 3, "s_nop 1", Origin("src/add.py", 7, 3), (("k.s", 6),))
    assert lines[4] == ("k.s", 8, "s_endpgm", None, ())


def test_an_instruction_written_as_words_has_its_line():
    lines = assemble_program("s_nop 0\n.long 0xbe8000ff\n.long 0x1234, 0xbf810000").lines
    assert {address: line[1:3] for address, line in lines.items() if address} == {
        4: (2, "s_mov_b32 s0, 0x1234"),
        12: (3, "s_endpgm"),
    }


def test_includes(tmp_path):
    (tmp_path / "my lib").mkdir()
    (tmp_path / "my lib/outer.inc").write_text('.include "inner.inc"\ns_nop N')
    (tmp_path / "my lib/inner.inc").write_text("s_nop 1")
    (tmp_path / "code.bin").write_bytes(b"??" + S_NOP_1 + b"??")
    (tmp_path / "k.s").write_text('.include "outer.inc"\n.incbin "code.bin", 2, 4')
    program = load_program(tmp_path / "k.s", symbols={"N": 2}, include_dirs=[tmp_path / "my lib"])
    assert section(program) == S_NOP_1 + S_NOP_2 + S_NOP_1
    assert program.files[program.lines[0].file] == ["s_nop 1"]


def test_common_symbols_get_zeroed_space():
    program = assemble_program("s_nop 1\n.comm a, 3\n.comm b, 8, 16\ns_nop 2")
    assert program.symbols["b"] - program.symbols["a"] == 16
    assert (section(program), section(program, ".bss")) == (S_NOP_1 + S_NOP_2, bytes(24))


def test_a_function_that_is_missing_is_recorded():
    text = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, f@rel32@lo+4\ns_add_u32 s0, s0, g@rel32@lo+4\n.weak g"
    assert assemble_program(text).undefined == {4: "f"}


def test_symbols_must_be_integers():
    with pytest.raises(Error, match="N must be an integer"):
        assemble_program("s_nop N", symbols={"N": 1.5})
