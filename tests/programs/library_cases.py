"""Running library programs, and drawing their options at random."""

import random

from cdna_emu import Error
from cdna_emu.programs import PROGRAMS

# The largest value that is drawn for an option without choices.
_LARGEST = {"n": 300, "m": 300, "k": 300, "rows": 150, "columns": 150, "threads": 1024, "skip": 40}
_SMALL = 9


def run(case, kernel=None, **how):
    return (kernel or case.kernel).launch(case.grid, case.block, case.args, case.lds_bytes, **how)


def assert_correct(case, kernel=None, **how):
    described = f"{case.name} {case.target} {case.dtype} {case.options}"
    findings = run(case, kernel, **how).findings
    assert not findings, f"{described}\n{findings[0]}"
    assert case.compare().passed, f"{described}: {case.compare()}"


def _draw(chance, name, option):
    if isinstance(option.default, bool):
        return chance.random() < 0.5
    if option.choices:
        return chance.choice(option.choices)
    if option.multiple_of > 1:
        return option.multiple_of * chance.randint(1, _SMALL)
    if name == "block_x":
        return chance.choice([8, 16, 32, 50, 64])
    return chance.randint(option.minimum, min(option.maximum, _LARGEST.get(name, _SMALL)))


def random_case(name, seed, **fixed):
    """Draws until the program accepts the combination."""
    program, chance = PROGRAMS[name], random.Random(f"{name} {seed}")
    for _ in range(5000):
        drawn = {key: _draw(chance, key, option) for key, option in program.options.items()}
        drawn |= {"target": chance.choice(program.targets), "dtype": chance.choice(program.dtypes)}
        try:
            return program.prepare(seed=seed, **drawn | fixed)
        except Error:
            continue
    raise AssertionError(f"{name} accepts nothing with {fixed}")
