"""The page of `cdna-emu trace --html`, in Chromium."""

import numpy as np
import pytest
from tracing import SHAPES, command, launch_of, matrix_arguments, number, snippet_arguments

from cdna_emu.trace.elements import element

pytest_plugins = ["browser"]

LOOP = """s_mov_b32 s12, 3
    v_mov_b32 v2, v0
    v_cmpx_gt_u32 vcc, 40, v0
again:
    v_add_u32 v2, s12, v2
    s_sub_u32 s12, s12, 1
    s_cmp_lg_u32 s12, 0
    s_cbranch_scc1 again
"""


@pytest.fixture
def page_of(capsys, tmp_path, open_page):
    def make(*arguments, status=0):
        assert command(capsys, "trace", *arguments, "--html", tmp_path / "t.html")[0] == status
        return open_page(tmp_path / "t.html")

    return make


def lanes(page, index, mark=""):
    return page.locator(f'#grid tr[data-index="{index}"] td{mark}')


def numbers(cells):
    return [number(text) for cell in cells.all_text_contents() for text in cell.split()]


def test_stepping_both_ways_marks_what_changes(page_of, tmp_path):
    page, ids = page_of(*snippet_arguments(LOOP, tmp_path), "--block", 128), np.arange(64)
    assert page.is_disabled("#back")
    page.click('.line[data-line="10"]')
    assert page.inner_text("#count") == "step 9 of 20"
    assert numbers(lanes(page, 2)) == (ids + 3 * (ids < 40)).tolist()
    assert (lanes(page, 2, ".changed").count(), lanes(page, 2, ".idle").count()) == (40, 24)
    lanes(page, 2).nth(7).hover()
    assert page.inner_text("#status") == "v2, lane 7: 10 (u32, 0x0000000a), was 7"
    page.click("#forward")
    assert "s_sub_u32" in page.inner_text(".line.current")
    assert page.text_content("#scalars .changed") == "s122"
    assert page.locator("#grid .changed").count() == 0
    page.click('.line[data-line="10"]')
    assert numbers(lanes(page, 2))[0] == 5
    page.keyboard.press("ArrowLeft")
    assert numbers(lanes(page, 2))[0] == 3
    page.select_option("#wave", label="wave 1")
    assert (page.inner_text("#count"), numbers(lanes(page, 2))) == ("step 12 of 20", (ids + 64).tolist())
    page.click("#first")
    assert lanes(page, 2).count() == 0
    page.click("#last")
    assert "not taken" in page.inner_text("#effects")


def test_the_grid_is_right_where_filters_skip_steps(page_of, tmp_path):
    page = page_of(*snippet_arguments(LOOP, tmp_path), "--lines", "again", "--lanes", "1")
    page.click("#last")
    assert numbers(lanes(page, 1)) == list(range(0, 256, 4))
    lanes(page, 2).nth(1).hover()
    assert page.inner_text("#status").endswith("7 (u32, 0x00000007), was 6")
    page.check("#only")
    assert page.locator("#grid tbody tr").count() == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_matrix_instruction_shows_its_operands(page_of, tmp_path, shape):
    arguments, expected = matrix_arguments(shape, tmp_path)
    page = page_of(*arguments)
    assert page.is_hidden("#matrices")
    page.click("#next-matrix")
    for name, matrix in expected.items():
        shown = numbers(page.locator(f".{name} td"))
        np.testing.assert_allclose(shown, np.hstack(matrix).ravel(), atol=6e-3 * abs(matrix).max(), err_msg=name)
    block, row, column = len(expected["D"]) - 1, 3, 2
    page.locator(".D tbody tr").nth(row).locator("td").nth(4 * block + column).hover()
    assert numbers(page.locator(".A .lit")) == expected["A"][block, row].tolist()
    assert numbers(page.locator(".B .lit")) == expected["B"][block, :, column].tolist()
    value, status = expected["D"][block, row, column], page.inner_text("#status")
    assert float(status.split(" = ")[1].split(",")[0]) == value
    assert f"{'a3' if shape == '32x32x8' else 'v27'}, lane {4 * block + column}" in status
    assert numbers(page.locator("#grid .pointed")) == [pytest.approx(value, rel=1e-3)]
    lanes(page, 4).nth(1).hover()
    assert "holds A[1][0]" in page.inner_text("#status")
    assert page.locator(".A .lit").count() == (4 if "scale_A" in expected else 2)
    if "scale_A" in expected:
        page.locator(".A tbody tr").nth(2).locator("td").nth(40).hover()
        assert f"to {expected['A'][0, 2, 40] * expected['scale_A'][0, 2, 1]:g}, in" in page.inner_text("#status")


def test_the_script_decodes_each_type_as_numpy_does(open_page, tmp_path):
    bits = np.random.default_rng(0).integers(0, 1 << 32, 1024, np.uint32)
    bits[:12:4] = 0x7C000001, 0x8000FC00, 0x7F800000
    launch = launch_of("v_lshlrev_b32 v1, 4, v0\nglobal_load_dwordx4 v[6:9], v1, s[8:9]", buffer=bits, target="gfx950")
    (tmp_path / "t.html").write_text(launch.trace().html(), "utf-8")
    page = open_page(tmp_path / "t.html")
    page.click("#last")
    for name in ("f16", "bf16", "f32", "f64", "fp8", "bf8", "fp6", "bf6", "fp4", "e8m0", "i4", "i8", "u16", "i32"):
        page.select_option("#type", name)
        kind = element(name, launch.kernel.module.target)
        rows = [lanes(page, 6 + part).all_text_contents() for part in range(kind.unit)]
        shown = [
            [number(text) for text in " ".join(cells).replace("↑", "").split()] for cells in zip(*rows, strict=True)
        ]
        with np.errstate(invalid="ignore"):
            expected = kind.decode(bits[:256].reshape(64, 4)[:, : kind.unit].copy().view(np.uint8)).astype(float)
        np.testing.assert_allclose(shown, expected, rtol=5e-3, err_msg=name)


def test_users_text_stays_text_and_a_fault_is_shown(page_of, tmp_path):
    markup = "</script><img src=x onerror=alert(1)> $title"
    path = tmp_path / "<img src=y>.s"
    path.write_text(f"s_nop 0 ; {markup}\nglobal_load_dword v1, v0, s[2:3]")
    page = page_of(path, status=1)
    assert markup in page.inner_text(".line.current")
    assert page.inner_text("#file") == path.name
    page.click("#forward")
    assert "fault: lane 0" in page.inner_text(".fault #effects")
    assert page.locator("img").count() == 0


def test_a_long_trace_is_cut_and_says_so_in_a_notebook(open_page, tmp_path):
    trace = launch_of(LOOP.replace("s12, 3", "s12, 600")).trace()
    assert trace._repr_html_() == trace._repr_html_()
    assert trace.finish().instructions == 8 + 4 * 600
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{trace._repr_html_()}', "utf-8")
    frame = open_page(tmp_path / "cell.html").frame_locator("iframe")
    frame.locator("#last").click()
    assert frame.locator("#count").inner_text() == "step 2000 of 2000"
    assert "first 2,000" in frame.locator("#note").inner_text()
