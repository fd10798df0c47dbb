"""What `--arg` takes, and what it refuses."""

import pickle
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from command_line import DOUBLE, X, folder, refusal, run  # noqa: F401
from snippets import PROLOGUE

# Copies the 32 bytes of arguments after the first pointer to that buffer.
ECHO = (
    PROLOGUE
    + """global_load_dword v2, v1, s[0:1] offset:8
s_waitcnt vmcnt(0)
global_store_dword v1, v2, s[8:9]
"""
)


def described(text, *arguments):
    """With metadata. Each argument is a name, a kind, a size and a type."""
    offsets = np.cumsum([0, *(size for _, _, size, _ in arguments)])
    listed = ", ".join(
        f"{{.name: {name}, .value_kind: {kind}, .offset: {at}, .size: {size}, .type_name: '{declared}'}}"
        for at, (name, kind, size, declared) in zip(offsets, arguments, strict=False)
    )
    return f"k:\n{text}.amdgpu_metadata\namdhsa.kernels:\n- {{.name: k, .args: [{listed}]}}\n.end_amdgpu_metadata\n"


TYPED = described(ECHO, ("out", "global_buffer", 8, "float*"), ("f", "by_value", 4, "float"), ("n", "by_value", 4, ""))


def options(*values):
    return [word for value in values for word in ("--arg", value)]


def made(value, *more):
    """The buffer that a value gives."""
    assert run("s_nop 0", "--arg", f"x={value}", "--save", "x=made.npy", *more).err == ""
    return np.load("made.npy")


def echoed(text, *words):
    assert run(text, "--block", 8, *words, "--save", "out=out.npy").err == ""
    return np.load("out.npy").tobytes()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("zeros:f32:2x3", np.zeros((2, 3), np.float32)),
        ("ones:int16:4", np.ones(4, np.int16)),
        ("full:f16:2:-1.5", np.full(2, -1.5, np.float16)),
        ("full:f32:2:0x7f800000", np.full(2, np.inf, np.float32)),
        ("iota:u8:300", np.arange(300).astype(np.uint8)),
        ("iota:i32:2x2:5:-3", np.array([[5, 2], [-1, -4]], np.int32)),
        ("iota:f64:3:step=0.5", np.array([0, 0.5, 1])),
        ("random:f32:4x4:seed=7", np.random.default_rng(7).standard_normal((4, 4)).astype(np.float32)),
    ],
)
def test_generators(value, expected):
    np.testing.assert_array_equal(made(value), expected, strict=True)


def test_random_values_follow_their_bounds_and_the_seed():
    assert set(made("random:i8:999:low=-2:high=2")) == {-2, -1, 0, 1}
    assert np.array_equal(made("random:f16:9", "--seed", 1), made("random:f16:9", "--seed", 1))
    assert not np.array_equal(made("random:f16:9", "--seed", 1), made("random:f16:9", "--seed", 2))


@pytest.mark.parametrize(
    ("name", "target", "kind"),
    [
        ("bf16", "gfx942", "bfloat16"),
        ("fp8", "gfx942", "float8_e4m3fnuz"),
        ("fp8", "gfx950", "float8_e4m3fn"),
        ("bf8", "gfx950", "float8_e5m2"),
        ("fp4", "gfx950", "float4_e2m1fn"),
        ("float8_e3m4", "gfx950", "float8_e3m4"),
    ],
)
def test_types_that_numpy_lacks(name, target, kind):
    array = np.arange(5).astype(getattr(ml_dtypes, kind))
    np.save("typed.npy", array)
    for value in (f"iota:{name}:5", f"typed.npy:{name}", "typed.npy"):
        assert made(value, "--target", target).tobytes() == array.tobytes()


def test_scalars_and_structs_are_laid_out_as_in_c():
    values = "out=zeros:u8:32", "i8:-2", "bf16:1.5", "(u8:1, (f64:0.25), bytes:abcd)"
    assert echoed(ECHO, *options(*values)) == struct.pack("<bxH4xB7xd2s6x", -2, 0x3FC0, 1, 0.25, b"\xab\xcd")


def test_null_and_a_buffer_passed_twice():
    null, first, again, other = struct.unpack(
        "<4Q", echoed(ECHO, *options("out=zeros:u8:32", "null", "a=x.npy", "@a", "x.npy"))
    )
    assert (null, again) == (0, first)
    assert other not in (0, first)


