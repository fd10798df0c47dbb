"""Every vector opcode against its oracle, and a sample of them in other forms, with modifiers, under other modes."""

from random import Random

import pytest
from test_vector_lanes import LANE_OPCODES
from vector_case import plain_case, random_case, targets_of
from vector_model import check
from vector_oracle import ORACLES

from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.semantics.registry import find_definition
from cdna_emu.isa.targets import TARGETS

FAMILIES = ("VOP1", "VOP2", "VOPC", "VOP3", "VOP3P")


def forms_of(name):
    return sorted({form for target in targets_of(name) for form in opcodes(TARGETS[target])[name].forms})


def sample_of_forms():
    """Each opcode in one of its forms that take modifiers. The many comparisons share their code, so few are drawn."""
    random = Random(1)
    for name in ORACLES:
        if not name.startswith("v_cmp") or random.random() < 0.15:
            yield name, random.choice([form for form in forms_of(name) if form != "e32"] or ["e32"])


def test_every_opcode_is_defined_and_tested():
    compute = {
        opcode.name: opcode.family
        for target in TARGETS.values()
        for opcode in opcodes(target).values()
        if opcode.family in FAMILIES and not opcode.refusal and "mfma" not in opcode.name
    }
    assert [name for name, family in compute.items() if not find_definition(name, family)] == []
    assert compute.keys() == ORACLES.keys() | LANE_OPCODES


@pytest.mark.parametrize("name", ORACLES)
def test_opcode(name):
    check(plain_case(name))


@pytest.mark.parametrize(("name", "form"), list(sample_of_forms()))
def test_opcode_with_random_modifiers_and_mode(name, form):
    check(random_case(name, form, seed=0))
