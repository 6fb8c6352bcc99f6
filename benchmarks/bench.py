"""What a job works with: whole processes timed on the same threads, and inputs made once."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

import headrow
from headrow.io.csv_writer import write_csv

HERE = Path(__file__).parent
THREAD_SETTINGS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")] + ["VECLIB_MAXIMUM_THREADS"]
SHORT = 2.0  # A run of fewer seconds is noisy: the best of three counts.


class Skip(Exception):
    """The job cannot run here, for the reason given."""


class Failure(Exception):
    """A timed command ended with an error."""


@dataclass(frozen=True)
class Timing:
    """One process, which ran in `folder` and left its files there. Its output is in log.txt."""

    seconds: float
    megabytes: float
    folder: Path

    def table(self, name: str, **options) -> pd.DataFrame:
        names = dict.fromkeys(("line", "env"), str)
        return pd.read_csv(self.folder / name, dtype=names, keep_default_na=False, na_values=["", "NA"], **options)

    def times(self, factor: float) -> "Timing":
        """For a peer that did a fraction of the work: say so in its name."""
        return replace(self, seconds=self.seconds * factor)

    def inner(self) -> "Timing":
        """The seconds that the process clocked itself and wrote to seconds.txt, without its start and its reading."""
        return replace(self, seconds=float((self.folder / "seconds.txt").read_text()))


@dataclass(frozen=True)
class Bench:
    """data: the folder of public data sets. work: where inputs and outputs go, and peers' timings are remembered."""

    data: Path
    work: Path
    threads: int = 1

    def public(self, name: str) -> Path:
        if not (self.data / name).exists():
            raise Skip(f"{name} is not in the data folder")
        return self.data / name

    def on(self, threads: int) -> "Bench":
        if threads > (os.cpu_count() or 1):
            raise Skip(f"it needs {threads} cores")
        return replace(self, threads=threads)

    def headrow(self, command: str, *arguments: object, report: bool = False) -> Timing:
        """The command line, with its results in the timing's folder."""
        saving = [] if command == "inspect" else ["--out", ".", "--report" if report else "--no-report"]
        return self._best([sys.executable, "-m", "headrow", command, *arguments, *saving])

    def library(self, code: str) -> Timing:
        """Python code that calls the library, after `import headrow`."""
        return self._best([sys.executable, "-c", f"import headrow\n{code}"])

    def peer(self, program: str, *arguments: object) -> Timing:
        """A program on the PATH. It is run once for each work folder."""
        if not (found := shutil.which(program)):
            raise Skip(f"{program} is not on the PATH")
        words = [found, *arguments]
        return self._read(folder) if ((folder := self._folder(words)) / "done").exists() else self._best(words)

    def r(self, script: str | Path, *arguments: object, needs: str = "base") -> Timing:
        """An R script in peers/, which needs the package `needs`."""
        if (found := shutil.which("Rscript")) and subprocess.run(
            [found, "-e", f"find.package('{needs}')"], capture_output=True
        ).returncode:
            raise Skip(f"R has no package {needs}")
        return self.peer("Rscript", HERE / "peers" / script, *arguments)

    def python(self, script: str, *arguments: object) -> Timing:
        """A Python script in peers/."""
        return self.peer(sys.executable, HERE / "peers" / script, *arguments)

    def yardstick(self, operation: str, *sizes: int) -> Timing:
        """Algebra that a job cannot avoid, alone: `eigh N`, `cholesky N` or `product ROWS COLUMNS` (X X')."""
        return self.python("yardstick.py", operation, *sizes).inner()

    def floor(self, lines: int, markers: int, decompositions: int = 0) -> tuple[str, Timing]:
        """For a job with no peer, with its name: loading the libraries, the kinship, and some eigendecompositions."""
        start = self.peer(sys.executable, "-c", "import numpy, pandas, scipy.linalg")
        sampled = min(markers, 20_000)
        seconds = start.seconds + self.yardstick("product", lines, sampled).seconds * markers / sampled
        seconds += decompositions and decompositions * self.yardstick("eigh", lines).seconds
        return "floor" + f" with {decompositions} eigh" * bool(decompositions), replace(start, seconds=seconds)

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder of inputs, which `make` fills the first time that it is asked for."""
        folder = self.work / "inputs" / name
        if not (folder / "done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            make(folder)
            (folder / "done").touch()
        return folder

    def simulated(self, **options) -> Path:
        """`headrow.simulate(**options)` as phenotypes.csv, plots.csv, environments.csv, markers.csv and markers.bed."""

        def make(folder: Path) -> None:
            simulation = headrow.simulate(**options)
            for name in ("phenotypes", "plots", "environments", "markers"):
                write_csv(getattr(simulation, name), folder / f"{name}.csv")
            write_plink(simulation.markers, folder / "markers.bed")

        return self.made("_".join(f"{name}{value}" for name, value in sorted(options.items())) or "usual", make)

    def _folder(self, words: list[object]) -> Path:
        return self.work / "runs" / hashlib.sha256(f"{self.threads} {words}".encode()).hexdigest()[:12]

    def _best(self, words: list[object]) -> Timing:
        timings = [self._time(words)]
        if timings[0].seconds < SHORT:
            timings += [self._time(words), self._time(words)]
        return min(timings, key=lambda timing: timing.seconds)

    def _time(self, words: list[object]) -> Timing:
        folder = self._folder(words)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        environment = os.environ | dict.fromkeys(THREAD_SETTINGS, str(self.threads))
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        with (folder / "log.txt").open("w") as log:
            command = [sys.executable, "-IS", HERE / "stopwatch.py", "timing.txt", *map(str, words)]
            status = subprocess.call(command, cwd=folder, env=environment, stdout=log, stderr=log)
        if status:
            said = (folder / "log.txt").read_text(errors="replace").strip()[-400:]
            raise Failure(f"`{' '.join(map(str, words))}` ended with status {status}: {said}")
        (folder / "done").touch()
        return self._read(folder)

    @staticmethod
    def _read(folder: Path) -> Timing:
        seconds, peak = map(float, (folder / "timing.txt").read_text().split())
        return Timing(seconds, peak / 1e6, folder)


def write_plink(dosages: pd.DataFrame, path: Path) -> None:
    """Lines x markers, indexed by line, as .bed, .bim and .fam."""
    names, markers = dosages.index.astype(str), dosages.shape[1]
    properties = {"fid": names, "iid": names, "sid": dosages.columns, "bp_position": np.arange(1, markers + 1)}
    properties |= {"chromosome": ["1"] * markers, "allele_1": ["A"] * markers, "allele_2": ["G"] * markers}
    to_bed(path, dosages.to_numpy(copy=True), properties={name: list(values) for name, values in properties.items()})
