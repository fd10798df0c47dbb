"""Valid instructions in any order, on any register contents, stay inside their buffers and come to an end.

FUZZ_ROUNDS and FUZZ_SEED make a longer run.
"""

import os
import random
from collections import Counter

import numpy as np
from llvm_encoding import assemble_line, every_target
from random_instructions import random_line
from snippets import described

import cdna_emu
from cdna_emu.isa.encoding.opcodes import opcodes

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "20"))  # streams for each target
SEED = int(os.environ.get("FUZZ_SEED", "0"))
LAUNCHES = 6  # of each stream, with other register contents
SCALARS, VECTORS = 96, 128
BUFFER_BYTES = (4096, 1001, 256)  # the last is read-only
GUARD_BYTES = 4096

# Fills the registers from the first argument.
PROLOGUE = "\n".join(
    [
        "s_load_dwordx2 s[100:101], s[0:1], 0",
        "v_and_b32 v0, 63, v0",
        f"v_lshlrev_b32 v0, {(4 * VECTORS).bit_length() - 1}, v0",
        "s_waitcnt lgkmcnt(0)",
        *(f"s_load_dwordx16 s[{n}:{n + 15}], s[100:101], {4 * n}" for n in range(0, SCALARS, 16)),
        *(
            f"global_load_dwordx4 v[{n}:{n + 3}], v0, s[100:101] offset:{4 * (SCALARS + n)}"
            for n in reversed(range(0, VECTORS, 4))
        ),
        "s_waitcnt 0",
        *(f"v_accvgpr_write_b32 a{n}, v{n}" for n in range(VECTORS)),
        "s_mov_b64 vcc, s[94:95]",
        "s_mov_b32 m0, s93",
    ]
)
# What random operands would seldom arrange. {s} is an even SGPR, {line} a line of the stream, {n} a small number.
DETOURS = [
    "s_mov_b64 exec, s[{s}:{s}+1]",
    "s_lshl_b64 exec, 1, s{s}",
    "s_set_gpr_idx_on s{s}, {n}",
    "s_set_gpr_idx_on {n}, gpr_idx(SRC0,SRC1,SRC2,DST)",
    "s_setreg_b32 hwreg(HW_REG_MODE), s{s}",
    "s_movreld_b64 s[{s}:{s}+1], s[0:1]",
    "s_cbranch_scc0 line{line}",
    "s_cbranch_vccnz line{line}",
    "s_call_b64 s[{s}:{s}+1], line{line}",
    "s_getpc_b64 s[{s}:{s}+1]\ns_add_u32 s{s}, s{s}, 4 * {n} - 16\ns_setpc_b64 s[{s}:{s}+1]",
    "s_barrier",
    "s_waitcnt 0",
]


def random_stream(rng, target, families):
    """Each family is as likely as any other, which favours memory over arithmetic."""
    length, lines = rng.randint(2, 10), []
    while len(lines) < length:
        if rng.random() < 0.2:
            values = {"s": rng.randrange(0, SCALARS, 2), "line": rng.randrange(length), "n": rng.randrange(16)}
            lines.append(rng.choice(DETOURS).format(**values))
            continue
        line = random_line(rng, rng.choice(rng.choice(families)), target, damaged=False)
        if isinstance(assemble_line(line, target), bytes):
            lines.append(line)
    return "\n".join(f"line{number}: {line}" for number, line in enumerate(lines))


def random_kernel(rng, target, stream):
    if rng.random() < 0.4:
        return cdna_emu.assemble(f"{PROLOGUE}\n{stream}", target=target.name).kernel()
    files = {"next_free_vgpr": VECTORS} if target.name == "gfx908" else {"next_free_vgpr": 256, "accum_offset": VECTORS}
    sizes = {f"{memory}_segment_fixed_size": rng.choice([0, 4, 512, 4096]) for memory in ("group", "private")}
    return described(f"{PROLOGUE}\n{stream}", target.name, next_free_sgpr=102, **files, **sizes)


def arguments(registers, guard):
    """The buffers lie in one array, with guard bytes around each. Gives a view of those bytes too."""
    pieces = [np.full(GUARD_BYTES, guard, np.uint8)]
    for size in BUFFER_BYTES:
        pieces += [np.arange(size).astype(np.uint8), pieces[0]]
    views = np.split(np.concatenate(pieces), np.cumsum([len(piece) for piece in pieces[:-1]]))
    registers = registers.copy()
    views[-2].flags.writeable = registers.flags.writeable = False
    return [registers, *views[1::2]], views[0::2]


