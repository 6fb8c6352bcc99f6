"""VCF: copies of any allele but the reference, from DS where a record has it, and otherwise from GT."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from headrow import journal
from headrow.arrays import Ints, Mask
from headrow.data.markers import Calls, Markers
from headrow.errors import InputError, count
from headrow.io.markers.block import TextBlock
from headrow.io.markers.cells import ABSENT, Decoder, Meaning, compact
from headrow.io.markers.coding import alternates, raw_markers, substitute
from headrow.io.markers.numeric import SLACK, from_dosages, refuse
from headrow.io.sheets.sheet import Labels, Sheet
from headrow.io.sheets.text import TextSheet

CHROM, POS, ID, REF, ALT, FILTER, FORMAT, LABELS = 0, 1, 2, 3, 4, 6, 8, 9
TAB, COLON = b"\t:"
_GENOTYPE = re.compile(r"[/|]?(\d+|\.)([/|](\d+|\.))*")
_BGZF = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = b"BC\x02\x00\x1b\x00\x03" + bytes(9)


def recognise(sheet: Sheet) -> bool:
    return isinstance(sheet, TextSheet) and ("##fileformat=VCF" in sheet.title or sheet.head[0][0] == "#CHROM")


def read(sheet: Sheet, ploidy: int | None, known: Collection[str]) -> Markers:
    assert isinstance(sheet, TextSheet)
    header = sheet.header
    if header[0] != "#CHROM" or len(header) <= LABELS:
        raise InputError(f"{sheet.source} is a VCF with no samples, or has lost its #CHROM row. Export it again.")
    _check_complete(sheet.path)
    genotypes = Decoder(_read_genotype)
    reader = partial(_block, sheet.source, len(header) - LABELS, genotypes, Decoder(_read_dosage), ploidy)
    body = sheet.read(1, LABELS, header, genotypes, reader=reader)
    names = [f"{row[CHROM]}:{row[POS]}" if row[ID] == "." else row[ID] for row in body.labels]
    raw = raw_markers(header[LABELS:], names, body.values.T, sheet.source, "VCF")
    alleles = [(row[ALT].partition(",")[0].upper().strip("."), row[REF].upper()) for row in body.labels]
    raw = replace(raw, alleles=np.array(alleles, dtype=object))
    with_dosages = _report(body.labels, sheet.source)
    sizes = sorted({len(word) for word in genotypes.words})
    if not sizes:
        return replace(from_dosages(raw, ploidy), coding="DS dosages")
    if ploidy and sizes[-1] > ploidy:
        raise InputError(f"{sheet.source} has calls of {sizes[-1]} alleles, more than --ploidy {ploidy} allows.")
    ploidy = ploidy or max(sizes[-1], 2)
    if sizes != [ploidy]:
        journal.note(
            f"{sheet.source} has calls of ploidy {' and '.join(map(str, sizes))}, scaled here to ploidy {ploidy}: "
            "a haploid call is a homozygote."
        )
    if with_dosages and raw.calls.max() >= ploidy + SLACK:
        refuse(raw, raw.calls >= ploidy + SLACK, f"is a DS dosage above ploidy {ploidy} (see --ploidy)")
    calls = substitute(np.minimum(raw.calls, ploidy, out=raw.calls), alternates(genotypes.words, ploidy))
    return replace(raw, calls=calls, ploidy=ploidy, coding="DS dosages" if with_dosages else "GT calls")


def _read_genotype(cell: str) -> Meaning:
    """The alleles of a sample's GT as 0 and 1. With any of them unknown, so is the dosage."""
    text = cell.partition(":")[0].strip()
    if not _GENOTYPE.fullmatch(text):
        raise ValueError(cell)
    if "." in text:
        return None
    return tuple(sorted("0" if allele == "0" else "1" for allele in re.findall(r"\d+", text)))


def _read_dosage(cell: str) -> Meaning:
    """DS has one dosage for each alternate allele."""
    text = cell.partition(":")[0]
    if not text.strip(".,"):
        return None
    if (dosage := sum(map(float, text.split(",")))) < 0:
        raise ValueError(cell)
    return dosage


