"""Every opcode either runs and has an oracle case, or is refused by line. docs/coverage.md says which."""

import re
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path

import pytest
from matrix_inputs import ALL_OPS
from opcode_cases import TESTED
from snippets import marked, run, sites
from test_vector_lanes import LANE_OPCODES
from vector_oracle import ORACLES

import cdna_emu
from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.encoding.table import expand
from cdna_emu.isa.semantics.registry import DEFINITIONS, find_definition
from cdna_emu.isa.targets import TARGETS
from cdna_emu.tools.coverage import abbreviate, coverage_page

TESTS = Path(__file__).parent
OPCODES = [(target, opcode) for target in TARGETS for opcode in opcodes(TARGETS[target]).values()]
# Patterns of mnemonics, each with operands and a word that the refusal must have.
REFUSED = {
    "image_.*": ("v0, v0, s[0:7] dmask:1", "graphics"),
    "exp": ("mrt0 v0, v0, v0, v0", "graphics"),
    "v_interp_.*": ("v0, v1, attr0.x", "pixel shader"),
    "v_screen_partition_4se_b32": ("v0, v1", "graphics"),
    "s_endpgm_ordered_ps_done": ("", "graphics"),
    "ds_gws_(init|barrier|sema_br)": ("v0 gds", "GDS"),
    "ds_gws_sema_(p|v|release_all)": ("gds", "GDS"),
    "ds_ordered_count": ("v2, v0 gds", "GDS"),
    "s_rfe_b64": ("s[8:9]", "trap handler"),
    "s_rfe_restore_b64": ("s[8:9], s10", "trap handler"),
    "s_endpgm_saved": ("", "trap handler"),
    "s_(cbranch_cdbg.*|..cperflevel|sendmsghalt|sethalt|setkill)": ("1", "debugger"),
    "s_ttracedata": ("", "debugger"),
}


def refusal_of(name):
    return next((found for pattern, found in REFUSED.items() if re.fullmatch(pattern, name)), None)


def assert_refused(line, target, *words):
    """By the assembler, or when the kernel reaches it."""
    body = f"s_nop 0\n{line} ;!\ns_nop 0\ns_nop 0"
    try:
        _, findings = run(body, target=target)
        where, message = sites(findings), findings[0].message
    except cdna_emu.AssemblyError as error:
        where, message = [("instruction", error.line)], str(error).splitlines()[0]
    assert where == [("instruction", *marked(body))]
    assert [word for word in words if word not in message] == []


def test_exactly_the_compute_opcodes_are_defined():
    defined = {opcode.name for _, opcode in OPCODES if find_definition(opcode.name, opcode.family)}
    assert defined == {opcode.name for _, opcode in OPCODES if not refusal_of(opcode.name)}
    assert defined == DEFINITIONS.keys()


def test_every_defined_opcode_has_an_oracle_case():
    for suite in ("scalar", "memory", "vector", "matrix"):
        for module in (TESTS / suite).glob("test_*.py"):
            import_module(module.stem)
    tested = TESTED | ORACLES.keys() | LANE_OPCODES | {op.name for op in ALL_OPS}
    assert {opcode.name for _, opcode in OPCODES if find_definition(opcode.name, opcode.family)} - tested == set()


@pytest.mark.parametrize(("target", "name"), [(target, op.name) for target, op in OPCODES if refusal_of(op.name)])
def test_what_is_not_compute_is_refused_by_line(target, name):
    operands, reason = refusal_of(name)
    assert_refused(f"{name} {operands}", target, name, reason)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (".long 0xf0000100, 0", ("image_load", "graphics")),
        (".long 0xc400000f, 0", ("exp", "graphics")),
        (".long 0xd4000001", ("v_interp_p1_f32", "pixel shader")),
        ("ds_add_u32 v1, v0 gds", ("ds_add_u32", "GDS")),
        ("ds_swizzle_b32 v2, v0 gds", ("ds_swizzle_b32", "GDS")),
        ("buffer_load_dword v[2:3], off, s[8:11], 0 tfe", ("tfe", "textures")),
        ("v_mov_b32 v2, lds_direct", ("graphics",)),
        ("s_mov_b32 s4, src_pops_exiting_wave_id", ("graphics",)),
        ("s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)", ("message 3",)),
    ],
)
def test_machine_code_and_modifiers_are_refused_too(line, words):
    assert_refused(line, "gfx908", *words)


def test_the_coverage_page_is_current():
    page = (TESTS.parent / "docs/coverage.md").read_text(encoding="utf-8")
    assert page == coverage_page(), "run: python -m cdna_emu.tools.coverage > docs/coverage.md"


@pytest.mark.parametrize("pattern", ["*_f16", "ds_*src2*", "image_*", "v_*mfma*", "s_*"])
def test_abbreviations_stand_for_exactly_their_mnemonics(pattern):
    everything = {opcode.name for _, opcode in OPCODES}
    names = {name for name in everything if fnmatchcase(name, pattern)}
    patterns = ["".join(pieces) for short in abbreviate(names, everything - names) for pieces in expand(short)]
    assert {name for name in everything for each in patterns if fnmatchcase(name, each)} == names
