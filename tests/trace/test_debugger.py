"""`cdna-emu debug`, driven from standard input."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
from tracing import MFMA_LINE, SHAPES, command, launch_of, matrix_arguments, printed_matrices, snippet_arguments

from cdna_emu.tools.debugger.prompt import COMMANDS
from cdna_emu.tools.debugger.session import Session

# Each wave adds 3 + 2 + 1 to its ids, trades them through LDS with the other, and adds those to the buffer.
EXCHANGE = """    v_mov_b32 v2, v0
    s_mov_b32 s12, 3
again:
    v_add_u32 v2, s12, v2
    s_sub_u32 s12, s12, 1
    s_cmp_lg_u32 s12, 0
    s_cbranch_scc1 again
    ds_write_b32 v1, v2
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_xor_b32 v3, 256, v1
    ds_read_b32 v4, v3
    v_lshl_add_u32 v1, s2, 9, v1
    s_waitcnt lgkmcnt(0)
add:
    global_atomic_add v1, v4, s[8:9]
    s_endpgm
"""


@pytest.fixture
def debug(capsys, tmp_path):
    def run(script, *options, body=EXCHANGE, status=0):
        """Gives the answer to each command, with single spaces, and then the errors."""
        arguments = [*snippet_arguments(body, tmp_path), "--block", 128, "--grid", 2, *options]
        code, out, errors = command(capsys, "debug", *arguments, typed=script.replace("; ", "\n"))
        assert code == status, errors
        return [" ".join(part.partition("\n")[2].split()) for part in out.split("(cdna) ")[1:]] + [errors]

    return run


def test_stepping_both_ways(debug):
    answers = debug("step 7; step; print v2; step back; print v2; back 100; next")
    assert answers[1] == "8 9 all v_add_u32 v2, s12, v2 v2 u32 lane -> 3 + lane => 10 all s_sub_u32 s12, s12, 1"
    assert (answers[2], answers[4]) == ("v2 u32 3 + lane", "v2 u32 lane")
    assert "before step 1 => 1" in answers[5]
    assert answers[6].endswith("=> 2 all v_lshlrev_b32 v1, 2, v0")


@pytest.mark.parametrize("place", ["again", "9", "k.s:9"])
def test_breakpoints(debug, place):
    answers = debug(f"break {place}; continue; p s12; c 2; p s12; reverse-continue; p s12; delete 1; c")
    assert "hit breakpoint 1" in answers[1]
    assert [answers[n].split()[-1] for n in (2, 4, 6)] == ["3", "1", "2"]
    assert "wave 0 of workgroup 0 has ended, after 28 instructions" in answers[8]


def test_a_breakpoint_for_all_waves_meets_each_once(debug):
    answers = debug("step; break add all; c; c; c; c; c")
    waves = [f"wave {wave} of workgroup {group}, before step 27" for group in (0, 1) for wave in (0, 1)]
    assert all(wave in answer for wave, answer in zip(waves, answers[2:6], strict=True))
    assert "112 instructions" in answers[6]


def test_a_macro_call_is_one_line(debug):
    body = ".macro twice\ns_nop 0\ns_nop 1\n.endm\ntwice\ntwice\ns_nop 2"
    answers = debug("b 10; b 11; c; c; next", body=body)
    assert ("before step 6" in answers[2], "before step 8" in answers[3]) == (True, True)
    assert answers[4].endswith("=> 12 all s_nop 2")


def test_watchpoints(debug):
    answers = debug("watch s12; c; c; delete; watch lds+260 u32; wave 1; c; watch x+516; c; rc; x x+516 1")
    assert ("unset -> 3" in answers[1], "3 -> 2" in answers[2]) == (True, True)
    assert "lds+260 u32 was unset now 71 wave 1 of workgroup 0" in answers[6]
    assert "x+516 u32 was 129 now 200 wave 0 of workgroup 1, before step 28" in answers[8]
    assert "wave 0 of workgroup 1, before step 27" in answers[9]
    assert answers[10] == "x+516 u32 129"


def test_a_watchpoint_sees_the_wave_that_was_left(debug):
    assert "now 6 wave 0 of workgroup 0" in debug("watch lds; wave 1; continue")[2]


def test_switching_waves(debug):
    answers = debug("goto 10; wave 1; p v0; goto 22; info waves; wave 0; p v2; step 2; wave 1 1; p s2")
    assert "wave 1 of workgroup 0, before step 1" in answers[1]
    assert answers[2] == "v0 b32 64 + lane"
    assert "0 23 16 (at a barrier) v_xor_b32 v3, 256, v1 * 1 22 15 s_barrier" in answers[4]
    assert answers[6] == "v2 u32 6 + lane"
    assert "v4 u32 unset -> 70 + lane" in answers[7]
    assert answers[9] == "s2 b32 1"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("print v2 f16", "v2 f16 (1.5 -2)"),
        ("p/bf16 v2", "v2 bf16 (0.125 -2)"),
        ("p v2 i8", "v2 i8 (0 62 0 -64)"),
        ("p V2 hex", "v2 hex 0xc0003e00"),
        ("p v1 lanes 2, 3", "v1 u32 lane 2: 8 12"),
        ("p s[8 : 11] descriptor", "base=x stride=0 num_records=4096"),
        ("p exec,s[8:9]", "exec mask all s[8:9] ptr x"),
        ("x lds + 252 f16 4", "lds+252 f16 1.5 -2 unset unset"),
        ("print x+0x10 3", "x+16 u32 4 5 6"),
        ("x x+4 u64 1", "x+4 u64 0x200000001"),
        ("x x+28 fp4 2", "x+28 fp4 6 0"),
        ("info registers", "s[0:1] ptr kernarg"),
        ("info buffers", "x 4,096 bytes of u32"),
        ("list", "7 ds_write_b32 v1, v2 => 8 s_nop 0"),
    ],
)
def test_printing(debug, line, expected):
    assert expected in debug(f"goto 8; {line}", body="v_mov_b32 v2, 0xc0003e00\nds_write_b32 v1, v2\ns_nop 0")[1]


@pytest.mark.parametrize("shape", SHAPES)
def test_matrices_before_and_after_the_instruction(capsys, tmp_path, shape):
    arguments, expected = matrix_arguments(shape, tmp_path)
    _, out, _ = command(capsys, "debug", *arguments, typed=f"break {MFMA_LINE}\nc\nmatrix\nc\nmatrix d")
    before, after = (printed_matrices(out.split("(cdna) ")[n]) for n in (3, 5))
    assert (before.keys(), after.keys()) == (expected.keys() - {"C"}, {"D"})
    for name, matrix in (*before.items(), *after.items()):
        np.testing.assert_allclose(matrix, np.hstack(expected[name]), atol=1e-3 * abs(matrix).max(), err_msg=name)


def test_it_stops_at_the_faulting_instruction_of_any_workgroup(debug):
    answers = debug("continue; print v1; step; back; print v1", "--grid", 12, status=1)
    assert (
        answers[0] == answers[2] == "wave 0 of workgroup 8, before step 27 => 21 all global_atomic_add v1, v4, s[8:9]"
    )
    assert answers[1] == "v1 u32 4096 + 4*lane"
    assert "before step 26" in answers[3]
    assert answers[-1].count("error[memory]") == 2


def test_it_stops_in_a_loop_that_hangs(debug):
    answers = debug("continue; step; back", body="again: s_branch again", status=1)
    assert all(answer.endswith("=> 6 all s_branch again") for answer in answers[:3])
    assert answers[-1].count("error[hang]") == 1


def test_going_back_does_not_repeat_writes_to_memory(debug, tmp_path):
    debug("c; back 3; c; restart; goto 28; wave 1 1; c", "--save", f"x={tmp_path / 'x.npy'}")
    expected = np.arange(1024)
    expected[:256] += np.tile((np.arange(128) ^ 64) + 6, 2)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), expected)
    assert "nothing was saved" in debug("step; quit; c", "--save", f"x={tmp_path / 'y.npy'}")[-1]


def test_any_way_to_a_step_gives_the_state_of_the_trace():
    def state(wave):
        return wave.scalars[:128].tobytes(), wave.vectors.tobytes()

    trace = launch_of(EXCHANGE, 3, 128).trace(workgroups=1, waves=1)
    states = {event.step: state(trace.wave) for event in trace}
    session, choose = Session(launch_of(EXCHANGE, 3, 128), {}, 1, 1), random.Random(0)
    for _ in range(60):
        session.go_to_step(choose.randrange(len(states)))
        session.step()
        assert state(session.wave) == states[session.steps]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("contineu", "did you mean continue?"),
        ("w", "could be watch or wave or where"),
        ("step two", "a whole number of at least 1, not two"),
        ("step 1 2", "write it as: step [N]"),
        ("back", "at its first instruction"),
        ("break", "write it as: break LINE"),
        ("break 8", "no instruction at 8"),
        ("break agian", "did you mean again?"),
        ("break 9 if", "only `all` can follow"),
        ("print v77", "never uses v77"),
        ("print vc", "did you mean vcc?"),
        ("print v1 f17", "f17 is not a type"),
        ("print v1 f64", "2 at a time"),
        ("print v1 64", "no lane 64"),
        ("x y", "there is no buffer y"),
        ("x x+4096", "do not lie inside x, which has 4,096"),
        ("x 64", "for LDS write lds+OFFSET"),
        ("watch v1 v2", "one range of registers"),
        ("wave 2", "no wave 2"),
        ("wave 0-1", "more than one wave"),
        ("delete 4", "no breakpoint or watchpoint 4"),
        ("matrix", "has no matrix instruction"),
        ("info frames", "no info on frames"),
        ("\x1b[31m", "no command \\x1b[31m"),
    ],
)
def test_a_mistake_is_explained_and_the_session_goes_on(debug, line, message):
    _, where, errors = debug(f"{line}; where", status=2)
    assert message in errors
    assert "before step 1" in where


def test_a_script_may_have_comments_and_windows_line_ends(debug):
    assert debug("\ufeff# go\r\n\r\nSTEP 2  # twice\r\n\tp v1\r\n")[1] == "v1 u32 4*lane"


def test_random_commands_never_crash(capsys, tmp_path):
    words = [*COMMANDS.keys() - {"quit"}, "p/", "/f16"]
    arguments = "0 1 2 9 21 99999 -1 ² 0x all add v1 v[1:4] a0 s[8:11] exec x x+ + lds+3 lds+256 , [ f64 fp6 mask A"
    choose = random.Random(0)
    lines = [" ".join([choose.choice(sorted(words)), *choose.sample(arguments.split(), n % 4)]) for n in range(1500)]
    options = [*snippet_arguments(EXCHANGE, tmp_path), "--block", 128, "--grid", 2]
    status, out, _ = command(capsys, "debug", *options, typed="\n".join(lines))
    assert (status, out.count("(cdna) ")) == (2, len(lines))


def test_at_a_terminal_ctrl_c_stops_the_run_and_an_empty_line_repeats(tmp_path):
    (tmp_path / "k.s").write_text("s_nop 0\nagain: s_add_u32 s2, s2, 1\ns_addc_u32 s3, s3, 0\ns_branch again")
    keyboard, terminal = pytest.importorskip("pty").openpty()
    code = """if True:
        import signal, sys
        from cdna_emu.engine.execution import HangWatch
        from cdna_emu.tools.cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press_once(*_):  # the first time that the run comes up for air
            HangWatch.look = lambda *_: None
            signal.raise_signal(signal.SIGINT)
        HangWatch.look = press_once
        sys.exit(main())"""
    os.write(keyboard, b"continue\nstep\n\nquit\n")
    start = [sys.executable, "-c", code, "debug", tmp_path / "k.s"]
    done = subprocess.run(start, stdin=terminal, capture_output=True, text=True, timeout=100, check=True)
    os.close(keyboard), os.close(terminal)
    _, interrupted, first, second, _ = done.stdout.split("(cdna) ")
    step = int(interrupted.split("before step ")[1].split()[0])
    assert interrupted.startswith("interrupted")
    assert 1 < step == int(first.split()[0]) == int(second.split()[0]) - 1