def _block(
    source: str,
    width: int,
    genotypes: Decoder,
    dosages: Decoder,
    ploidy: int | None,
    labels: Sequence[Labels],
    rows: Sequence[bytes],
) -> Calls:
    layouts = {row[FORMAT] for row in labels}
    if layouts == {"GT"}:
        return genotypes.from_text(rows, b"\t", width)
    if len(layouts) > 1:
        parts = [
            _block(source, width, genotypes, dosages, ploidy, [label], [row])
            for label, row in zip(labels, rows, strict=True)
        ]
        return np.vstack(parts)
    fields = labels[0][FORMAT].split(":")
    if "GT" not in fields and "DS" not in fields:
        raise InputError(
            f"{source}, record {labels[0][CHROM]}:{labels[0][POS]}: FORMAT is '{labels[0][FORMAT][:40]}', with "
            "neither GT nor DS. Call genotypes from it first."
        )
    block = TextBlock(rows, b"\t", width)
    starts, lengths = block.bounds()
    values = np.full(len(starts), ABSENT, np.int8)
    if "DS" in fields:
        try:
            values = _dosages(block, dosages, *_field(block, starts, lengths, fields.index("DS")))
        except ValueError as error:
            first, last = (f"{row[CHROM]}:{row[POS]}" for row in (labels[0], labels[-1]))
            raise InputError(f"{source}, records {first} to {last}: a DS value is no dosage ({error}).") from None
    lacking = values == ABSENT
    if "GT" in fields and (lacking.any() or not genotypes.words):  # Beside DS, some GT is still needed for the ploidy.
        called = genotypes.pieces(block, *_field(block, starts, lengths, fields.index("GT")))
        values = np.where(lacking, called, values) if "DS" in fields else called
    if fields[0] == "GT" and "DS" in fields:
        _scale_haploids(values, ~lacking, block, starts, ploidy or max([2, *map(len, genotypes.words)]))
    return values.reshape(len(rows), width)


def _scale_haploids(values: Calls, dosed: Mask, block: TextBlock, starts: Ints, ploidy: int) -> None:
    """Beside a GT of one allele, DS stops at 1, unless the program that wrote it has scaled it already."""
    haploid = np.flatnonzero(dosed & (block.characters.take(starts + 1, mode="clip") == COLON))
    haploid = haploid[block.characters[starts[haploid]] != ord(".")]
    if values[haploid].max(initial=0) < 1 + SLACK:
        values[haploid] *= ploidy


def _dosages(block: TextBlock, decoder: Decoder, starts: Ints, lengths: Ints | int) -> Calls:
    """Dosages are too many kinds to look up, so that is left for those that are missing, or written otherwise."""
    values = block.decimals(starts, lengths).astype(np.float32)
    if (odd := np.isnan(values)).any():
        values[odd] = decoder.pieces(block, starts[odd], np.broadcast_to(lengths, odd.shape)[odd])
    return compact(values)


def _field(block: TextBlock, starts: Ints, lengths: Ints, position: int) -> tuple[Ints, Ints | int]:
    """Where one field of each sample starts, and its length: 0 where trailing fields were dropped."""
    characters = block.characters
    if position == 0:
        size = len(re.split(rb"[:\t]", block.text[:100], maxsplit=1)[0])
        after = characters.take(starts + size, mode="clip")
        if (lengths >= size).all() and ((after == COLON) | (after == TAB)).all():
            return starts, size
    ends, colons = starts + lengths, np.flatnonzero(characters == COLON)
    each, rest = divmod(len(colons), len(starts))
    if not rest and each >= max(position, 1):
        within = colons.reshape(-1, each)
        if (within[:, 0] >= starts).all() and (within[:, -1] < ends).all():  # Every sample has as many fields.
            starts = within[:, position - 1] + 1 if position else starts
            return starts, (within[:, position] if position < each else ends) - starts
    colons = np.append(colons, len(characters))
    following = np.searchsorted(colons, starts) + position
    if position:
        starts = np.minimum(colons.take(following - 1, mode="clip") + 1, ends)
    return starts, np.minimum(colons.take(following, mode="clip"), ends) - starts


def _report(labels: Sequence[Labels], source: str) -> bool:
    """Note what a user might not expect, and say whether any record has DS."""
    with_dosages = sum("DS" in row[FORMAT] and "DS" in row[FORMAT].split(":") for row in labels)
    remarks = {
        "had DS dosages, which were used before GT calls": with_dosages,
        "had several alternate alleles, which were counted together": sum("," in row[ALT] for row in labels),
        "had failed a FILTER, and were read like the rest": sum(row[FILTER] not in (".", "PASS") for row in labels),
    }
    for remark, records in remarks.items():
        if records:
            journal.note(f"{source}: {count(records, 'record')} {remark}.")
    return bool(with_dosages)


def _check_complete(path: Path) -> None:
    """A bgzip file that was cut between two blocks is still good gzip, but lacks the closing block."""
    with path.open("rb") as file:
        if _BGZF.match(file.read(16)):
            file.seek(-len(_BGZF_END), 2)
            if file.read() != _BGZF_END:
                raise InputError(f"{path} is truncated: it lacks bgzip's end-of-file mark. Copy it again.")