def test_a_pointer_inside_a_struct():
    text = described(DOUBLE, ("tensor", "by_value", 16, ""))
    assert run(text, "--arg", "(x.npy, i32:64)", "--save", "tensor.0=y.npy").status == 0
    assert np.array_equal(np.load("y.npy"), 2 * X)
    assert "the fields of a struct" in refusal(run(text, "--arg", "x.npy"))


@pytest.mark.parametrize("values", [("zeros:f32:8", "2", "-3"), ("n=-3", "out=zeros:f32:8", "f=2")])
def test_metadata_gives_sizes_and_names(values):
    assert echoed(TYPED, *options(*values))[:8] == struct.pack("<fi", 2, -3)


def test_packed_overrides_the_metadata():
    assert echoed(TYPED, "--packed", *options("out=zeros:u8:32", "i16:1", "i16:2"))[:4] == struct.pack("<2h", 1, 2)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["x.npy"], "takes 3 arguments, but --arg gave 1; its signature is k(out: pointer (float*), f: 4 bytes"),
        (["i32:1", "1", "1"], "takes a pointer here"),
        (["x.npy", "f64:1", "1"], "has 4 bytes"),
        (["zeros:f64:8", "1", "1"], "it holds f64, but the kernel declares float*"),
        (["x.npy", "n=1", "1"], "the kernel's n is argument 2"),
    ],
)
def test_arguments_that_do_not_fit_the_signature(values, cause):
    assert cause in refusal(run(TYPED, *options(*values)))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("5", "as in i32:5"),
        ("(x.npy, 0.5)", "as in f32:0.5"),
        ("i8:200", "from -128 to 127"),
        ("f16:1e9", "f16 holds numbers"),
        ("flaot32:1", "did you mean float32?"),
        ("zeroes:f32:4", "did you mean zeros?"),
        ("zeros:64", "a type and then a shape"),
        ("zeros:f32:-1", "not a shape"),
        ("zeros:f32:99999x99999", "at most 4 GiB"),
        ("iota:f16:70000", "f16 goes from"),
        ("(i32:1", "brackets"),
        ("(" * 40 + ")" * 40, "nest at most"),
        ("@y", "no buffer y"),
        ("absent.npy", "no file absent.npy"),
        ("x.npy:bf16", "holds f32, not bf16"),
    ],
)
def test_bad_values(value, cause):
    assert cause in refusal(run(DOUBLE, "--arg", value))


@pytest.mark.parametrize("array", [X.astype(">f4"), np.asfortranarray(X.reshape(4, 16))], ids=["swapped", "fortran"])
def test_any_order_of_bytes_or_axes(array):
    np.save("my array.npy", array)
    assert run(DOUBLE, "--arg", "x=my array.npy", "--save", "x=the result.npy").status == 0
    assert np.load("the result.npy").tobytes() == (2 * X).tobytes()


def test_numpys_default_float_is_pointed_out():
    np.save("wide.npy", np.arange(64.0))
    assert "note: argument 0 holds f64" in run(DOUBLE, "--arg", "wide.npy").err
    assert run(DOUBLE + "v_add_f64 v[4:5], 0, 0", "--arg", "wide.npy").err == ""


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: np.save(file, np.array([Trap()])), "pickled Python objects"),
        (lambda file: pickle.dump(Trap(), file), "is a pickle"),
        (lambda file: np.savez(file, x=X), "zip archive"),
        (lambda file: np.save(file, ["a"]), "holds text"),
        (lambda file: np.savetxt(file, X), "not a .npy file"),
        (lambda file: file.write(Path("x.npy").read_bytes()[:-1]), "is truncated"),
        (lambda file: file.write(Path("x.npy").read_bytes()[:30]), "header"),
        (lambda file: file.write(Path("x.npy").read_bytes() * 2), "several arrays"),
        (lambda file: None, "is empty"),
    ],
)
def test_files_that_are_no_array(write, cause):
    with open("bad.npy", "wb") as file:
        write(file)
    assert cause in refusal(run(DOUBLE, "--arg", "bad.npy"))
    assert not Path("unpickled").exists()
