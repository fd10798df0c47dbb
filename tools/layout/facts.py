"""What there is to say about an instruction, apart from its tables."""

from __future__ import annotations

from cdna_emu.isa.matrix.catalog import F32, F64, SCALE_BLOCK, MatrixOp, TransposeRead
from cdna_emu.isa.matrix.layout import TRANSPOSE_LANES
from cdna_emu.isa.targets import GFX90A, GFX908, GFX942, LANES
from cdna_emu.tools.layout.subject import Operand, Subject, counted, interval, ranges, register_range

Record = dict[str, object]
SIMDS_PER_CU = 4
_CBSZ_ABID = {
    "broadcast": "each 2^cbsz blocks share the A of their block abid",
    "index_set": "abid chooses a set of indices, if cbsz is 0",
    "format": "cbsz is A's format: 0 fp8, 1 bf8, 2 fp6, 3 bf6, 4 fp4",
    None: "not used",
}
_BLGP = {
    "lanes": "1 to 7 repeat or rotate B's lanes",
    "neg": "bits 0, 1 and 2 negate A, B and C; written neg:[a,b,c]",
    "format": "B's format, numbered as A's",
    None: "not used",
}


def spelling(subject: Subject) -> str:
    """The modifiers as assembly spells them."""
    op, (cbsz, abid, blgp, byte_a, byte_b) = subject
    words = []
    if byte_a or byte_b:
        words += [f"op_sel:[{byte_a & 1},{byte_b & 1},0]", f"op_sel_hi:[{byte_a >> 1},{byte_b >> 1},0]"]
    words += [f"{field}:{value}" for field, value in (("cbsz", cbsz), ("abid", abid)) if value]
    if blgp:
        negates = isinstance(op, MatrixOp) and op.blgp == "neg"
        words.append(f"neg:[{blgp & 1},{blgp >> 1 & 1},{blgp >> 2}]" if negates else f"blgp:{blgp}")
    return " ".join(words)


def title(subject: Subject) -> str:
    return " ".join(filter(None, (subject.instruction.name, spelling(subject), "on", subject.target.name)))


def example(subject: Subject) -> str:
    """A line of assembly that uses the instruction."""
    op = subject.instruction
    if isinstance(op, TransposeRead):
        return f"{op.name} {register_range('v', 0, op.regs)}, v{op.regs}"
    d, free = register_range("a", 0, op.d_regs), op.a_regs + op.b_regs
    sources = [register_range("v", 0, op.a_regs), register_range("v", op.a_regs, op.b_regs)]
    sources.append(f"v{free}" if op.sparse else d)
    if op.scaled:
        sources += [f"v{free}", f"v{free + 1}"]
    return f"{op.name} {', '.join([d, *sources])} {spelling(subject)}".rstrip()


def negated(subject: Subject) -> list[str]:
    op = subject.instruction
    bits = subject.modifiers.blgp if isinstance(op, MatrixOp) and op.blgp == "neg" else 0
    return [name for bit, name in enumerate("ABC") if bits >> bit & 1]


def summary(op: MatrixOp | TransposeRead) -> str:
    """What the instruction does, whatever its modifiers."""
    if isinstance(op, TransposeRead):
        return (
            f"Each {TRANSPOSE_LANES} lanes read one block of {op.elements} rows by {TRANSPOSE_LANES} columns from LDS. "
            f"A lane's address names {op.elements} neighbours in a row, but the lane receives a column."
        )
    text = f"D = A x B + {'D' if op.sparse else 'C'}, with M = {op.m}, N = {op.n} and K = {op.k}"
    text += f", on {op.blocks} independent blocks." if op.blocks > 1 else "."
    if op.sparse:
        text += " A stores two values of every four k, and the index gives their positions, two bits each."
    if op.scaled:
        text += f" Each {SCALE_BLOCK} k of a row of A, or of a column of B, share a factor 2^(scale - 127)."
    return text


def heading(operand: Operand) -> str:
    rows, columns = operand.places.shape[1:3]
    blocks = f"{operand.blocks} blocks of " if operand.blocks > 1 else ""
    home = "LDS" if operand.in_memory else counted(operand.registers, "register")
    share = f", one for every {max(operand.spans)} k," if max(operand.spans) > 1 else ""
    return f"{blocks}{rows} x {columns} {operand.contents}{share} in {home}"


