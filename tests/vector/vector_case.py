"""One vector instruction with its form, modifiers and MODE: its text, and a way to draw one at random."""

from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

import vector_oracle_convert  # noqa: F401
from vector_numbers import DEFAULT_MODE, Mode, parse_type
from vector_oracle import ORACLES

from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.targets import TARGETS

# The lowest bit and the width of each.
PARTS = {f"BYTE_{n}": (8 * n, 8) for n in range(4)} | {"WORD_0": (0, 16), "WORD_1": (16, 16), "DWORD": (0, 32)}
OUTPUT_FACTORS = {"mul:2": 2.0, "mul:4": 4.0, "div:2": 0.5}
RESULT_MASK, SOURCE_MASK, SCALAR_SOURCE = "s[20:21]", "s[22:23]", "s[24:25]"
_FIRST_REGISTERS = {"dst": 8, "src0": 40, "src1": 72, "src2": 104}


def _row(position_of):
    return lambda lane: lane // 16 * 16 + position if 0 <= (position := position_of(lane % 16)) < 16 else None


# The lane that each lane reads, or None.
DPP_CONTROLS = {
    "quad_perm:[1,0,3,2]": lambda lane: lane ^ 1,
    "quad_perm:[3,3,0,2]": lambda lane: lane // 4 * 4 + (3, 3, 0, 2)[lane % 4],
    **{f"row_shl:{n}": _row(lambda position, n=n: position + n) for n in (1, 15)},
    **{f"row_shr:{n}": _row(lambda position, n=n: position - n) for n in (1, 8)},
    **{f"row_ror:{n}": _row(lambda position, n=n: (position - n) % 16) for n in (3, 8)},
    "wave_shl:1": [*range(1, 64), None].__getitem__,
    "wave_rol:1": [*range(1, 64), 0].__getitem__,
    "wave_shr:1": [None, *range(63)].__getitem__,
    "wave_ror:1": [63, *range(63)].__getitem__,
    "row_mirror": _row(lambda position: 15 - position),
    "row_half_mirror": _row(lambda position: 7 - position if position < 8 else 23 - position),
    "row_bcast:15": [*range(16), *[15] * 16, *[31] * 16, *[47] * 16].__getitem__,
    "row_bcast:31": [*range(32), *[31] * 32].__getitem__,
    "row_newbcast:5": _row(lambda position: 5),
}


def targets_of(name):
    return [target.name for target in TARGETS.values() if name in opcodes(target)]


def _listed(keyword, bits, places):
    return f"{keyword}:[{','.join(str(bits >> place & 1) for place in places)}]"


@dataclass(frozen=True)
class Case:
    """In a field of bits, bit n is for source n, and bit 3 of `op_sel` for the result."""

    name: str
    target: str
    form: str
    mode: Mode = DEFAULT_MODE
    scalar: int | None = None  # the source that is an SGPR
    neg: int = 0
    abs: int = 0
    neg_hi: int = 0
    op_sel: int = 0
    op_sel_hi: int = 7
    clamp: bool = False
    omod: str = ""
    table: int = 0x96
    parts: tuple[str, ...] = ("DWORD", "DWORD")
    sext: int = 0
    dst_sel: str = "DWORD"
    dst_unused: str = "PAD"
    control: str = "quad_perm:[1,0,3,2]"
    row_mask: int = 15
    bank_mask: int = 15
    bound_ctrl: bool = False

    @cached_property
    def oracle(self):
        return ORACLES[self.name]

    @cached_property
    def opcode(self):
        return opcodes(TARGETS[self.target])[self.name]

    @cached_property
    def result(self):
        return parse_type(self.oracle.result, self.target)

    @cached_property
    def roles(self):
        """Of the oracle's sources."""
        roles = [f"src{n}" for n in range(len(self.oracle.sources))]
        return [*roles[:-1], "dst"] if self.oracle.accumulates else roles

    @cached_property
    def sources(self):
        names = [
            {"mix": "f16" if self.op_sel_hi >> n & 1 else "f32", "scale": "u32"}.get(name, name)
            for n, name in enumerate(self.oracle.sources)
        ]
        return [parse_type(name, self.target) for name in names]

    def is_literal(self, role):
        return self.opcode.operands[role].kinds == "l"

    def registers(self, role):
        """A list of vector registers, or the name of a pair of scalar ones."""
        operand = self.opcode.operands[role]
        if operand.type.name == "mask":
            return "vcc" if self.form != "e64" else SOURCE_MASK if role == "src2" else RESULT_MASK
        if role == f"src{self.scalar}" or self.is_literal(role):
            return SCALAR_SOURCE
        file = "a" if operand.kinds == "a" else "v"
        return [f"{file}{_FIRST_REGISTERS[role] + n}" for n in range(operand.type.dwords)]

    def _operand(self, role, literal):
        text = self.registers(role)
        if self.is_literal(role):
            return hex(literal % 2**self.result.bits)
        if text == SCALAR_SOURCE and self.opcode.operands[role].type.dwords == 1:
            text = "s24"
        elif isinstance(text, list):
            text = text[0] if len(text) == 1 else f"v[{text[0][1:]}:{text[-1][1:]}]"
        if role.startswith("src") and "neg" not in self.opcode.traits:
            for wrapper in ("sext", "abs", "neg"):
                text = f"{wrapper}({text})" if getattr(self, wrapper) >> int(role[3]) & 1 else text
        return text

    def _modifiers(self):
        traits, places = self.opcode.traits, [int(role[3]) for role in self.opcode.order if role.startswith("src")]
        if self.form == "e64" and self.opcode.family == "VOP3P":
            if "op_sel" in traits:
                yield from (_listed("op_sel", self.op_sel, places), _listed("op_sel_hi", self.op_sel_hi, places))
            if "neg" in traits:
                yield from (_listed("neg_lo", self.neg, places), _listed("neg_hi", self.neg_hi, places))
        if "bitop3" in traits:
            yield f"bitop3:{self.table}"
        if self.op_sel and self.opcode.family != "VOP3P":
            yield _listed("op_sel", self.op_sel, range(4) if "byte_sel" in traits else [*places, 3])
        yield from ("clamp" * self.clamp, self.omod)
        if self.form == "dpp":
            yield f"{self.control} row_mask:{self.row_mask} bank_mask:{self.bank_mask}"
            yield "bound_ctrl:1" * self.bound_ctrl
        if self.form == "sdwa":
            if self.oracle.result != "mask" and "whole" not in traits:
                yield f"dst_sel:{self.dst_sel} dst_unused:UNUSED_{self.dst_unused}"
            yield from (f"src{n}_sel:{self.parts[n]}" for n in places if n < 2)

    def text(self, literal=0):
        suffix = f"_{self.form}" if len(self.opcode.forms) > 1 else ""
        operands = ", ".join(self._operand(role, literal) for role in self.opcode.order)
        return " ".join(filter(None, [self.name + suffix, operands, *self._modifiers()]))


