import hashlib
import inspect
import json
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from toy_command import Files, Saved, rank

import headrow
from headrow import InputError


def test_groups_are_flattened_into_one_documented_signature():
    names = ["plots", "trait", "from_", "model", "folds", "share", "weight", "each_env", "seed", "jobs", "cluster"]
    assert list(inspect.signature(rank).parameters) == names
    assert "Annotated" not in str(inspect.signature(rank))
    assert rank.__doc__.startswith("Rank two lines.")
    assert "model: Models. Choose from: gblup, gxe." in rank.__doc__


def test_values_reach_the_function_in_their_groups_and_types():
    got = rank(["a.csv", "b.csv"], trait=2021, model="gxe", folds=np.int64(3), weight="a=b=2", from_="m").received
    assert got["files"] == Files(plots=("a.csv", "b.csv"), trait=("2021",))
    assert (got["saved"], got["model"], got["folds"], got["weight"]) == (Saved(from_="m"), ("gxe",), 3, {"a=b": 2.0})


def test_a_frame_is_one_value_and_none_is_the_default():
    frame = pd.DataFrame({"a": [1], "b": [2]})
    got = rank(plots=frame, trait=frame.columns, folds=None).received
    assert got["files"].plots[0] is frame
    assert (got["files"].trait, got["saved"], got["folds"]) == (("a", "b"), None, 5)


def test_a_series_of_numbers_is_a_table_and_one_of_text_is_a_list():
    files = {"phenotypes": pd.Series([1.0, 3.0, 2.0], [775, 12, 3]), "model": "line-mean"}
    assert headrow.predict(**files).predictions["line"].tolist() == ["12", "3", "775"]
    assert rank(pd.Series(["a.csv", "b.csv"])).received["files"].plots == ("a.csv", "b.csv")


@pytest.mark.parametrize(("positional", "keywords"), [(["plots.csv", "markers.csv"], {}), (["plots.csv"], {"K": 1})])
def test_a_wrong_call_lists_the_keywords(positional, keywords):
    with pytest.raises(TypeError, match=r"rank\(\): .* by name: plots, trait"):
        rank(*positional, **keywords)


def test_a_star_import_brings_the_commands():
    exec("from headrow import *", names := {})
    assert {*headrow.COMMANDS, "simulate", "InputError"} <= set(names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plots": None}, "--plots is needed"),
        ({"model": ["gxe", "bayes"]}, "Unknown --model 'bayes'. Choose from: gblup, gxe"),
        ({"folds": 1}, "--folds takes a whole number of at least 2, not '1'"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": "many"}, "not 'many'"),
        ({"share": float("nan")}, "of at least 0 and at most 1"),
        ({"weight": "yield"}, "--weight takes TRAIT=W"),
        ({"weight": {"yield": "high"}}, "--weight takes a number"),
        ({"each_env": "no"}, "True or False"),
        ({"jobs": 0}, "--jobs"),
    ],
)
def test_a_bad_value_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        rank(**{"plots": "a.csv"} | options)


def test_saving_writes_the_tables_and_the_record(tmp_path):
    (plots := tmp_path / "plots.csv").write_bytes(b"abc")
    saved = rank([plots, pd.DataFrame({"a": [1]})], seed=3).save(tmp_path / "out", report=False)
    assert {path.name for path in saved.folder.iterdir()} == {"ranks.csv", "run.json"}
    run = json.loads((saved.folder / "run.json").read_text())
    assert (run["command"], run["version"], run["options"]["seed"]) == ("rank", headrow.__version__, 3)
    assert run["options"]["plots"] == [str(plots), "a table of 1 row and 1 column"]
    assert run["inputs"] == [{"path": str(plots.resolve()), "bytes": 3, "sha256": hashlib.sha256(b"abc").hexdigest()}]
    assert run["notes"] == ["Dropped '[bold]L3' and <b>L4."]


def test_a_result_is_frozen_and_shows_itself():
    result = rank("a.csv")
    with pytest.raises(FrozenInstanceError):
        result.ranks = None
    assert ["小麦", "9803", "0.344"] in [row.split() for row in repr(result).splitlines()]
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
