"""Reading markers, imputing them, and `kinship`."""

import gzip
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pandas as pd

from benchmarks.bench import Skip, write_plink
from benchmarks.job import Agreement, Row, close, correlated, job, slow_job
from headrow.data.markers import MISSING, spans
from headrow.io.markers import read_markers

# How each format spells the dosages 0, 1 and 2, and a missing call, with the separator that follows.
GT = ["0/0\t", "0/1\t", "1/1\t", "./.\t"]
GT_AND_DEPTHS = ["0/0:12,0:12:99\t", "0/1:5,4:9:87\t", "1/1:0,7:7:21\t", "./.:0,0:0:.\t"]
VCF_LABELS = "1\t{0}\tM{0}\tA\tG\t.\tPASS\t.\t"
HAPMAP = "rs#\talleles\tchrom\tpos\tstrand\tassembly#\tcenter\tprotLSID\tassayLSID\tpanelLSID\tQCcode"


def random_calls(lines, markers):
    """Blocks of markers x lines, with 2% of calls missing."""
    rng = np.random.default_rng(0)
    for span in spans(markers, lines, 2**22):
        frequency = rng.uniform(0.04, 0.96, (span.stop - span.start, 1))
        draws = rng.random((len(frequency), lines), np.float32)
        calls = (draws < 1 - (1 - frequency) ** 2).astype(np.int8) + (draws < frequency**2)
        calls[rng.random(calls.shape, np.float32) < 0.02] = MISSING
        yield calls


def write_rows(path, header, labels, rows, spelling):
    """`labels` is a template of the cells before each row's calls, in which {0} is the row's number."""
    cells = np.array(spelling, "S")
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        file.write(header.encode())
        for number, row in enumerate(rows, 1):
            file.write(labels.format(number).encode() + cells[row].tobytes().replace(b"\0", b"")[:-1] + b"\n")


def names(prefix, number, separator):
    return "".join(f"{separator}{prefix}{position}" for position in range(1, number + 1)) + "\n"


def vcf_header(lines):
    formats = [("GT", 1, "String"), ("AD", "R", "Integer"), ("DP", 1, "Integer"), ("GQ", 1, "Integer")]
    formats += [("DS", "A", "Float")]
    header = "##fileformat=VCFv4.2\n##contig=<ID=1>\n"
    header += "".join(f'##FORMAT=<ID={key},Number={size},Type={kind},Description="">\n' for key, size, kind in formats)
    return header + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT" + names("L", lines, "\t")


def vcf(bench, lines, markers, fields="GT", name="markers.vcf"):
    header, labels = vcf_header(lines), VCF_LABELS + fields + "\t"
    rows = (row for block in random_calls(lines, markers) for row in block)
    spelling = GT if fields == "GT" else GT_AND_DEPTHS
    folder = f"vcf_{lines}_{markers}_{len(fields)}_{name}"
    return bench.made(folder, lambda folder: write_rows(folder / name, header, labels, rows, spelling)) / name


def vcf_of_dosages(bench, lines, markers, places):
    def make(folder):
        rng = np.random.default_rng(0)
        spelling = [f"{GT[round(dosage)][:3]}:{dosage:.{places}f}\t" for dosage in rng.uniform(0, 2, 20_000)]
        rows = (rng.integers(len(spelling), size=lines) for _ in range(markers))
        write_rows(folder / "markers.vcf", vcf_header(lines), VCF_LABELS + "GT:DS\t", rows, spelling)

    return bench.made(f"vcf_dosages_{lines}_{markers}_{places}", make) / "markers.vcf"


def reading(bench, path):
    return bench.library(
        "import numpy\nfrom headrow.io.markers import read_markers\n"
        f"numpy.save('dosages.npy', read_markers([{str(path)!r}]).calls.T)"
    )


def same_dosages(ours, theirs):
    return close(*(np.load(timing.folder / "dosages.npy")[::10] for timing in (ours, theirs)), 0)


@job
def read_vcf(bench):
    if not find_spec("cyvcf2"):
        raise Skip("cyvcf2 is not installed")
    for markers, fields in ((100_000, "GT"), (20_000, "GT:AD:DP:GQ")):
        path = vcf(bench, 2000, markers, fields)
        ours, theirs = reading(bench, path), bench.python("cyvcf2_dosages.py", path)
        yield Row(f"read a VCF, 2,000 x {markers:,}, {fields}", ours, "cyvcf2", theirs, 3, same_dosages(ours, theirs))
    for places in (3, 9):
        path = vcf_of_dosages(bench, 2000, 20_000, places)
        ours, theirs = reading(bench, path), bench.python("cyvcf2_dosages.py", path, "DS")
        title = f"read a VCF, 2,000 x 20,000, DS with {places} decimals"
        yield Row(title, ours, "cyvcf2", theirs, 2, same_dosages(ours, theirs))


@job
def read_csv(bench):
    for name, target in (("rice_indica", 5), ("soynam", 2)):
        path = bench.public(f"{name}/markers.csv.gz")
        ours, theirs = reading(bench, path), bench.python("pandas_dosages.py", path)
        yield Row(f"read {name}'s marker CSV", ours, "pandas", theirs, target, same_dosages(ours, theirs))


