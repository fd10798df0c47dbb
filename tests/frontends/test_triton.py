"""Triton kernels, compiled by Triton's real AMD back end."""

import inspect

import ml_dtypes
import numpy as np
import pytest

import cdna_emu

triton = pytest.importorskip("triton")

import triton_kernels as kernels  # noqa: E402

from cdna_emu.tools.triton import emulate  # noqa: E402

RECENT = ["gfx942", "gfx950"]


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def strides(array):
    return tuple(stride // array.itemsize for stride in array.strides)


@pytest.mark.parametrize("target", ["gfx90a", *RECENT])
def test_softmax_of_a_view_into_a_view(target):
    source, whole = normal(20, 800)[::2, 3:781], np.zeros((10, 900), np.float32)
    with emulate(target) as gpu:
        kernels.softmax[(10,)](source, whole[:, 100:878], 1600, 900, 778, BLOCK=1024)
    np.testing.assert_allclose(whole[:, 100:878], softmax(source.astype(float)), rtol=1e-5)
    assert not whole[:, :100].any()
    (launched,) = gpu.launches
    assert (launched.kernel.name, launched.grid, launched.result.findings) == ("softmax", (10, 1, 1), [])


@pytest.mark.parametrize("target", RECENT)
def test_layer_norm_on_bf16_torch_tensors(target):
    torch = pytest.importorskip("torch")
    source, gain, bias = (
        torch.from_numpy(normal(*shape, seed=n)).bfloat16() for n, shape in enumerate([(9, 300), (300,), (300,)])
    )
    with emulate(target):
        result = torch.empty_like(source, device=triton.runtime.driver.active.get_active_torch_device())
        kernels.layer_norm[(9,)](source, result, gain, bias, 300, 1e-5, BLOCK=512)
    torch.testing.assert_close(result, torch.nn.functional.layer_norm(source, (300,), gain, bias))


@pytest.mark.parametrize(
    ("target", "dtype"),
    [
        ("gfx90a", np.float16),
        ("gfx942", ml_dtypes.bfloat16),
        ("gfx942", ml_dtypes.float8_e4m3fnuz),
        ("gfx950", np.float16),
        ("gfx950", ml_dtypes.float8_e4m3fn),
    ],
)
def test_ragged_matmul_with_a_transposed_operand(target, dtype):
    a, b, c = normal(100, 150, dtype=dtype), normal(70, 150, dtype=dtype).T, np.zeros((100, 70), np.float32)
    with emulate(target) as gpu:
        kernels.matmul[2, 2](a, b, c, 100, 70, 150, strides(a), strides(b), TILE=64, DEPTH=64)
    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), atol=2e-3)
    assert any(each.family == "MAI" for each in gpu.launches[0].kernel.listing.instructions)


@pytest.mark.parametrize("target", RECENT)
def test_causal_attention(target):
    q, k, v = (normal(2, 192, 64, dtype=np.float16, seed=seed) for seed in range(3))
    out = np.zeros_like(q)
    with emulate(target):
        kernels.causal_attention[3, 2](q, k, v, out, 192, 0.125, TILE=64, WIDTH=64)
    scores = np.where(np.tri(192, dtype=bool), q.astype(float) @ k.astype(float).mT * 0.125, -np.inf)
    np.testing.assert_allclose(out, softmax(scores) @ v.astype(float), atol=3e-3)


@pytest.mark.parametrize(("target", "format_"), [("gfx950", "e2m1"), ("gfx950", "e4m3"), ("gfx942", "e2m1")])
def test_block_scaled_matmul(target, format_):
    dtype = ml_dtypes.float4_e2m1fn if format_ == "e2m1" else ml_dtypes.float8_e4m3fn
    a, b = normal(64, 256, dtype=dtype), normal(128, 256, dtype=dtype)
    a_scales, b_scales = (np.random.default_rng(rows).integers(125, 130, (rows, 8), np.uint8) for rows in (64, 128))
    codes = [each.view(np.uint8) for each in (a, b)]
    if format_ == "e2m1":
        codes = [each[:, ::2] | each[:, 1::2] << 4 for each in codes]
    c = np.zeros((64, 128), np.float32)
    with emulate(target):
        kernels.block_scaled_matmul[1, 2](codes[0], a_scales, codes[1], b_scales, c, 128, 256, format_, TILE=64)
    left, right = (x.astype(float) * np.repeat(2.0 ** (s - 127.0), 32, 1) for x, s in ((a, a_scales), (b, b_scales)))
    np.testing.assert_allclose(c, left @ right.T, atol=1e-2)


