"""Every wait, barrier and s_nop of the library is needed: removing or weakening one is caught at the right line."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from library_cases import run

import cdna_emu
from cdna_emu.programs import INCLUDE_DIR, PROGRAMS

GUARD = re.compile(r"\s*(s_waitcnt|s_barrier|s_nop)\b")
SOURCES = {path.name: path for path in [*INCLUDE_DIR.iterdir(), *(program.path for program in PROGRAMS.values())]}


class Need(NamedTuple):
    """What a guard protects. Each text is part of a line of the guard's file that the finding must lead to."""

    kind: str
    lines: tuple[str, ...]
    options: dict
    lines_if_weakened: tuple[str, ...]


def wait(use, *, weakened=None, **options):
    return Need("wait", (use,), options, (weakened or use,))


def hazard(use, **options):
    return Need("hazard", (use,), options, (use,))


def race(one, other, **options):
    return Need("lds-race", (one, other), options, (one, other))


TRANSPOSE_RACE = race("ds_write_b32", "ds_read_b32")
SLOT_RACE = race("resource_load_to_lds s[", "ds_read_b32")
TILE_RACE = race("write_to_lds B_TILE", "mma_op_load_tile_from_smem")
STAGE_RACE = race("resource_load_to_lds s[s_sf", "ds_read_u8")
# The needs of each file's guards, in order.
NEEDS = {
    "lane_ids.s": [wait("s_mul_i32 s[s_first]")],
    "vector_add.s": [wait("v_cmp_lt_u32"), wait("v_add_f32")],
    "exec_divergence.s": [wait("v_cmp_lt_u32 s[s_in_range"), wait("v_cmp_lt_u32 vcc, 1")],
    "lds_transpose.s": [
        wait("v[v_column], s[s_columns]"),
        wait("ds_write_b32"),
        TRANSPOSE_RACE,
        TRANSPOSE_RACE,
        wait("global_store_dword"),
    ],
    "dpp_reduce.s": [
        wait("s_mul_i32"),
        wait("v[v_sum], v[v_value]"),
        *[hazard(f"] {step}") for step in ("row_shr:2", "row_shr:4", "row_shr:8", "row_bcast:15", "row_bcast:31")],
    ],
    "first_mfma.s": [
        wait("global_load_ushort v[v_b],"),
        wait("v_lshl_or_b32 v[v_b],", weakened="v_lshl_or_b32 v[v_b+1],"),
        wait("v_mfma_f32_16x16x16_f16 v["),
        hazard("v_mfma_f32_16x16x16_f16 v["),
        hazard("v[v_d], s[s_d", target="gfx950"),
    ],
    "buffer_resource.s": [
        wait("resource_init s_src_resource"),
        wait("v[v_element], cache_policy=", weakened="global_store_byte"),
    ],
    "buffer_load_to_lds.s": [wait("resource_init s_resource, s_src"), SLOT_RACE, SLOT_RACE, wait("resource_store")],
    "scatter_gather.s": [wait("describe_tensor source"), wait("scatter_gather_store destination")],
    "load_matrix.s": [wait("s_add_u32 s[s_row]")],
    "load_matrix.inc": [
        hazard("_mfma v_mfma_f32_16x16x16_f16"),
        wait("_mfma v_mfma_f32_16x16x4_f32", dtype="f32"),
        wait("v_lshl_or_b32 v[\\dst],", weakened="v_lshl_or_b32 v[\\dst+1],"),
    ],
    "mma_op_gemm.s": [
        wait("scatter_gather_init a_tensor"),
        wait("write_to_lds A_TILE", weakened="write_to_lds B_TILE"),
        TILE_RACE,
        TILE_RACE,
        wait("mma_op_mma k_tile"),
        wait("mma_op_mma K_TILES-1"),
        TILE_RACE,
    ],
    "mma_op.inc": [wait("v_lshl_or_b32", transpose_b=False)],
    "block_scaled_gemm.s": [wait("s_lshr_b32 s[s_k_tiles]"), STAGE_RACE, STAGE_RACE, wait("payload_mma")],
}
PROGRAM_OF = {"mma_op.inc": "mma_op_gemm"}


def guard_lines(file):
    return [number for number, line in enumerate(SOURCES[file].read_text().splitlines(), 1) if GUARD.match(line)]


def weakened(line):
    """The same guard, one step weaker; None if it has no weaker form."""
    code = line.partition(";")[0].rstrip()
    if "s_waitcnt" in code:
        return code.removesuffix(")") + " + 1)"
    states = re.fullmatch(r"\s*s_nop ([1-9]\d*)", code)
    return states and f"s_nop {int(states[1]) - 1}"


def mutants():
    for file, needs in NEEDS.items():
        lines = SOURCES[file].read_text().splitlines()
        for number, need in zip(guard_lines(file), needs, strict=False):
            yield pytest.param(file, number, "", need, id=f"{file}:{number}-removed")
            if weaker := weakened(lines[number - 1]):
                need = need._replace(lines=need.lines_if_weakened)
                yield pytest.param(file, number, weaker, need, id=f"{file}:{number}-weakened")


def lines_reached(place, file, lines):
    """The text of the lines of `file` that a place is at, or that called the macro that it is in."""
    chain = [(place.source.file, place.source.line), *place.source.callers]
    return "\n".join(lines[number - 1] for name, number in chain if Path(name).name == file)


def test_every_guard_of_the_library_is_mutated():
    counts = {file: len(guard_lines(file)) for file in SOURCES if guard_lines(file)}
    assert counts == {file: len(needs) for file, needs in NEEDS.items()}


@pytest.mark.parametrize(("file", "number", "replacement", "need"), list(mutants()))
def test_a_mutant_is_caught_where_the_guard_was_needed(file, number, replacement, need, tmp_path):
    case = PROGRAMS[PROGRAM_OF.get(file, Path(file).stem)].prepare(**need.options)
    shutil.copy(case.path, tmp_path)
    lines = SOURCES[file].read_text().splitlines()
    lines[number - 1] = replacement
    (tmp_path / file).write_text("\n".join(lines))
    kernel = cdna_emu.load(tmp_path / case.path.name, case.target, symbols=case.symbols).kernel()
    try:
        findings = run(case, kernel).findings
    except cdna_emu.KernelError as error:
        findings = error.findings

    def leads_to_the_lines(finding):
        places = [finding.place, *finding.related] if finding.kind == "lds-race" else [finding.place]
        reached = "\n".join(lines_reached(place, file, lines) for place in places)
        return finding.kind == need.kind and all(text in reached for text in need.lines)

    assert any(map(leads_to_the_lines, findings)), "\n\n".join(map(str, findings)) or "nothing was found"