def guest_addresses():
    """Where a kernel finds each buffer, its own arguments and code, LDS and scratch."""
    text = """s_load_dwordx8 s[4:11], s[0:1], 0
        s_getpc_b64 s[12:13]
        s_mov_b64 s[14:15], s[0:1]
        s_mov_b64 s[16:17], src_shared_base
        s_mov_b64 s[18:19], src_private_base
        s_waitcnt 0
        v_lshlrev_b32 v1, 2, v0\n"""
    text += "".join(f"v_writelane_b32 v2, s{6 + n}, {n}\n" for n in range(14)) + "global_store_dword v1, v2, s[6:7]"
    args, _ = arguments(np.zeros(1), 0)
    cdna_emu.assemble(text).kernel().launch(1, 64, args)
    return args[1][:56].view(np.uint64).tolist()


def random_quad(rng, addresses, wildness):
    """Four dwords: two pointers, a buffer descriptor, or numbers. Without wildness they are mostly in bounds."""

    def number():
        if rng.random() >= wildness:
            return rng.randrange(0, 128, 8)
        edge = rng.choice([0, 255, 1 << 16, 163840, 1 << 31, *BUFFER_BYTES])
        return rng.choice([edge + rng.randint(-20, 4), rng.getrandbits(32), rng.getrandbits(8)]) % (1 << 32)

    def pointer():
        offset = (number() ^ 1 << 31) - (1 << 31)
        return (rng.choice(addresses[:1] * 4 + addresses) + offset) % (1 << 64)

    luck = rng.random()
    if luck < 0.3:
        return [half for _ in range(2) for half in reversed(divmod(pointer(), 1 << 32))]
    if luck < 0.6:
        high, low = divmod(pointer(), 1 << 32)
        stride = rng.choice([0, 0, 4, 16, rng.getrandbits(16)])
        size, flags = rng.choice([*BUFFER_BYTES, 0xFFFFFFFF, number()]), rng.choice([0x27FAC, rng.getrandbits(32)])
        return [low, high & 0xFFFF | stride << 16, size, flags]
    return [number() for _ in range(4)]


def random_registers(rng, addresses):
    """The scalars, then the vectors of each lane. Lanes step evenly, and one may stray."""
    wildness, noise = rng.choice([0, 0.1, 0.5, 1]), np.random.default_rng(rng.getrandbits(32))
    words = np.array([random_quad(rng, addresses, wildness) for _ in range((SCALARS + VECTORS) // 4)]).ravel()
    steps = noise.choice([0, 1, 4, 8, 16], VECTORS) * (np.arange(VECTORS) % 2 == 0)
    vectors = words[SCALARS:] + np.arange(64)[:, None] * steps
    strays = noise.random(VECTORS) < wildness / 2
    vectors[rng.randrange(64), strays] = noise.integers(1 << 32, size=strays.sum())
    return np.concatenate([words[:SCALARS], vectors.ravel()]).astype(np.uint32)


def outcome(kernel, shape, registers, guard, checks):
    """How a launch ends, and what it leaves in the buffers."""
    args, guards = arguments(registers, guard)
    try:
        findings = kernel.launch(*shape, args, checks=checks, threads=1, max_instructions=2000).findings
    except cdna_emu.KernelError as error:
        findings = error.findings
    assert all(str(finding) for finding in findings)
    assert all((each == guard).all() for each in guards)
    assert np.array_equal(args[0], registers)
    assert np.array_equal(args[-1], np.arange(BUFFER_BYTES[-1]))
    faults = [finding.kind for finding in findings if finding.kind in ("memory", "hang", "instruction", "trap")]
    return "".join(faults) or "ended", [buffer.tobytes() for buffer in args]


@every_target
def test_random_streams(target):
    runnable = [opcode for opcode in opcodes(target).values() if not opcode.refusal]
    families = [[op for op in runnable if op.family == name] for name in sorted({op.family for op in runnable})]
    addresses, endings = guest_addresses(), Counter()
    for seed in range(SEED, SEED + ROUNDS):
        rng = random.Random(f"{seed} {target}")
        stream = random_stream(rng, target, families)
        kernel = random_kernel(rng, target, stream)
        for _ in range(LAUNCHES):
            launch = kernel, (rng.randint(1, 2), rng.choice([1, 64, 64, 100])), random_registers(rng, addresses)
            try:
                ending, buffers = outcome(*launch, guard=0xA5, checks="all")
                # A read outside the buffers would bring in the other guard. A hang is cut off at no fixed point.
                assert ending == "hang" or outcome(*launch, guard=0x3C, checks="all") == (ending, buffers)
            except Exception as error:
                error.add_note(f"FUZZ_SEED={seed}:\n{stream}")
                raise
            endings[ending] += 1
    print(target, dict(endings))
    assert {"ended", "memory"} <= set(endings)
