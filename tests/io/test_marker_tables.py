import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from marker_files import assert_same_calls, by_line, coded, panel, table, text

from headrow import journal
from headrow.errors import InputError
from headrow.io.markers import holds_markers, read_markers
from headrow.io.sheets.frame import FrameSheet

PANEL = replace(panel(), lines=pd.Index(["NA", "1.1", "1.10", "007", "7", "Añil×2", *(f"P {n}" for n in range(24))]))
CLEAN = table(PANEL)
ROWS = by_line(PANEL, coded(PANEL, [0, 1, 2, "NA"]))
FRAME = pd.DataFrame(PANEL.dosages(), PANEL.lines, PANEL.names)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "markers.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_markers([tmp_path / "markers.csv"], **options)

    return read


def transposed(rows, corner):
    return text([corner, *row[1:]] if row[0] == "line" else row for row in zip(*rows, strict=True))


SAVED = {
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "decimal commas": text(by_line(PANEL, coded(PANEL, ["0,0", "1,0", "2,0", "#N/A"])), ";"),
    "quoted decimal commas": text(by_line(PANEL, coded(PANEL, ['"0,0"', '"1,0"', '"2,0"', ""]))),
    "title rows": "Genotypes, spring run\nLab:,North,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty column": text([*row[:5], "", *row[5:]] for row in ROWS),
    "empty first column": text(["", *row] for row in ROWS),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "all quoted": text([f'"{cell}"' for cell in row] for row in ROWS),
    "padded": CLEAN.replace(",", ", "),
    "R's write.table": text(([f'"{row[0]}"', *row[1:]][row is ROWS[0] :] for row in ROWS), " "),
    "row numbers": text([number or "", *row] for number, row in enumerate(ROWS)),
    "notes beside": text(
        [row[0], "F7" if n else "family", *row[1:], "a b" if n else "notes"] for n, row in enumerate(ROWS)
    ),
    "map rows": text([ROWS[0], ["", *[1] * 30, *[2] * 30], ["cM", *range(60)], *ROWS[1:]]),
    "a row of means": CLEAN + text([["Mean", *np.nanmean(PANEL.dosages(), axis=0)]]),
    "a map of unusual names": text(
        [row[0], *([1, 5000 * n] if n else ["Chr_v4", "Pos_v4"]), *row[1:]]
        for n, row in enumerate(zip(*ROWS, strict=True))
    ).replace("line", "marker"),
    "markers in rows": transposed(ROWS, "SNP"),
    **{f"missing as {code}": text(by_line(PANEL, coded(PANEL, [0, 1, 2, code]))) for code in (-1, -9, -999, 5, 9, "*")},
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_a_table(read, way):
    assert_same_calls(read(SAVED[way]), PANEL)


def test_workbook_with_a_title_and_another_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"line": ["a", "b"], "yield": [41.5, 38.2]}).to_excel(book, sheet_name="trial", index=False)
        FRAME.to_excel(book, sheet_name="calls", index_label="line", startrow=2)
        book.sheets["calls"].write(0, 0, "Spring run")
    assert_same_calls(read_markers([tmp_path / "book.xlsx"]), PANEL)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.rename_axis("line").reset_index(),
        FRAME.rename_axis("id").reset_index().set_axis(range(90, 0, -3)),
        FRAME.astype("Int64"),
        FRAME.T.rename_axis("marker"),
        FRAME.replace({0: "AA", 1: "AB", 2: "BB"}),
    ],
)
def test_frames_are_read_and_left_unchanged(frame):
    before = frame.copy()
    assert_same_calls(read_markers([frame]), PANEL)
    pd.testing.assert_frame_equal(frame, before)


def test_fractional_dosages_keep_their_value(read):
    dosages = np.random.default_rng(0).uniform(0, 2, PANEL.calls.shape)
    for shift in (0, -1):
        np.testing.assert_allclose(read(text(by_line(PANEL, dosages + shift))).calls, dosages, atol=1e-6)


@pytest.mark.parametrize(("spelling", "dosages"), [([0, 0, 1], [0, 0, 2]), ([0, 0.5, 1], [0, 1, 2])])
def test_zero_to_one_spans_the_homozygotes(read, spelling, dosages):
    markers = read(text(by_line(PANEL, coded(PANEL, [*spelling, "NA"]))))
    np.testing.assert_array_equal(markers.calls, coded(PANEL, [*dosages, -1]).astype(int))


def test_a_third_allele_is_a_missing_call(read):
    with journal.recording() as log:
        assert read("line,s,t\na,AA,CC\nb,AG,CC\nc,GG,CC\nd,AT,CC\n").calls.T.tolist() == [[0, 1, 2, -1], [0] * 4]
    assert "more than two alleles at 1 marker" in log.notes[0]


def test_repeated_marker_names_are_kept_apart(read):
    assert read("line,s,s,t\na,0,1,2\nb,2,0,1\n").names.tolist() == ["s", "s#2", "t"]


def test_orientation_by_known_lines_names_or_calls_and_else_refused(read):
    even = replace(PANEL, calls=np.random.default_rng(0).integers(3, size=PANEL.calls.shape, dtype=np.int8))
    rows = by_line(even, even.calls)
    with pytest.raises(InputError, match="could be read two ways"):
        read(transposed(rows, "id"))
    assert_same_calls(read(transposed(rows, "line"), lines=["P 1", "P 2"]), even)
    named = replace(even, names=pd.Index([f"S1_{10_000 + position}" for position in range(60)]))
    assert_same_calls(read(transposed(by_line(named, named.calls), "")), named)
    assert_same_calls(read(transposed(ROWS, "")), PANEL)
    assert_same_calls(read(CLEAN.removeprefix("line")), PANEL)


