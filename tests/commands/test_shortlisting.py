import zipfile

import numpy as np
import pandas as pd
import pytest

from headrow import journal
from headrow.commands.predict.shortlist import ShortlistOptions, make_shortlist, workbook
from headrow.data.kinship import Kinship
from headrow.errors import InputError
from headrow.io.containers import read_sheets
from headrow.training import shortlist as arithmetic

LINES = ["<script>", "=1+1", "24×37", "007", "1-2", "NA"]
YIELD = [9.0, 8.0, 7.0, 6.0, 5.0, 4.0]
HEIGHT = [120.0, 80.0, 100.0, 90.0, 110.0, 70.0]


def predictions(**traits):
    frames = [
        pd.DataFrame(
            {"trait": trait, "line": LINES, "env": "overall", "predicted": values, "se": np.nanstd(values) / 2}
        )
        for trait, values in (traits or {"yield": YIELD, "height": HEIGHT}).items()
    ]
    frame = pd.concat(frames, ignore_index=True)
    return frame.assign(breeding_value=-frame["predicted"], breeding_value_se=frame["se"])


def choose(frame=None, by="predicted", lower=(), kinship=None, **options):
    frame = predictions() if frame is None else frame
    return make_shortlist(ShortlistOptions(**options), frame, by, "overall", lower, kinship)


def chosen(*arguments, **options):
    return list(choose(*arguments, **options).chosen["line"])


def test_no_option_makes_no_shortlist():
    assert choose() is None


def test_one_trait_takes_the_best_in_its_direction():
    assert chosen(select="50%", weight={"yield": 1}) == LINES[:3]
    assert chosen(select=2, weight={"yield": 1}, by="breeding_value") == ["NA", "1-2"]
    for weight, lower in ((1, ["height"]), (-1, []), (-1, ["height"])):
        assert chosen(select=2, weight={"height": weight}, lower=lower) == ["NA", "=1+1"]


def test_the_index_weighs_standardised_predictions():
    found = choose(select=2, weight={"yield": 2, "Height": 1}, lower=["height"]).ranking.set_index("line")
    index = 2 * np.array(YIELD) / np.std(YIELD) - np.array(HEIGHT) / np.std(HEIGHT)
    np.testing.assert_allclose(found["index"][LINES], (index - index.mean()) / index.std())
    assert found["probability"].sum() == pytest.approx(2, abs=0.05)


def test_a_trait_that_is_all_but_noise_has_no_say_unless_it_is_alone():
    frame = predictions()
    frame.loc[frame["trait"] == "height", "se"] = 1000.0
    with journal.recording() as record:
        assert chosen(frame, select=2, lower=["height"]) == LINES[:2]
        assert chosen(frame, select=2, weight={"height": -1}) == ["NA", "=1+1"]
    assert "Left out of the shortlist's index" in record.notes[0]
    assert "little better than a draw" in record.notes[1]


def test_row_order_and_units_change_nothing():
    other = predictions(**{"yield": np.multiply(YIELD, 1000), "height": np.add(HEIGHT, 7)})
    columns = ["rank", "line", "index", "probability"]
    shuffled = choose(other.sample(frac=1, random_state=1), select=3).ranking
    pd.testing.assert_frame_equal(shuffled[columns], choose(select=3).ranking[columns])


def test_requirements_and_checks():
    result = choose(select=2, weight={"yield": 1}, require=("height <= 100",), check=("=1+1", "NA"))
    assert list(result.ranking["status"]) == [
        *("fails height <= 100", "check", "selected", "selected", "fails height <= 100", "check")
    ]
    assert "which 2 meet, replaces 1 line and gives up" in result.answer[-1]
    assert list(result.chosen["yield_vs_checks"]) == [1, 0]
    assert list(result.chosen["height_percent_of_checks"]) == pytest.approx([10000 / 75, 9000 / 75])


def test_blank_predictions_are_left_out_and_said():
    with journal.recording() as record:
        result = choose(predictions(grain=[np.nan, *YIELD[1:]]), select=1)
    assert list(result.chosen["line"]) == ["=1+1"]
    assert result.ranking["status"].iloc[-1] == "no prediction"
    assert "'<script>'" in record.notes[0]


@pytest.mark.parametrize(("offset", "batch"), [(0, 500), (5, 2)])
def test_a_relatedness_limit_passes_over_sibs_and_shows_its_cost(offset, batch, monkeypatch):
    monkeypatch.setattr(arithmetic, "BATCH", batch)
    families = Kinship(pd.Index(LINES), np.kron(np.eye(3), np.ones((2, 2))) + 0.2 * np.eye(6) + offset)
    result = choose(select=2, weight={"yield": 1}, max_relatedness=0.5, kinship=families)
    assert list(result.ranking["status"][:3]) == ["selected", "too close to <script>", "selected"]
    assert "gives up 25% of the gain: yield -0.500" in result.answer[-1]
    with journal.recording() as record:
        assert chosen(select=4, weight={"yield": 1}, max_relatedness=0.5, kinship=families) == LINES[::2]
    assert "Only 3 of the 4" in record.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": 7}, "from 1 to 6"),
        ({"select": "0%"}, "from 1 to 6"),
        ({"weight": {"oil": 1}}, "no trait 'oil'"),
        ({"weight": {"yield": 0}}, "no trait has a --weight"),
        ({"require": ("yield",)}, "in quotes"),
        ({"require": ("yield>10",)}, "from 4 to 9"),
        ({"check": ("Nobody",)}, "no line 'Nobody'"),
        ({"max_relatedness": 0.3}, "--markers or --kinship"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        choose(**options)


def test_the_workbook_keeps_names_as_text(tmp_path):
    result = choose(select=3, weight={"yield": 1})
    path = tmp_path / "shortlist.xlsx"
    workbook(result.chosen, result.ranking, ["=A remark"])[path.name](path)
    header, *rows = read_sheets(path)["All lines"]
    sheet = pd.DataFrame(rows, columns=header, dtype=object)
    assert list(sheet["Line"]) == LINES
    assert list(sheet["yield"]) == YIELD
    with zipfile.ZipFile(path) as archive:
        sheets = [archive.read(f"xl/worksheets/sheet{number}.xml").decode() for number in (1, 2, 3)]
    assert all('state="frozen"' in sheet and "<autoFilter" in sheet for sheet in sheets[:2])
    assert not any("<f>" in sheet for sheet in sheets)
