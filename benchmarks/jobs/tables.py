"""Reading phenotypes, kinships and pedigrees, through `inspect`, which does little else."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.job import Row, job
from headrow.io.csv_writer import write_csv


def _kinship(bench: Bench, lines: int) -> Path:
    def make(folder: Path) -> None:
        factor = np.random.default_rng(0).normal(size=(lines, 1000))
        names = pd.Index([f"L{number}" for number in range(lines)], name="line")
        write_csv(pd.DataFrame((factor @ factor.T / 1000).round(6), names, names), folder / "kinship.csv")

    return bench.made(f"kinship_table{lines}", make) / "kinship.csv"


@job
def inspect_tables(bench: Bench):
    """Time is linear in records. A kinship's text is square in lines, and its check cubic."""
    ours = bench.headrow("inspect", bench.public("soynam/phenotypes.csv.gz"))
    yield Row("inspect: SoyNAM's 62,572 records", ours, *bench.floor(1, 1))
    usual, large = (
        bench.headrow("inspect", bench.simulated(lines=lines, markers=100, traits=4, locations=6) / "plots.csv")
        for lines in (2000, 20_000)
    )
    yield Row("inspect: ten times the plots", large, "2,000 lines in 6 trials", usual, 1 / 10)
    usual, large = (bench.headrow("inspect", _kinship(bench, lines)) for lines in (500, 5000))
    yield Row("inspect: a kinship of ten times the lines", large, "500 lines", usual, 1 / 100)


@job
def hybrids_from_parents(bench: Bench):
    records = bench.public("maize_hybrids/phenotypes.csv")
    parents = [bench.public(f"maize_hybrids/markers_{group}.csv.gz") for group in ("dent", "flint")]
    timing = bench.headrow("predict", "--phenotypes", records, "--pedigree", records, "--markers", *parents)
    yield Row("predict: 1,254 hybrids from 209 parents x 35,478 markers", timing, *bench.floor(209, 35_478))
