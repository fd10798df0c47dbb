"""`cdna-emu programs`, and the checking of options."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from library_cases import assert_correct

import cdna_emu
from cdna_emu.programs import INCLUDE_DIR, PROGRAMS, LibraryProgram
from cdna_emu.tools.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "programs.md"


@pytest.fixture
def programs(capsys):
    def command(*arguments, status=0):
        assert main(["programs", *arguments]) == status
        return "".join(capsys.readouterr())

    return command


def test_the_list_gives_each_program_its_primitive(programs):
    listing = programs()
    for program in PROGRAMS.values():
        assert re.search(rf"{program.name} +{program.primitive} *{re.escape(program.summary)}\n", listing)
    assert len({program.primitive for program in PROGRAMS.values()} - {""}) == 5


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_printed_program_runs_elsewhere_with_no_target_and_no_symbols(name, programs, tmp_path):
    (tmp_path / "copy.s").write_text(programs(name))
    assert_correct(PROGRAMS[name].prepare(), cdna_emu.load(tmp_path / "copy.s").kernel())


def test_include_files_can_be_printed_and_found(programs):
    assert ".macro mma_op_mma" in programs("mma_op.inc")
    assert (Path(programs("--include-dir").strip()) / "kernel.inc").is_file()


def test_options_are_listed_with_their_defaults(programs):
    assert re.search(r"swizzle +on +apply", programs("mma_op_gemm", "--options"))


def test_check_runs_them_all(programs):
    assert programs("--check").endswith(f"{len(PROGRAMS)} of {len(PROGRAMS)} passed\n")
    assert programs("first_mfma", "--check", "--all", "--seed", "7").endswith("2 of 2 passed\n")
    assert "first_mfma" not in programs("--check", "--target", "gfx908")


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [("v_add_f32", "v_sub_f32", "1,000 of 1,064 elements differ"), ("s_waitcnt vmcnt(0)", "", "error[wait]")],
)
def test_check_fails_a_broken_program(old, new, report, programs, tmp_path, monkeypatch):
    broken = Path(shutil.copy(PROGRAMS["vector_add"].path, tmp_path))
    broken.write_text(broken.read_text().replace(old, new))
    monkeypatch.setattr(LibraryProgram, "path", broken)
    output = programs("vector_add", "--check", status=1)
    assert output.startswith("FAILED")
    assert report in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mma_gemm"], "did you mean mma_op_gemm?"),
        (["mmaop.inc"], "did you mean mma_op.inc?"),
        (["--target", "gfx950"], "go with --check"),
        (["--check", "--target", "gfx1100"], "not a CDNA target"),
        (["first_mfma", "--check", "--target", "gfx908"], "its targets are gfx942, gfx950"),
    ],
)
def test_bad_input_to_the_command(arguments, message, programs):
    assert message in programs(*arguments, status=2)


@pytest.mark.parametrize(
    ("name", "asked", "message"),
    [
        ("mma_op_gemm", {"m": 0}, "m must be a whole number from 1 to 16384, not 0"),
        ("mma_op_gemm", {"m": 2.5}, "not 2.5"),
        ("mma_op_gemm", {"m": "many"}, "not many"),
        ("mma_op_gemm", {"swizle": 0}, "did you mean swizzle?"),
        ("mma_op_gemm", {"swizzle": "maybe"}, "on or off"),
        ("mma_op_gemm", {"dtype": "f32"}, "it takes f16, bf16"),
        ("mma_op_gemm", {"seed": -1}, "seed must be"),
        ("mma_op_gemm", {"block_m": 96}, "one of 64, 128"),
        ("mma_op_gemm", {"block_m": 128, "block_n": 128, "block_k": 128}, "256 VGPRs"),
        ("mma_op_gemm", {"k_group_size": 1}, "gfx950 has"),
        ("mma_op_gemm", {"m": 16384, "n": 16384}, "the limit is"),
        ("first_mfma", {"m": 4}, "it takes none"),
        ("load_matrix", {"m": 20}, "m must be a multiple of 16"),
        ("load_matrix", {"dtype": "f32", "blocks": 16}, "need f16 or bf16"),
        ("buffer_resource", {"width": 8}, "width 8 of f32 is 32"),
        ("buffer_resource", {"dtype": "f16", "width": 2, "skip": 3}, "skip must be a multiple of 2"),
        ("buffer_load_to_lds", {"width": 4}, "16 on gfx950"),
        ("scatter_gather", {"layout_rows": 9}, "needs 72 workers"),
        ("scatter_gather", {"scope": "warp", "block_x": 100}, "whole waves"),
        ("scatter_gather", {"block_y": 17}, "1024 threads at most"),
        ("scatter_gather", {"dtype": "f16", "columns": 7}, "columns must be a multiple of 2"),
        ("scatter_gather", {"dtype": "i32", "out_dtype": "f16"}, "out_dtype needs"),
        ("block_scaled_gemm", {"k": 100}, "a multiple of 128"),
        ("block_scaled_gemm", {"k_group_size": 2}, "room for 4 tiles"),
        ("block_scaled_gemm", {"target": "gfx942"}, "its targets are gfx950"),
    ],
)
def test_bad_options_are_explained(name, asked, message):
    with pytest.raises(cdna_emu.Error, match=re.escape(message)):
        PROGRAMS[name].prepare(**asked)


def test_options_may_be_text_or_numpy_numbers():
    case = PROGRAMS["mma_op_gemm"].prepare("GFX950", dtype="bfloat16", m="17", n=np.int64(5), k=None, swizzle="off")
    assert (case.target, case.dtype) == ("gfx950", "bf16")
    assert [case.options[name] for name in ("m", "n", "k", "swizzle")] == [17, 5, 256, False]


def test_the_page_names_every_program_and_public_macro():
    macros = [name for path in INCLUDE_DIR.iterdir() for name in re.findall(r"\.macro ([a-z]\w*)", path.read_text())]
    assert [name for name in (*PROGRAMS, *macros) if f"`{name}" not in PAGE.read_text()] == []


def test_the_pages_example_kernel():
    text = re.search(r"```asm\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 16, 16)).astype(np.float16)
    d = np.zeros((16, 16), np.float32)
    assert not cdna_emu.assemble(text).kernel().launch(1, 64, [a, b, d]).findings
    assert np.array_equal(d, a @ b)