def plain_case(name, **fields):
    """In its shortest form, on the newest target that has it."""
    target = fields.pop("target", targets_of(name)[-1])
    return replace(Case(name, target, opcodes(TARGETS[target])[name].forms[0]), **fields)


def random_mode(random):
    return Mode(*(random.randrange(4) for _ in range(4)), *(random.randrange(2) for _ in range(3)))


def _random_bits(random, places):
    return sum(random.getrandbits(1) << place for place in places)


def _random_sdwa(case, random, written):
    result, whole = case.result, "whole" in case.opcode.traits
    parts = [part for part, (_, width) in PARTS.items() if not whole or width == case.sources[0].bits]
    integers = [n for n in written if not case.opcode.takes_signs(f"src{n}") and case.oracle.sources[n] != "mask"]
    case = replace(case, parts=tuple(random.choices(parts, k=2)), sext=_random_bits(random, integers) * (not whole))
    if whole or case.oracle.result == "mask":
        return case
    # A float is written whole and not extended, since the bits of a NaN are not compared.
    is_float = result.element.is_float
    return replace(
        case,
        dst_sel=random.choice([part for part, (_, width) in PARTS.items() if width >= result.bits or not is_float]),
        dst_unused=random.choice(("PAD", "PRESERVE", "SEXT")[: 3 - is_float]),
        clamp=random.random() < 0.3,
        omod=random.choice(("", *OUTPUT_FACTORS)) * is_float,
    )


def _random_dpp(case, random):
    *narrow, broadcast = DPP_CONTROLS
    is_wide = case.target != "gfx908" and max(case.result.bits, case.sources[0].bits) > 32
    masks = {field: random.choice((15, random.randrange(16))) for field in ("row_mask", "bank_mask")}
    return replace(
        case, control=broadcast if is_wide else random.choice(narrow), bound_ctrl=random.random() < 0.5, **masks
    )


def _random_e64(case, random, written):
    traits, is_packed = case.opcode.traits, case.opcode.family == "VOP3P"
    case = replace(
        case,
        clamp="clamp" in traits and random.random() < 0.4,
        omod=random.choice(("", *OUTPUT_FACTORS)) * ("omod" in traits),
        table=random.randrange(256),
    )
    if "neg" in traits and case.sources[0].count == 2:
        case = replace(case, neg=_random_bits(random, written), neg_hi=_random_bits(random, written))
    if not traits & {"op_sel", "byte_sel"}:
        return case
    if is_packed:
        pairs = [n for n in written if case.sources[n].count == 2 or "mix" in traits]
        unused = 7 - sum(1 << n for n in pairs)
        return replace(case, op_sel=_random_bits(random, pairs), op_sel_hi=_random_bits(random, pairs) | unused)
    places = [n for n in written if case.sources[n].bits == 16] + [0, 1] * (case.sources[0].bits == 8)
    return replace(case, op_sel=_random_bits(random, places + {8: [2, 3], 16: [3]}.get(case.result.bits, [])))


def random_case(name, form, seed):
    random = Random(f"{name} {form} {seed}")
    targets = [target for target in targets_of(name) if form in opcodes(TARGETS[target])[name].forms]
    case = Case(name, random.choice(targets), form, random_mode(random))
    opcode, written = case.opcode, [n for n, role in enumerate(case.roles) if role != "dst"]
    uses_bus = "mask" in case.oracle.sources or "reads_vcc" in opcode.traits
    uses_bus |= any(case.is_literal(role) for role in case.roles)
    scalars = [n for n in written if not opcode.operands[f"src{n}"].kinds and (form != "e32" or n == 0)]
    if scalars and form != "dpp" and not uses_bus and case.target != "gfx908" and random.random() < 0.4:
        case = replace(case, scalar=random.choice(scalars))
    if form == "e32":
        return case
    if "neg" not in opcode.traits:
        signed = [n for n in written if opcode.takes_signs(f"src{n}")]
        takes_abs = form != "e64" or not case.oracle.carries
        case = replace(case, neg=_random_bits(random, signed), abs=_random_bits(random, signed) * takes_abs)
    if form == "dpp":
        return _random_dpp(case, random)
    return (_random_sdwa if form == "sdwa" else _random_e64)(case, random, written)
