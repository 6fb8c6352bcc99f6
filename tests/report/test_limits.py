import json

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import leaves_list, linkage

from headrow.io.headings import decimals, heading
from headrow.report import figures, page
from headrow.report.table import table_json


@pytest.mark.parametrize(
    ("values", "places"),
    [([1, 2], 0), ([0.12345, 0.6], 3), ([7546.2, 8061.7], 0), ([6.1234, 7.5], 2), ([101.21, 102.9], 2), ([np.nan], 0)],
)
def test_digits_suit_the_values(values, places):
    assert decimals(pd.Series(values, dtype=float)) == places


def test_headings_keep_a_trait_name_as_it_is():
    found = map(heading, ["pearson_se", "breeding_value", "pH_top_predicted_se"])
    assert list(found) == ["Correlation SE", "Breeding value", "pH_top SE"]


def test_a_long_table_keeps_the_top_of_every_trait_and_says_so():
    frame = pd.DataFrame({"trait": np.repeat(["a", "b"], 5000), "rank": np.tile(np.arange(5000), 2)})
    text, remark = table_json(frame, 10_000)
    traits, ranks = (column["values"] for column in json.loads(text))
    assert len(text) < 11_000
    assert ranks == [*range(traits.count("a"))] * 2
    assert f"{len(ranks):,} of 10,000 rows" in remark


def test_a_large_result_makes_a_small_page():
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product(
        [["a", "b"], map(str, range(10)), range(1, 10_001)], names=["trait", "env", "rank"]
    )
    frame = keys.to_frame(index=False).assign(line=lambda rows: "Line " + rows["rank"].astype(str))
    frame = frame.assign(predicted=-frame["rank"] / 7, se=rng.random(len(frame)), reliability=rng.random(len(frame)))
    text = page.render("predict", {"predictions": frame}, question="", answer=[], notes=[], methods="", run={}).decode()
    assert len(text.encode()) < 15e6
    assert "of 200,000 rows" in text
    assert "of 10,000 lines, taken at random" in text


def test_the_heatmap_is_in_the_order_of_the_tree():
    points = np.random.default_rng(0).normal(size=(30, 5))
    tree, lines = linkage(points, "ward"), pd.Index([f"L{number}" for number in range(30)], name="line")
    tables = {
        "kinship": pd.DataFrame(points @ points.T, lines, lines),
        "structure": pd.DataFrame({"line": lines}),
        "tree": pd.DataFrame(tree, columns=["left", "right", "height", "size"]),
    }
    cells, order = figures("kinship", tables)["heatmap"].data[0], leaves_list(tree)
    assert list(cells.x) == list(lines[order])
    np.testing.assert_allclose(cells.z, points[order] @ points[order].T, atol=0.006)
