"""`cdna-emu layout`, as a user runs it."""

import csv
import io
import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from cdna_emu.isa.matrix.catalog import TRANSPOSE_READS, find_matrix_op, matrix_ops
from cdna_emu.isa.matrix.layout import layout
from cdna_emu.isa.targets import TARGETS
from cdna_emu.tools.cli import main
from cdna_emu.tools.layout import show
from cdna_emu.tools.layout.answers import formula_listings
from cdna_emu.tools.layout.subject import Modifiers, Subject, find_subject
from cdna_emu.tools.layout.tables import lane_map

SMALL, PLAIN, SCALED = "v_mfma_f32_4x4x4_16b_f16", "v_mfma_f32_32x32x8_f16", "v_mfma_scale_f32_16x16x128_f8f6f4"
SPARSE, READ = "v_smfmac_f32_16x16x32_f16", "ds_read_b64_tr_b16"
DOCS = Path(__file__).parents[2] / "docs"
SUBJECTS = [
    *(Subject(op) for target in TARGETS for op in matrix_ops(target).values()),
    *map(Subject, TRANSPOSE_READS.values()),
    find_subject(SCALED, None, Modifiers(2, 0, 4, 1, 3)),
    find_subject(SPARSE, None, Modifiers(abid=2)),
]


@pytest.fixture
def run(capsys, monkeypatch):
    def run_layout(arguments, columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        assert main(["layout", *shlex.split(arguments)]) == 0
        return capsys.readouterr().out

    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return run_layout


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_every_printed_formula_gives_the_layout_both_ways():
    for subject in SUBJECTS:
        for operand in subject.distinct_operands():
            forward, backward = ("\n".join(listing) for listing in formula_listings(subject, operand))
            block, row, column = np.indices(operand.lanes.shape)
            first = dict(zip(operand.axes, (row * operand.spans[0], column * operand.spans[1]), strict=True))
            last = {axis: first[axis] + span - 1 for axis, span in zip(operand.axes, operand.spans, strict=True)}
            register, lane, low_bit, _ = np.moveaxis(operand.places, -1, 0)
            wanted = {"item": operand.items} if operand.in_memory else {"register": register, "low_bit": low_bit}
            for indices in (first, last):
                place = {"block": block, "low_bit": 0, **indices}
                exec(forward, place)
                assert all(np.all(place[name] == value) for name, value in {**wanted, "lane": lane}.items()), forward
            element = {"lane": lane, "item": place["item"], "block": 0}
            exec(backward, element)
            assert all(np.all(element[name] == value) for name, value in {**first, "block": block}.items()), backward


def test_every_lane_map_can_be_read_back_into_the_layout():
    def numbers(text):
        found = [int(number) for number in re.findall(r"\d+", text)]
        return range(found[0], found[-1] + 1)

    for subject in SUBJECTS:
        for operand in subject.distinct_operands():
            table = lane_map(operand, range(operand.blocks))
            texts = [[cell.text for cell in row] for row in table.rows]
            seen, block = np.zeros(operand.lanes.shape, bool), 0
            for row in texts[table.head :]:
                for column in range(table.keys, len(row)):
                    labels = {line[table.keys - 1]: line[column] for line in texts[: table.head - 1]}
                    labels |= zip(texts[table.head - 1], row[: table.keys], strict=False)
                    block = int(labels.get("block") or block)
                    spans = zip(operand.axes, operand.spans, strict=True)
                    area = (block, *np.ix_(*([n // span for n in numbers(labels[axis])] for axis, span in spans)))
                    assert np.all(operand.lanes[area] == int(row[column]))
                    assert operand.in_memory or set(operand.places[area][..., 0].flat) <= set(numbers(labels["reg"]))
                    seen[area] = True
            assert seen.all()


def test_the_list_names_every_instruction(run):
    names = re.findall(r"^  ((?:v|ds)_\w+)", run("--target gfx950"), re.MULTILINE)
    assert names == [*matrix_ops("gfx950"), *TRANSPOSE_READS]
    assert len(json.loads(run("--format json"))["instructions"]) == 20 + 27 + 46 + 68 + 4
    assert re.findall(r"v_\w+", run("32x32x8 --target gfx942")) == [PLAIN, "v_mfma_f32_32x32x8_bf16"]


def test_the_description_has_the_figures_of_amds_calculator(run):
    text = rows(run("v_mfma_f32_4x4x1f32 --target gfx90a --describe"))
    assert "Encoding VOP3P-MAI, opcode 66 (0x42)" in text
    assert "Operations 512, or 256 a cycle for each CU" in text
    assert "VALU overlap 4 cycles" in text


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (f"{PLAIN} --element A[5,7]", ["A[5,7] 37 v1 31:16"]),
        (f"{PLAIN} -C --element 13,5", ["C[13,5] 37 v5 all"]),
        (f"{SMALL.upper()} --element d:5,1,2", ["D[5][1,2] 22 v1 all"]),
        (f"{SMALL} --element A[0,0] --block 7 --cbsz 2 --abid 1", ["A[7][0,0] 20 v0 15:0"]),
        (f"{PLAIN} -B --lane 37 --register v1", ["B[6,5] 37 v1 15:0", "B[7,5] 37 v1 31:16"]),
        (f"{SCALED} --element scale_B[70,3] --scale-b-byte 2", ["scale_B[64-95,3] 35 v0 23:16"]),
        (f"{SCALED} --element B[37,1] --blgp fp6", ["B[37,1] 17 v[0:1] 35:30"]),
        (f"{SPARSE} --element index[4,13] --abid 3", ["index[4,12-15] 20 v0 31:28"]),
        ("v_mfma_f64_16x16x4_f64 -D --lane 18 --register 5", ["D[9,2] 18 v[4:5] all"]),
        (f"{READ} --element source[1][2,5]", ["source[1][2,5] 25 addr[1] all"]),
    ],
)
def test_single_look_ups(run, arguments, expected):
    assert rows(run(arguments))[-len(expected) :] == expected


def test_a_lane_that_a_broadcast_skips(run):
    assert "reads no element" in run(f"{SMALL} -A --lane 0 --cbsz 2 --abid 1")
    assert "0-3 from 1, 4-7 from 5" in run(f"{SMALL} -A --lane 0 --cbsz 2 --abid 1")


def test_the_inputs_of_an_output(run):
    text = rows(run(f"{PLAIN} --lane 37 --register 5 --inputs"))
    assert "D[13,5] = C[13,5] + sum of A[13,k] * B[k,5]" in text
    assert text[-1] == "7 v1{45}.[31:16] v1{37}.[31:16]"
    assert "= -C[1][2,3] + sum of -A[1][2,k] * B[1][k,3]" in run(
        "v_mfma_f64_4x4x4_4b_f64 --blgp 5 --element D:1,2,3 --inputs"
    )
    records = json.loads(run(f"{SCALED} --element D[6,9] --inputs --format json"))["elements"]
    assert [record["lane"] for record in records if record["operand"] == "scale_A"] == [6, 22, 38, 54]
    assert len(records) == 2 + 2 * (128 + 4)


def test_whole_tables_both_ways(run):
    by_element = list(csv.reader(io.StringIO(run(f"{PLAIN} -A --table elements --format csv"))))
    assert (by_element[0][8], by_element[6][0], by_element[6][8]) == ("k=7", "i=5", "v1{37}.[31:16]")
    turned = list(csv.reader(io.StringIO(run(f"{PLAIN} -A --table elements --format csv --transpose"))))
    assert turned == [list(column) for column in zip(*by_element, strict=True)]
    by_lane = list(csv.DictReader(io.StringIO(run(f"{SMALL} -A --table lanes --cbsz 2 --abid 1 --format csv"))))
    assert (by_lane[0]["v1.[15:0]"], by_lane[21]["v1.[15:0]"]) == ("-", "A[4-7][1,2]")


@pytest.mark.parametrize("form", ["csv", "json"])
def test_records_hold_the_whole_layout(run, form):
    text = run(f"{SMALL} -B --blgp 3 --format {form}")
    records = json.loads(text)["elements"] if form == "json" else csv.DictReader(io.StringIO(text))
    places = np.full((16, 4, 4, 4), -1)
    for record in records:
        position = tuple(int(record[field]) for field in ("block", "row", "column"))
        places[position] = [record[field] for field in ("register", "lane", "low_bit", "width")]
    np.testing.assert_array_equal(places, layout(find_matrix_op(SMALL), "B", blgp=3))


@pytest.mark.parametrize(
    "question", ["", "--describe", "--formula", "--table lanes", "--lane 3 --inputs", "--transpose"]
)
@pytest.mark.parametrize("name", [SMALL, SPARSE, READ])
def test_every_question_has_every_format(run, name, question):
    def answer(form):
        return run(f"{name} {question} --format {form}")

    assert json.loads(answer("json"))["instruction"]["name"] == name
    assert len(list(csv.reader(io.StringIO(answer("csv"))))) > 1
    assert name in ElementTree.fromstring(answer("svg")).findtext("{*}title")
    assert answer("asciidoc").count("|===") % 2 == 0
    markdown = answer("markdown")
    assert markdown.startswith(f"## {name}")
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        assert len({line.count("|") for line in table.splitlines()}) == 1


@pytest.mark.parametrize("columns", [80, 160])
@pytest.mark.parametrize("question", ["", "--describe", "--table lanes", "--table elements", "--lane 3 --inputs"])
@pytest.mark.parametrize("name", [SMALL, PLAIN, SCALED])
def test_text_fits_the_terminal(run, name, question, columns):
    lines = run(f"{name} {question}", columns).splitlines()
    assert max(map(len, lines)) <= columns
    assert all(line == line.rstrip() for line in lines)


def test_colour_adds_nothing_but_colour(run, monkeypatch):
    plain = run(PLAIN)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    coloured = run(PLAIN)
    assert "\x1b[36m" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mfma_f32_32x32x8_f16", f"did you mean {PLAIN}?"),
        ("ds_read_tr_b16", f"did you mean {READ}?"),
        (f"{READ} --target gfx942", "needs gfx950"),
        (f"{READ} --cbsz 1", "takes no matrix modifiers"),
        ("3x3x3", "has the shape 3x3x3"),
        ("--lane 0", "--lane needs an instruction"),
        (f"{PLAIN} --element A[32,0]", "i 32 is out of range: A has i 0 to 31"),
        (f"{PLAIN} --element A[0,-1]", "k -1 is out of range"),
        (f"{PLAIN} --element 3,5", "is not an element"),
        (f"{PLAIN} --lane 64", "lane 64 is out of range"),
        (f"{PLAIN} -A --register 2", "A has register 0 to 1"),
        (f"{PLAIN} --block 1", "has block 0 only"),
        (f"{PLAIN} --operand E", "its operands are A, B, C, D"),
        (f"{PLAIN} --scale-a-byte 1", "has no scales"),
        (f"{SCALED} --scale-a-byte 4", "byte 0, 1, 2 or 3"),
        (f"{SMALL} --cbsz fp4", "is a number, not fp4"),
        (f"{PLAIN} --inputs", "needs an output"),
        (f"{PLAIN} --element A[0,0] --inputs", "explains elements of D"),
        (f"{PLAIN} --formula --lane 0", "different questions"),
        (f"{PLAIN} --html missing/folder/page.html", "No such file"),
    ],
)
def test_bad_input_is_named(capsys, arguments, message):
    assert main(["layout", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_show_prints_the_tables_outside_a_notebook(run):
    assert repr(show(SMALL, cbsz=1)) == run(f"{SMALL} --cbsz 1", 120).rstrip()


def test_the_manual_shows_what_the_command_prints(run, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    manual = (DOCS / "layouts.md").read_text("utf-8")
    examples = re.findall(r"^\$ cdna-emu layout (.*?)(?: > (\S+))?\n((?:.*\n)*?)(?=[$`])", manual, re.MULTILINE)
    assert len(examples) >= 6
    for arguments, picture, shown in examples:
        assert run(arguments) == ((DOCS.parent / picture).read_text("utf-8") if picture else shown), arguments
