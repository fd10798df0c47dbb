"""The layout page, by hovering and clicking in Chromium."""

import pytest

from cdna_emu.tools.cli import main
from cdna_emu.tools.layout import show
from cdna_emu.tools.pages import build_page

pytest_plugins = ["browser"]


@pytest.fixture
def layout_page(open_page, tmp_path):
    def write_and_open(arguments):
        assert main(["layout", *arguments.split(), "--html", str(tmp_path / "layout.html")]) == 0
        return open_page(tmp_path / "layout.html")

    return write_and_open


def element(name):
    return f'[data-element="{name}"]'


def lit(page, kind):
    return set(page.eval_on_selector_all(f".lit[data-{kind}]", f"cells => cells.map(cell => cell.dataset.{kind})"))


def pointed(page):
    return page.inner_text("#pointed").split("\n")


def test_an_element_of_d_lights_its_row_its_column_and_their_registers(layout_page):
    page = layout_page("v_mfma_f32_32x32x8_f16")
    page.hover(element("D 13 5"))
    assert lit(page, "element") == {"D 13 5"} | {f"A 13 {k}" for k in range(8)} | {f"B {k} 5" for k in range(8)}
    sources = {f"{place} {item}" for place in ("A 13", "A 45", "B 5", "B 37") for item in range(4)}
    assert lit(page, "slot") == {"D 37 5"} | sources
    assert pointed(page) == ["D[13, 5]", "lane 37 · v5"]
    page.hover("h1")
    assert lit(page, "element") == set()


def test_a_register_lights_its_element_and_the_outputs_that_it_feeds(layout_page):
    page = layout_page("v_mfma_f32_32x32x8_f16")
    page.hover('[data-slot="A 37 3"]')
    assert pointed(page) == ["A[5, 7]", "lane 37 · v1 · bits 31:16"]
    assert lit(page, "element") == {"A 5 7"} | {f"{row} {j}" for row in ("D 5", "B 7") for j in range(32)}


def test_a_click_pins_and_keys_move(layout_page):
    page = layout_page("v_mfma_f32_16x16x16_f16")
    page.click(element("D 3 0"))
    page.hover("h1")
    for key in ("ArrowDown", "ArrowLeft"):
        page.keyboard.press(key)
    assert pointed(page) == ["D[4, 0]", "lane 16 · v0"]
    page.keyboard.press("Escape")
    assert lit(page, "slot") == set()


def test_blocks_and_broadcasts(layout_page):
    page = layout_page("v_mfma_f32_4x4x4_16b_f16 --cbsz 2 --abid 1")
    page.click("#blocks button >> nth=7")
    page.click(element("A 1 0"))
    assert pointed(page) == ["A[7][1, 0]", "lane 21 · v0 · bits 15:0"]
    page.select_option('[name="cbsz, abid"]', "0, 0")
    assert pointed(page) == ["A[7][1, 0]", "lane 29 · v0 · bits 15:0"]
    page.select_option('[name="blgp"]', index=3)
    page.hover('[data-slot="B 2 0"]')
    assert pointed(page)[0] == "B[12][0, 2]"
    assert page.inner_text('#blocks [aria-pressed="true"]') == "12"


def test_switching_target_instruction_and_format(layout_page):
    page = layout_page("v_mfma_f32_32x32x8f16 --target gfx908")
    page.select_option("#target", "gfx950")
    assert page.input_value("#instruction") == "v_mfma_f32_32x32x8_f16"
    page.select_option("#instruction", "v_mfma_scale_f32_16x16x128_f8f6f4")
    page.click(element("A 2 80"))
    assert pointed(page) == ["A[2, 80]", "lane 18 · v4 · bits 7:0"]
    assert "scale_A 34 0" in lit(page, "slot")
    page.select_option('[name="cbsz"]', "4: fp4")
    assert pointed(page) == ["A[2, 80]", "lane 34 · v2 · bits 3:0"]
    assert "32 cycles" in page.inner_text("#summary")
    page.select_option('[name="blgp"]', "2: fp6")
    assert "16 cycles" in page.inner_text("#summary")


def test_sparse_indices_and_transposing_reads(layout_page):
    page = layout_page("v_smfmac_f32_16x16x32_f16 --abid 7 --target gfx950")
    page.hover(element("index 4 3"))
    assert pointed(page) == ["index[4, 12-15]", "lane 20 · v0 · bits 31:28"]
    page.select_option("#instruction", "ds_read_b64_tr_b16")
    page.hover(element("result 2 5"))
    assert lit(page, "slot") == {"result 5 2", "source 9 1"}


def test_a_notebook_cell_holds_a_working_page(open_page, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text("<meta charset=utf-8>" + show("v_mfma_f32_16x16x4_f32", blgp=2)._repr_html_(), "utf-8")
    frame = open_page(notebook).frame_locator("iframe")
    frame.locator(element("B 0 3")).hover()
    assert frame.locator("#pointed span").inner_text() == "lane 35 · v0"


def test_text_in_a_page_stays_text(open_page, tmp_path, monkeypatch):
    text = "</script><!-- <script> </title> <b>$data & \u2028 ü"
    package = tmp_path / "page_under_test"
    package.mkdir()
    parts = {"__init__.py": "", "p.html": "<p></p>", "p.css": "", "p.js": 'document.querySelector("p").append(DATA)'}
    for name, content in parts.items():
        (package / name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "p.html").write_text(build_page(package.name, "p", text, text), "utf-8")
    page = open_page(tmp_path / "p.html")
    assert (page.text_content("p"), page.text_content("title")) == (text, text)