def with_cell(cell, spelling=(0, 1, 2, "NA")):
    cells = coded(PANEL, list(spelling))
    cells[8, 3] = cell
    return text(by_line(PANEL, cells))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.partition("\n")[0], "no calls"),
        (CLEAN.partition("\n")[2], "no header"),
        (text(row[1:] for row in ROWS), "no column of names"),
        (CLEAN[:-30], "row 31: found"),
        (gzip.compress(CLEAN.encode())[:-30], "truncated"),
        (CLEAN.replace("P 2,", ","), "after 'P 1', has no name"),
        (text([*row[: 60 if row[0] == "P 2" else 61], ""] for row in ROWS), "row 10: found"),
        ("line,s,t,u\na,0,,2\nb,1,1,2\nc,2,0,1,\n", "row 4: found 5 cells"),
        (with_cell("1,1"), "row 10: found 62 cells"),
        (with_cell("two"), "row 10, column 'q3x': found 'two'"),
        (with_cell("AG.", ["AA", "AG", "GG", "NN"]), "row 10, column 'q3x'"),
        ("a,b,line\nAA,CC,x\nAG,CT,y\nAA,TT,z\n", "no column of names"),
        (with_cell("inf"), "row 10, column 'q3x'"),
        (with_cell(4), "line 'P 2', marker 'q3x'"),
        (with_cell(22), "line 'P 2', marker 'q3x'"),
        (with_cell(-3), "line 'P 2', marker 'q3x'"),
        (with_cell("AG"), "line 'P 2', marker 'q3x'"),
        (with_cell(1, ["AA", "AG", "GG", "NN"]), "line 'P 2', marker 'q3x'"),
        (with_cell("AAAG", ["AA", "AG", "GG", "NN"]), "line 'P 2', marker 'q3x'"),
        (with_cell("T", "AHB-"), "line 'P 2', marker 'q3x'"),
        (with_cell(1, [0, 1, 2, 3]), "--ploidy"),
        (with_cell(1, [1, 1, 2, ""]), "only 1 and 2"),
        (with_cell(1, [0, 0, 1, -1]), "two ways"),
        ("line,a,b\na,1.2,0.1\nb,0.1,0.9\n", "--kinship"),
        ("line,env,yield\na,north,41.5\nb,north,38\n", "no columns of marker calls"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_refusals_name_the_file_and_the_place(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert "markers.csv" in str(caught.value)


def test_other_kinds_of_table_are_not_recognised():
    rng, lines = np.random.default_rng(0), [f"v{number}" for number in range(60)]
    assert holds_markers(FrameSheet(FRAME, "the frame"))
    assert not holds_markers(FrameSheet(pd.DataFrame(rng.uniform(0, 1, (60, 60)), lines, lines), "the frame"))
    assert not holds_markers(
        FrameSheet(pd.DataFrame(rng.uniform(2, 7, (60, 9)), lines, list("abcdefghi")), "the frame")
    )


def test_markers_less_their_means_are_refused_though_they_stay_above_minus_one():
    with pytest.raises(InputError, match="mean of 0"):
        read_markers([(FRAME - FRAME.mean()) / 2])


@pytest.mark.parametrize("form", [{}, {"na_rep": "NA"}, {"sep": ";", "decimal": ","}, {"float_format": "%.3f"}])
def test_dosages_with_many_digits(read, monkeypatch, form):
    monkeypatch.setattr("headrow.io.sheets.text.BLOCK_SIZE", 2000)
    dosages = FRAME * np.random.default_rng(0).uniform(0.9, 1, FRAME.shape)
    np.testing.assert_allclose(read(dosages.rename_axis("line").to_csv(**form)).dosages(), dosages, atol=5e-4)


def test_nullable_integers_are_calls():
    assert_same_calls(read_markers([FRAME.astype("Int8")]), PANEL)


def test_statistics_beside_the_calls_are_no_lines_but_a_line_may_be_named_so(read):
    named = FRAME.rename(index={"P 22": "Mean", "P 23": "PIC"})
    shares = np.linspace(0.1, 0.4, FRAME.shape[1])
    wide = named.T.rename_axis("marker").assign(MAF=shares, CallRate=100, Het=0, n_missing=40 * shares)
    for found in (read(wide.to_csv()), read(wide.T.rename_axis("line").to_csv())):
        assert_same_calls(found, replace(PANEL, lines=named.index))


def test_a_plate_is_no_marker_and_an_entry_number_no_name(read):
    numbered = FRAME.set_axis(range(30, 0, -1)).rename_axis("line").assign(plate=1).reset_index()
    assert_same_calls(read(numbered.rename_axis("entry").to_csv()), replace(PANEL, lines=numbered["line"].astype(str)))


def test_a_wide_frame_of_booleans_is_read_whole():
    calls = np.random.default_rng(0).random((30, 300)) < 0.5
    frame = pd.DataFrame(calls, [f"L{number}" for number in range(30)]).add_prefix("m")
    assert read_markers([frame]).calls.tolist() == (2 * calls).tolist()
