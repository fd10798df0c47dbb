import random

import pytest
from assembly_samples import DIALECT, HIP_WITH_CALLS, HIP_WITH_GLOBALS, KERNEL
from llvm_build import compile_hip, facts, llvm_link, llvm_object, needs_toolchain, raw_section, section

from cdna_emu.isa import descriptor
from cdna_emu.isa.loader import assemble_program, load_program
from cdna_emu.isa.targets import TARGETS

pytestmark = needs_toolchain


@pytest.mark.parametrize("name", DIALECT)
def test_dialect(name, tmp_path):
    assert (
        section(assemble_program(DIALECT[name])).hex()
        == raw_section(llvm_object(DIALECT[name], tmp_path), ".text").hex()
    )


def test_random_expressions(tmp_path):
    rng = random.Random(1)

    def expression(depth):
        if not depth:
            return rng.choice(["0", "1", "7", "0xff", "early", "late", "0x7fffffffffffffff"])
        left, right = expression(depth - 1), expression(rng.randrange(depth))
        operator = rng.choice(["+", "-", "*", "&", "|", "^", "==", "!=", "<", ">=", "&&", "||"])
        return rng.choice([f"{left} {operator} {right}", f"{rng.choice('-~!')}({left})", f"({left} / 3 >> 2)"])

    text = "early = -5\n" + "".join(f".quad {expression(4)}\n" for _ in range(500)) + "late = 12\n"
    assert section(assemble_program(text)) == raw_section(llvm_object(text, tmp_path), ".text")


@pytest.mark.parametrize(
    ("target", "level"), [("gfx908", "-O2"), ("gfx90a", "-O0"), ("gfx942", "-O2"), ("gfx950", "-O1")]
)
def test_compiler_output(target, level, tmp_path):
    text = compile_hip(HIP_WITH_CALLS, target, level, "-g")
    unlinked = llvm_object(text, tmp_path, target)
    linked = llvm_link(unlinked)
    program = assemble_program(text)
    assert section(program) == raw_section(linked, ".text")
    assert {kernel.name for kernel in program.kernels} == {"first", "_Z6secondILi3EEvPff"}
    assert {line.origin.file.rpartition("/")[2] for line in program.lines.values() if line.origin} <= {"<stdin>", "-"}
    for path in (unlinked, linked):
        loaded = load_program(path)
        assert (loaded.target, facts(loaded), section(loaded)) == (program.target, facts(program), section(program))


def read(program, address, size):
    home = next(each for each in program.sections if 0 <= address - each.address < len(each.data))
    return int.from_bytes(home.data[address - home.address :][:size], "little", signed=True)


def test_device_globals_are_reached_in_every_form(tmp_path):
    text = compile_hip(HIP_WITH_GLOBALS, "gfx942", "-O2")
    source = assemble_program(text)
    unlinked = llvm_object(text, tmp_path)
    uses = {
        address: line.text for address, line in source.lines.items() if "@lo" in line.text and ".str" not in line.text
    }
    assert len(uses) == 3
    for program in (source, load_program(unlinked), load_program(llvm_link(unlinked))):
        assert program.symbols["chosen"] in program.pointers
        assert read(program, program.symbols["chosen"], 8) == program.symbols["weights"] + 8
        for offset, line in uses.items():
            address = program.kernels[0].entry + offset
            destination = address + read(program, address + 4, 4)
            if "gotpcrel" in line:
                assert destination in program.pointers
                destination = read(program, destination, 8)
            assert destination == program.symbols[line.split()[-1].partition("@")[0]]


@pytest.mark.parametrize("target", TARGETS)
def test_random_descriptors(target, tmp_path):
    rng = random.Random(target)
    fields = descriptor.fields_of(TARGETS[target])
    skipped = ("user_sgpr_count", "reserve_xnack_mask", "user_sgpr_kernarg_preload_offset", "kernarg_size")
    text = ""
    for number in range(40):
        given = {name: rng.randrange(2) for name in fields if name not in skipped and rng.random() < 0.5}
        given |= {"next_free_vgpr": rng.randint(4, 256), "next_free_sgpr": rng.randint(0, 102)}
        if "accum_offset" in fields:
            given["accum_offset"] = 4 * rng.randint(1, given["next_free_vgpr"] // 4)
        lines = "".join(f".amdhsa_{name} {value}\n" for name, value in given.items())
        text += f".text\nk{number}: s_endpgm\n.rodata\n.amdhsa_kernel k{number}\n{lines}.end_amdhsa_kernel\n"
    ours, theirs = (
        section(assemble_program(text, target), ".rodata"),
        raw_section(llvm_object(text, tmp_path, target), ".rodata"),
    )
    assert len(ours) == len(theirs) == 40 * 64
    for start in range(0, len(ours), 64):  # bytes 16 to 23 wait for the linker
        assert ours[start : start + 16] == theirs[start : start + 16]
        assert ours[start + 24 : start + 64] == theirs[start + 24 : start + 64]


def test_metadata_written_by_hand(tmp_path):
    assert facts(assemble_program(KERNEL)) == facts(load_program(llvm_link(llvm_object(KERNEL, tmp_path))))