def effects(subject: Subject) -> list[str]:
    """A sentence for each modifier that moves or changes data, read off the layouts."""
    op, modifiers = subject
    if isinstance(op, TransposeRead):
        return []
    sentences = []
    if op.cbsz_abid == "broadcast" and modifiers.cbsz:
        sources = subject.operand("A").lanes[:, 0, 0] // op.m
        sharers = {source: ranges((sources == source).nonzero()[0].tolist()) for source in sources.tolist()}
        moves = ", ".join(f"{blocks} from {source}" for source, blocks in sharers.items())
        sentences.append(f"Blocks read A from one block's lanes: {moves}.")
    if op.cbsz_abid == "index_set" and (modifiers.cbsz or modifiers.abid):
        index = subject.operand("index")
        sentences.append(f"The indices are bits {index.field(int(index.items.min()), int(index.items.max()))[1]}.")
    if op.cbsz_abid is None and (modifiers.cbsz or modifiers.abid):
        sentences.append("It ignores cbsz and abid.")
    if op.blgp == "lanes" and modifiers.blgp:
        own, read = (view.operand("B").lanes.ravel().tolist() for view in (subject.unmoved(), subject))
        pairs = [(lane, read[own.index(lane)]) for lane in range(0, LANES, 16)]
        moves = ", ".join(f"{interval(to, to + 15)} from {interval(source, source + 15)}" for to, source in pairs)
        sentences.append(f"Lanes read B from other lanes: {moves}.")
    if names := negated(subject):
        sentences.append(f"The instruction negates {' and '.join(names)}.")
    return sentences


def _operations(op: MatrixOp) -> int:
    return 2 * op.blocks * op.m * op.n * op.k


def _valu_cycles(op: MatrixOp) -> int | None:
    """In how many of its cycles other VALU instructions can run. AMD gives no figures for gfx950."""
    if op.target.generation > GFX942.generation:
        return None
    if op.a_type == F64 or (op.a_type == F32 and op.target == GFX942):
        return 0
    return op.cycles - (8 if op.sparse or op.target == GFX908 else 4)


def _alignment(op: MatrixOp) -> int:
    return 2 if op.target.generation >= GFX90A.generation else 1


def record(subject: Subject) -> Record:
    """The description, for programs."""
    op = subject.instruction
    common: Record = {"name": op.name, "target": subject.target.name}
    if isinstance(op, TransposeRead):
        return common | {"element_bits": op.bits, "elements": op.elements, "d_regs": op.regs}
    plain = ("opcode", "m", "n", "k", "blocks", "a_regs", "b_regs", "d_regs", "cycles", "passes")
    return {
        **common,
        "aliases": " ".join(op.aliases),
        **{field: str(getattr(op, field)) for field in ("a_type", "b_type", "d_type")},
        **{field: getattr(op, field) for field in (*plain, "sparse", "scaled", "cd_in_vgpr", "cbsz_abid", "blgp")},
        "operations": _operations(op),
        "operations_per_cu_cycle": _operations(op) * SIMDS_PER_CU // op.cycles,
        "valu_cycles": _valu_cycles(op),
        "register_alignment": _alignment(op),
    }


def description(subject: Subject) -> dict[str, str]:
    """The description, for people."""
    op = subject.instruction
    if isinstance(op, TransposeRead):
        return {
            "Example": example(subject),
            "Result": f"{op.elements} values of {op.bits} bits a lane, in {counted(op.regs, 'register')}",
            "Needs": "EXEC all ones, and aligned addresses",
        }
    valu, cd_files = _valu_cycles(op), "VGPRs or AGPRs" if op.cd_in_vgpr else "AGPRs"
    accumulator = f"{op.d_type}, {counted(op.d_regs, 'register')}, {cd_files}"
    rows = {
        "Example": example(subject),
        "Aliases": ", ".join(op.aliases),
        "Encoding": f"VOP3P-MAI, opcode {op.opcode} ({op.opcode:#x})" + ", after a scale prefix" * op.scaled,
        "A (src0)": f"{op.a_type}, {counted(op.a_regs, 'register')}, VGPRs or AGPRs",
        "B (src1)": f"{op.b_type}, {counted(op.b_regs, 'register')}, VGPRs or AGPRs",
        "index (src2)": f"1 VGPR that holds {counted(op.index_sets, 'set')} of indices" * op.sparse,
        "C (src2)": "" if op.sparse else f"{accumulator}, in the same file as D",
        "D (vdst)": accumulator,
        "Scales": "float8_e8m0fnu, 1 VGPR each; the byte is op_sel + 2 * op_sel_hi" * op.scaled,
        "Alignment": "ranges start on an even register" if _alignment(op) > 1 else "none",
        "Cycles": f"{op.cycles} ({op.passes} passes)",
        "Operations": f"{_operations(op)}, or {_operations(op) * SIMDS_PER_CU // op.cycles} a cycle for each CU",
        "VALU overlap": "unknown" if valu is None else f"{valu} cycles" if valu else "none",
        "cbsz, abid": _CBSZ_ABID[op.cbsz_abid],
        "blgp": _BLGP[op.blgp],
    }
    return {label: text for label, text in rows.items() if text}