def test_autotuning_runs_each_configuration_and_leaves_no_choice_behind():
    values, total = np.arange(1000, dtype=np.int32), np.zeros(1, np.int32)
    with emulate("gfx942") as gpu:
        kernels.double_and_sum[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](values, total, np.int32(1000))
    np.testing.assert_array_equal(values, 2 * np.arange(1000))
    assert (total[0], len(gpu.launches)) == (999_000, 1)
    assert sorted(np.isfinite(times[0]) for times in kernels.double_and_sum.configs_timings.values()) == [0, 1, 1]
    assert kernels.double_and_sum.cache == {}


def test_a_finding_points_to_the_python_line():
    lines, first = inspect.getsourcelines(kernels.unmasked_fill.fn)
    line = first + next(index for index, text in enumerate(lines) if "overruns" in text)
    with emulate("gfx950"), pytest.raises(cdna_emu.KernelError) as caught:
        kernels.unmasked_fill[(1,)](np.zeros(100, np.float32), 2.5, BLOCK=128)
    assert "argument 0 (target)" in str(caught.value)
    assert f"triton_kernels.py:{line}" in str(caught.value)


def test_a_launch_can_be_traced_and_profiled_afterwards():
    values = np.zeros(128, np.float32)
    with emulate(keep_inputs=True) as gpu:
        kernels.unmasked_fill[(3,)](values, 2.5, BLOCK=128)
    (launched,) = gpu.launches
    values[:] = 7
    assert sum(1 for _ in launched.again().trace()) == launched.result.instructions
    assert launched.again().profile().instructions == launched.result.instructions
    assert (values == 7).all()
    with emulate() as gpu:
        kernels.unmasked_fill[(1,)](values, 2.5, BLOCK=128)
    with pytest.raises(cdna_emu.Error, match="keep_inputs"):
        gpu.launches[0].again()


def test_a_spin_lock():
    total = np.zeros(128, np.int32)
    with emulate():
        kernels.locked_add[(50,)](np.zeros(1, np.int32), total)
    np.testing.assert_array_equal(total, 50 * np.arange(128))


def test_a_kernel_that_was_warmed_up_first():
    source, result = normal(4, 64), np.zeros((4, 64), np.float32)
    with emulate():
        compiled = kernels.softmax.warmup(source, result, 64, 64, 64, BLOCK=64, grid=(1,))
        compiled._init_handles()
        assert 0 < compiled.n_regs <= 512
        compiled[4, 1, 1](source, result, 64, 64, 64, 64)
    np.testing.assert_allclose(result, softmax(source), rtol=1e-5)


def test_tensor_descriptors():
    torch = pytest.importorskip("torch")
    from triton.tools.tensor_descriptor import TensorDescriptor

    source, target = torch.arange(32.0 * 64).reshape(32, 64), torch.zeros(16, 16)
    with emulate():
        kernels.copy_tile[(1,)](*(TensorDescriptor.from_tensor(each, [16, 16]) for each in (source, target)))
    assert torch.equal(target, source[8:24, 16:32])


def test_printing_is_refused_by_name():
    with emulate(), pytest.raises(cdna_emu.KernelError, match="printf"):
        kernels.talkative[(1,)](np.zeros(1, np.int32))


def test_triton_is_as_it_was_afterwards():
    before = triton.runtime.JITFunction.run, triton.runtime.driver._active
    with emulate("gfx942"):
        with emulate("gfx950"):
            assert triton.runtime.driver.active.get_current_target().arch == "gfx950"
        assert triton.runtime.driver.active.get_current_target().arch == "gfx942"
    assert (triton.runtime.JITFunction.run, triton.runtime.driver._active) == before
