"""A frame as the JSON from which the page makes a sortable, searchable table."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from headrow.arrays import Ints
from headrow.io.headings import decimals, heading

MOST_COLUMNS = 100


def table_json(frame: pd.DataFrame, most_bytes: int) -> tuple[str, str]:
    """The JSON, and a sentence that says so if it holds only a part of the frame."""
    part = frame.iloc[:, :MOST_COLUMNS].dropna(axis=1, how="all")
    if "trial" in part and "env" in part and (part["trial"] == part["env"]).all():
        part = part.drop(columns="trial")
    probe = part.iloc[:: len(part) // 50 + 1]
    row_bytes = len(probe.to_json(orient="values", double_precision=3)) / max(len(probe), 1)
    part, remark = _first_rows(part, int(most_bytes / row_bytes))
    if frame.shape[1] > MOST_COLUMNS:
        remark += f" Only the first {MOST_COLUMNS} of {frame.shape[1]:,} columns are here."
    traits = part.groupby("trait", observed=True).indices if "trait" in part else {"": slice(None)}
    columns = ",".join(_column(str(name), values, traits) for name, values in part.items())
    return f"[{columns}]", remark


def _first_rows(frame: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    if len(frame) <= most:
        return frame, ""
    if "trait" not in frame:
        return frame.head(most), f"Only the first {most:,} of {len(frame):,} rows are here."
    traits = frame.groupby("trait", sort=False, observed=True)
    part = traits.head(max(1, most // traits.ngroups))
    return part, f"Only {len(part):,} of {len(frame):,} rows are here: the first of each trait."


def _column(name: str, values: pd.Series, traits: Mapping[str, Ints | slice]) -> str:
    """Traits differ in their units, so where a table has several, each has its own number of decimals."""
    places: dict[str, int] = {}
    if is_float_dtype(values):
        numbers = values.to_numpy(float, na_value=np.nan)
        places = {trait: decimals(numbers[rows]) for trait, rows in traits.items()}
    about = {"name": name, "heading": heading(name), "places": places, "numeric": is_numeric_dtype(values)}
    listed = values.to_json(orient="values", double_precision=max(places.values(), default=0))
    return f'{json.dumps(about)[:-1]},"values":{listed}}}'
