"""What a report adds to a command, and the demo."""

from benchmarks.job import Agreement, Row, job

MOST_BYTES = 15e6


def with_report(bench, title, command, *arguments):
    """A report may add a second or a fifth, whichever is more."""
    bare, ours = (bench.headrow(command, *arguments, report=report) for report in (False, True))
    size = (ours.folder / "report.html").stat().st_size
    target = bare.seconds / max(bare.seconds + 1, 1.2 * bare.seconds)
    small = Agreement(f"a page of {size / 1e6:.1f} MB", size < MOST_BYTES)
    return Row(f"{command} with its report, {title}", ours, "--no-report", bare, target, small)


@job
def small(bench):
    folder = bench.simulated()
    files = ("--phenotypes", folder / "phenotypes.csv", "--markers", folder / "markers.csv")
    yield with_report(bench, "120 lines", "evaluate", *files)
    yield Row("demo", bench.headrow("demo", report=True), *bench.floor(300, 600))


@job
def soynam(bench):
    markers = ("--markers", bench.public("soynam/markers.csv.gz"))
    files = ("--phenotypes", bench.public("soynam/phenotypes.csv.gz"), *markers)
    yield with_report(bench, "SoyNAM", "kinship", *markers)
    yield with_report(bench, "SoyNAM", "predict", *files, "--select", "5%")
    yield with_report(bench, "SoyNAM", "evaluate", *files, "--model", "line-mean")


@job
def field_maps(bench):
    plots = bench.public("maize_drops/plots.csv.gz")
    yield with_report(bench, "maize_drops", "blues", "--plots", plots, "--spatial", "none")
