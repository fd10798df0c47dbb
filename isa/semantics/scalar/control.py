"""Branches, calls, waits and barriers."""

from __future__ import annotations

from collections.abc import Callable

from cdna_emu.isa.instruction import EXEC, SCC, VCC
from cdna_emu.isa.lanes import U32, U64, Bool, Integer, select, when
from cdna_emu.isa.semantics.machine import Fault, Machine, Mode, Unsupported
from cdna_emu.isa.semantics.registry import instruction

_DEBUG_TRAP = 3
_INTERRUPT = 1
_STACK_ENTRIES = 6


@instruction("s_branch")
def branch(m: Machine) -> None:
    m.branch()


def _define_conditional_branch(condition: str, register: int, kind: type[Integer], if_zero: bool) -> None:
    @instruction(f"s_cbranch_{condition}")
    def conditional_branch(m: Machine) -> None:
        is_zero = m.scalar(register, kind) == 0
        m.branch(is_zero if if_zero else ~is_zero)


_define_conditional_branch("scc0", SCC, U32, if_zero=True)
_define_conditional_branch("scc1", SCC, U32, if_zero=False)
_define_conditional_branch("vccz", VCC, U64, if_zero=True)
_define_conditional_branch("vccnz", VCC, U64, if_zero=False)
_define_conditional_branch("execz", EXEC, U64, if_zero=True)
_define_conditional_branch("execnz", EXEC, U64, if_zero=False)


@instruction("s_getpc_b64")
def get_pc(m: Machine) -> None:
    m.write("dst", m.next_address())


@instruction("s_setpc_b64")
def set_pc(m: Machine) -> None:
    m.jump(m.read("src0", U64))


@instruction("s_swappc_b64")
def swap_pc(m: Machine) -> None:
    target = m.read("src0", U64)
    m.write("dst", m.next_address())
    m.jump(target)


@instruction("s_call_b64")
def call(m: Machine) -> None:
    m.write("dst", m.next_address())
    m.branch()


def _fork(m: Machine, target: U64, go_to_target: Callable[[], None]) -> None:
    """Runs the side with fewer lanes first, and leaves the other on a stack in the first SGPRs."""
    active, wanted = m.scalar(EXEC, U64), m.read("src0", U64)
    taken, others = active & wanted, active & ~wanted
    divides = (taken != 0) & (others != 0)
    taken_first = (others == 0) | (divides & (taken.count_ones() <= others.count_ones()))
    with when(divides):
        depth = m.mode() >> Mode.STACK_POINTER_BIT
        m.fail_if(depth >= _STACK_ENTRIES, Fault.CONTROL_STACK)
        m.set_scalar(depth * 4, select(taken_first, others, taken))
        m.set_scalar(depth * 4 + 2, select(taken_first, m.next_address(), target))
        m.set_scalar(EXEC, select(taken_first, taken, others))
        m.set_mode(m.mode() + (1 << Mode.STACK_POINTER_BIT))
    with when(taken_first):
        go_to_target()


@instruction("s_cbranch_i_fork")
def fork_to_label(m: Machine) -> None:
    _fork(m, m.next_address() + m.immediate("simm16").field(0, 16).to(U64) * 4, m.branch)


@instruction("s_cbranch_g_fork")
def fork_to_address(m: Machine) -> None:
    target = m.read("src1", U64)
    _fork(m, target, lambda: m.jump(target))


@instruction("s_cbranch_join")
def join(m: Machine) -> None:
    depth = m.mode() >> Mode.STACK_POINTER_BIT
    with when(depth != m.read("src0", U32)):
        m.fail_if(depth == 0, Fault.CONTROL_STACK)
        m.set_mode(m.mode() - (1 << Mode.STACK_POINTER_BIT))
        m.set_scalar(EXEC, m.scalar(depth * 4 - 4, U64))
        m.jump(m.scalar(depth * 4 - 2, U64))


@instruction("s_endpgm")
def end(m: Machine) -> None:
    m.end()


@instruction("s_barrier")
def barrier(m: Machine) -> None:
    m.barrier()


@instruction("s_waitcnt")
def wait(m: Machine) -> None:
    counts = m.immediate("simm16").view(U32)
    m.wait(vmcnt=counts.field(0, 4) | counts.field(14, 2) << 4, lgkmcnt=counts.field(8, 4))


@instruction("s_nop")
def no_operation(m: Machine) -> None:
    m.idle(m.immediate("simm16").view(U32) & 15)


@instruction("s_sleep")
def sleep(m: Machine) -> None:
    m.sleep()


@instruction("s_trap", static=("simm16",))
def trap(m: Machine) -> None:
    """The runtime's handler aborts the kernel, except for a debug trap with no debugger attached."""
    m.fail_if(Bool.of(m.shape.modifiers["simm16"] & 0xFF != _DEBUG_TRAP), Fault.TRAP)


@instruction("s_sendmsg", static=("simm16",))
def send_message(m: Machine) -> None:
    """No host listens for an interrupt. The other messages serve graphics and trap handlers."""
    message = m.shape.modifiers["simm16"] & 15
    if message != _INTERRUPT:
        raise Unsupported(f"message {message} is not emulated; only MSG_INTERRUPT is")


@instruction("s_setprio", "s_wakeup", "s_icache_inv")
def hint(m: Machine) -> None:
    """Priorities and caches change only timing."""
