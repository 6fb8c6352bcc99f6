"""Each command from Python, beside the same on the command line."""

from benchmarks.bench import Bench
from benchmarks.job import Agreement, Row, job


@job
def from_python(bench: Bench):
    folder = bench.simulated(lines=400, markers=2000, locations=4)
    markers = {"markers": str(folder / "markers.bed")}
    both = markers | {"phenotypes": str(folder / "phenotypes.csv")}
    calls = {
        "blues": ("blues.csv", {"plots": str(folder / "plots.csv")}),
        "kinship": ("kinship.csv", markers),
        "predict": ("predictions.csv", both),
        "evaluate": ("predictions.csv", both),
        "groups": ("groups.csv", both),
        "optimize": ("training.csv", markers | {"size": "20%"}),
        "backtest": ("backtest.csv", both),
        "allocate": ("allocation.csv", markers | {"envs": 3, "plots_per_env": "40%"}),
    }
    for command, (table, options) in calls.items():
        ours = bench.library(f"headrow.{command}(**{options!r}).save('.', report=False)")
        theirs = bench.headrow(command, *(f"--{name.replace('_', '-')}={value}" for name, value in options.items()))
        same = (ours.folder / table).read_bytes() == (theirs.folder / table).read_bytes()
        agreement = Agreement(f"{table} is {'the same' if same else 'different'}", same)
        yield Row(f"{command} from Python, 400 lines", ours, "the command line", theirs, agreement=agreement)
