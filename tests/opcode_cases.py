"""Runs a test once for each target that has an opcode, and records that the opcode has a test."""

import pytest

from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.targets import TARGETS

TESTED = set()

every_target = pytest.mark.parametrize("target", TARGETS)


def wherever_it_exists(*names):
    cases = [(name, target) for name in names for target in TARGETS if name in opcodes(TARGETS[target])]
    assert {name for name, _ in cases} == set(names)
    TESTED.update(names)
    return pytest.mark.parametrize(("name", "target"), cases)


def signed(code, bits):
    return (code + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