@job
def formats(bench):
    """`kinship` on one panel in each format, beside its floor."""
    lines, markers = 1000, 20_000

    def make(folder):
        calls = np.vstack(list(random_calls(lines, markers)))
        header = HAPMAP + names("L", lines, "\t")
        labels = "M{0}\tA/G\t1\t{0}\t+" + "\tNA" * 6 + "\t"
        write_rows(folder / "HapMap.txt", header, labels, calls, ["AA\t", "AG\t", "GG\t", "NN\t"])
        header = "# fjFile = GENOTYPE\n" + names("M", markers, "\t")
        write_rows(folder / "Flapjack.txt", header, "L{0}\t", calls.T, ["A\t", "A/G\t", "G\t", "-\t"])
        header = "DNA \\ Assay" + names("M", markers, ",")
        write_rows(folder / "Intertek.csv", header, "L{0},", calls.T, ["A:A,", "A:G,", "G:G,", "Uncallable,"])
        header = "AlleleID,SNP,CallRate" + names("L", lines, ",")
        write_rows(folder / "DArT.csv", header, "M{0},9:A>G,0.98,", calls, ["0,", "2,", "1,", "-,"])
        write_rows(folder / "table.csv", "line" + names("M", markers, ","), "L{0},", calls.T, ["0,", "1,", "2,", ","])
        header = "FID IID PAT MAT SEX PHENOTYPE" + names("M", markers, " ")
        write_rows(folder / "PLINK.raw", header, "0 L{0} 0 0 0 -9 ", calls.T, ["0 ", "1 ", "2 ", "NA "])
        write_rows(folder / "PLINK.ped", "", "0 L{0} 0 0 0 -9 ", calls.T, ["A A ", "A G ", "G G ", "0 0 "])
        (folder / "PLINK.map").write_text("".join(f"1 M{number} 0 {number}\n" for number in range(markers)))
        write_plink(as_frame(read_markers([folder / "table.csv"])), folder / "PLINK.bed")

    folder, floor = bench.made("marker_formats", make), bench.floor(lines, markers)
    first = bench.headrow("kinship", "--markers", vcf(bench, lines, markers))
    yield Row("kinship, 1,000 x 20,000, VCF", first, *floor)
    expected = first.table("kinship.csv", index_col=0)
    tables = ("table.csv", "HapMap.txt", "Flapjack.txt", "DArT.csv", "Intertek.csv")
    for name in (*tables, "PLINK.bed", "PLINK.ped", "PLINK.raw"):
        ours = bench.headrow("kinship", "--markers", folder / name)
        agreement = close(ours.table("kinship.csv", index_col=0), expected, 1e-6)
        yield Row(f"kinship, 1,000 x 20,000, {name}", ours, *floor, agreement=agreement)


def as_frame(markers):
    return pd.DataFrame(markers.dosages(), markers.lines, markers.names)


@job
def kinship_soynam(bench):
    source = bench.public("soynam/markers.csv.gz")
    folder = bench.made("soynam_bed", lambda folder: write_plink(as_frame(read_markers([source])), folder / "soy.bed"))
    ours = bench.headrow("kinship", "--markers", folder / "soy.bed")
    options = ["--make-rel", "square", "--threads", bench.threads, "--memory", 2000]
    theirs = bench.peer("plink2", "--bfile", folder / "soy", *options)
    # plink2 standardises each marker and compares two lines where both are called, so the two are alike, not equal.
    mine = ours.table("kinship.csv", index_col=0, nrows=300)
    lines = pd.read_csv(theirs.folder / "plink2.rel.id", sep="\t", dtype=str)["IID"]
    other = pd.read_csv(theirs.folder / "plink2.rel", sep="\t", names=lines, nrows=300)
    yield Row("kinship, SoyNAM's PLINK files", ours, "plink2", theirs, 2, correlated(mine, other[mine.columns], 0.9))


def first_soynam_lines(bench):
    def make(folder):
        with gzip.open(source) as file:
            (folder / "markers.csv").write_bytes(b"".join(islice(file, 1001)))

    source = bench.public("soynam/markers.csv.gz")
    return bench.made("soynam_1000", make) / "markers.csv"


@job
def knn(bench):
    ours = bench.headrow("kinship", "--markers", first_soynam_lines(bench), "--impute", "knn")
    errors, commonest = ours.table("imputation.csv")["error_rate"]
    accuracy = Agreement(f"{errors:.1%} wrong; commonest call {commonest:.1%}", errors <= commonest / 2)
    yield Row("kinship --impute knn, 1,000 SoyNAM lines", ours, *bench.floor(1000, 4312), agreement=accuracy)


@job
def em(bench):
    path = first_soynam_lines(bench)
    ours, theirs = (
        bench.headrow("kinship", "--markers", path, "--impute", "em"),
        bench.r("rrblup_em.R", path, needs="rrBLUP"),
    )
    agreement = correlated(*(timing.table("kinship.csv", index_col=0) for timing in (ours, theirs)), 0.9999)
    yield Row("kinship --impute em, 1,000 SoyNAM lines", ours, "rrBLUP", theirs, 10, agreement)


@slow_job
def half_a_million_markers(bench):
    usual, large = (
        bench.headrow("kinship", "--markers", vcf(bench, 2000, markers, name="markers.vcf.gz"))
        for markers in (50_000, 500_000)
    )
    yield Row("kinship, a VCF of 2,000 x 500,000", large, "a tenth of the markers", usual, 1 / 10, megabytes=3000)
