"""Every library program matches NumPy and is clean under the checks."""

import numpy as np
import pytest
from library_cases import assert_correct, random_case, run

from cdna_emu.programs import PROGRAMS

EVERY_TARGET = [(name, target) for name, program in PROGRAMS.items() for target in program.targets]
FEATURES = [
    *[("buffer_resource", {"dtype": "i8", "width": width}) for width in (1, 2, 4, 8, 16)],
    ("buffer_resource", {"n": 0}),
    ("buffer_resource", {"dtype": "f64", "width": 2, "n": 33}),
    *[("buffer_load_to_lds", {"dtype": "i8", "width": width}) for width in (1, 2, 4, 16)],
    ("scatter_gather", {"layout": "row_major", "scope": "block", "block_y": 1, "block_z": 1, "clip": False}),
    ("scatter_gather", {"layout": "col_major", "scope": "warp", "use_offset": True, "block_y": 4}),
    ("scatter_gather", {"layout_rows": 3, "layout_columns": 5, "block_y": 3, "block_z": 1, "target": "gfx908"}),
    ("scatter_gather", {"block_x": 8, "block_y": 3, "block_z": 5, "scope": "block", "target": "gfx908"}),
    ("scatter_gather", {"block_x": 8, "block_y": 3, "block_z": 5, "scope": "block", "target": "gfx942"}),
    ("scatter_gather", {"dtype": "i8", "width": 4, "clip": True}),
    ("scatter_gather", {"dtype": "f64", "width": 2, "clip": True}),
    ("scatter_gather", {"dtype": "f32", "out_dtype": "bf16", "width": 4, "clip": False}),
    ("scatter_gather", {"dtype": "bf16", "out_dtype": "f16", "clip": True}),
    ("scatter_gather", {"dtype": "f16", "out_dtype": "f32", "width": 4, "clip": False}),
    ("load_matrix", {"dtype": "f32"}),
    *[("load_matrix", {"dtype": dtype, "blocks": blocks}) for dtype in ("f16", "bf16") for blocks in (1, 16)],
    ("mma_op_gemm", {"target": "gfx942", "dtype": "bf16", "transpose_b": False, "swizzle": True, "block_n": 64}),
    ("mma_op_gemm", {"target": "gfx950", "dtype": "bf16", "k_group_size": 1, "transpose_b": True, "block_m": 128}),
    ("mma_op_gemm", {"target": "gfx950", "dtype": "f16", "k_group_size": 2, "swizzle": False, "block_k": 128}),
    ("block_scaled_gemm", {"dtype": "mxfp6", "b_dtype": "same", "stages": 2, "k_group_size": 2, "k": 896}),
    ("block_scaled_gemm", {"dtype": "mxfp4", "b_dtype": "same", "stages": 4, "k": 1152}),
    ("block_scaled_gemm", {"dtype": "mxbf8", "b_dtype": "mxbf6"}),
]


def named(value):
    return "-".join(f"{key}={each}" for key, each in value.items()) if isinstance(value, dict) else value


@pytest.mark.parametrize(("name", "target"), EVERY_TARGET)
def test_defaults_on_every_target(name, target):
    assert_correct(PROGRAMS[name].prepare(target))


@pytest.mark.parametrize(("name", "fixed"), FEATURES, ids=named)
def test_each_feature_with_the_other_options_at_random(name, fixed):
    assert_correct(random_case(name, 1, **fixed))


@pytest.mark.parametrize("name", [name for name, program in PROGRAMS.items() if program.options])
def test_random_shapes(name):
    """Only sizes change, so the code is translated once."""
    program = PROGRAMS[name]
    sizes = {"m", "n", "k", "rows", "columns", "groups", "threads", "skip", "tile_row", "tile_col", "padding"}
    fixed = {key: option.default for key, option in program.options.items() if key not in sizes}
    kernel = program.prepare().kernel
    for seed in range(12):
        case = random_case(name, seed, target=program.default_target, dtype=program.dtypes[0], **fixed)
        assert_correct(case, kernel)


@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (64, 64, 64), (65, 63, 65), (3, 130, 7)])
def test_gemm_at_the_edges_of_its_tiles(m, n, k):
    assert_correct(PROGRAMS["mma_op_gemm"].prepare(m=m, n=n, k=k))


def test_the_padded_transpose():
    assert_correct(PROGRAMS["lds_transpose"].prepare(padded=True, rows=70, columns=130))


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_comparison_fails_without_a_launch(name):
    assert not PROGRAMS[name].prepare().compare().passed


@pytest.mark.parametrize(
    ("name", "sizes", "output"),
    [
        ("first_mfma", {}, "d"),
        ("mma_op_gemm", {"m": 64, "n": 64}, "c"),
        ("block_scaled_gemm", {"m": 64, "n": 64}, "c"),
        ("lds_transpose", {"rows": 64}, "dst"),
    ],
)
def test_the_comparison_fails_a_transposed_result(name, sizes, output):
    case = PROGRAMS[name].prepare(**sizes)
    run(case)
    result = case.arguments[output]
    result[:] = result.T.copy()
    assert case.compare().mismatches > 0.9 * result.size


@pytest.mark.parametrize(
    ("name", "operand"), [("mma_op_gemm", "a"), ("block_scaled_gemm", "a"), ("block_scaled_gemm", "sfb")]
)
def test_the_comparison_fails_when_two_columns_of_k_change_places(name, operand):
    case = PROGRAMS[name].prepare()
    array = case.arguments[operand]
    array[:, [0, 1]] = array[:, [1, 0]]
    run(case)
    assert case.compare().mismatches > case.arguments["c"].size / 2


def test_a_nan_is_a_mismatch_and_is_named():
    case = PROGRAMS["first_mfma"].prepare()
    run(case)
    case.arguments["d"][3, 5] = np.nan
    assert str(case.compare()).startswith("1 of 256 elements differ from NumPy; d[3, 5] is nan and should be ")


def test_the_seed_decides_the_inputs():
    first, again, other = (PROGRAMS["vector_add"].prepare(seed=seed).arguments["a"] for seed in (5, 5, 6))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
