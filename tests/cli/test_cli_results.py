"""`--expect` and `--save`."""

import errno
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from command_line import DOUBLE, X, folder, refusal, run  # noqa: F401


def compare(actual, expected, *words):
    np.save("actual.npy", actual)
    np.save("expected.npy", expected)
    return run("s_nop 0", "--arg", "x=actual.npy", "--expect", "x=expected.npy", *words)


@pytest.mark.parametrize(
    ("actual", "expected", "words", "status"),
    [
        ([1.0, np.nan, np.inf], [1.0, np.nan, np.inf], "", 0),
        ([100.5], [100.0], "", 1),
        ([100.5], [100.0], "--rtol 0.006", 0),
        ([100.5], [100.0], "--rtol 0.002 --atol 0.2", 1),
        ([100.5], [100.0], "--rtol 0.002 --atol 0.4", 0),
        ([np.nan], [1.0], "--atol 1e300", 1),
        ([1.0], [np.inf], "--rtol 1", 1),
        ([2**60], [2**60 + 1], "", 1),
        ([[1, 2], [3, 4]], [1, 2, 3, 4], "", 0),
        (np.zeros((2, 3)), np.zeros((3, 2)), "", 2),
        ([1], [1, 1], "", 2),
    ],
)
def test_comparisons(actual, expected, words, status):
    assert compare(actual, expected, *words.split()).status == status


def test_a_mismatch_says_where():
    expected = np.zeros((8, 8), np.float32)
    expected[2:4, 1:5], expected[3, 2] = 1, 9
    message = compare(np.zeros((8, 8), np.float32), expected).err
    assert "8 of 64 elements" in message
    assert "all of them lie in x[2:4, 1:5]" in message
    assert "the largest error is 9: x[3, 2] is 0.0 and should be 9.0" in message


def test_raw_bits_are_compared_as_numbers_only_with_a_type():
    ones = np.ones(4, ml_dtypes.bfloat16)
    assert compare(ones, ones).status == 0
    assert "x.npy:bf16" in refusal(compare(ones, np.ones(4)))
    assert run("s_nop 0", "--arg", "x=actual.npy:bf16", "--expect", "x=expected.npy").status == 0


def test_inputs_change_only_when_saved_over():
    assert run(DOUBLE, "--arg", "x=x.npy").status == 0
    assert np.array_equal(np.load("x.npy"), X)
    Path("x.npy").chmod(0o640)
    Path("link.npy").symlink_to("x.npy")
    assert run(DOUBLE, "--arg", "x=x.npy", "--save", "x=link.npy").status == 0
    assert np.array_equal(np.load("x.npy"), 2 * X)
    assert Path("x.npy").stat().st_mode & 0o777 == 0o640


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.name != "k.s"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DOUBLE.replace("s_waitcnt vmcnt(0)", ""), ""),
        (DOUBLE, "--block 65"),
        (DOUBLE, "--expect x=zeros:f32:64"),
    ],
    ids=["finding", "fault", "mismatch"],
)
def test_a_failed_run_writes_nothing(text, words):
    before = files()
    done = run(text, "--arg", "x=x.npy", "--save", "x=x.npy", "--save", "x=new.npy", *words.split())
    assert (done.status, files()) == (1, before)
    assert "new.npy was not written" in done.err


@pytest.mark.parametrize(("failure", "status"), [(OSError(errno.ENOSPC, "full"), 2), (KeyboardInterrupt(), 130)])
def test_a_failed_save_changes_no_file(failure, status, monkeypatch):
    failures = iter([None, failure])

    def save(file, array):
        file.write(b"half")
        if error := next(failures):
            raise error

    before = files()
    monkeypatch.setattr(np, "save", save)
    done = run(DOUBLE, "--arg", "x=x.npy", "--save", "x=x.npy", "--save", "x=new.npy")
    assert (done.status, files()) == (status, before)


@pytest.mark.parametrize(
    ("destination", "cause"),
    [
        ("y=y.npy", "no buffer y"),
        ("y.npy", "as in c=c.npy"),
        ("x=absent/y.npy", "no folder"),
        ("x=.", "a folder"),
        ("x=k.s", "overwrite the kernel"),
    ],
)
def test_bad_destinations_are_refused_before_the_run(destination, cause):
    assert cause in refusal(run("s_trap 2", "--arg", "x=x.npy", "--save", destination))
