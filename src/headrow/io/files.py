"""Opening a file: compression, what kind it is, and bytes to text."""

import bz2
import codecs
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Literal, cast

from isal import igzip
from isal.igzip_lib import IsalError

from headrow import journal
from headrow.errors import InputError, count

MAX_BYTES = 4 * 2**30
_COMPRESSED = {b"\x1f\x8b": igzip, b"BZh": bz2, b"\xfd7zXZ": lzma}  # igzip is three times as fast as gzip.
_DAMAGE = (EOFError, OSError, zlib.error, IsalError, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_R_DATA = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0\0")


def as_path(source: object) -> Path:
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"Expected a file's name or a pandas DataFrame, and found a value of type {type(source).__name__}. Lines "
            "are joined by name, so make an array or a Series a DataFrame with the names; of a result, give one table."
        )
    return Path(source).expanduser()


def locate(source: str | PathLike[str]) -> tuple[Path, str | None]:
    """The file that a user named, and the sheet or R object asked for as `FILE#NAME`."""
    path, part = as_path(source), None
    if "#" in path.name and not path.exists():
        name, _, part = path.name.rpartition("#")
        path = path.parent / name
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if path.is_fifo():
        raise InputError(f"{source} is a pipe, which can be read only once. Give a file; it may be compressed.")
    if not path.is_file():
        raise InputError(f"{source}: there is no such file. Check its name and folder.")
    return path, part


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A stream of the file's content, unpacked if it is gzip, bgzip, bzip2, xz or a zip of one file."""
    journal.reading(path)
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb"))
            start = stream.peek(8)
            if start.startswith(_ZIP) and not _is_workbook(archive := stack.enter_context(zipfile.ZipFile(path))):
                yield stack.enter_context(archive.open(_only_member(archive, path)))
            elif module := next((module for magic, module in _COMPRESSED.items() if start.startswith(magic)), None):
                yield cast(IO[bytes], stack.enter_context(module.open(stream)))
            else:
                yield stream
    except PermissionError as error:
        raise InputError(f"{path} cannot be read. Close it in other programs, and check its permissions.") from error
    except _DAMAGE as error:  # type: ignore[misc]  # The stubs of isal declare its error as an instance.
        raise InputError(f"{path} is truncated or damaged ({error}). Copy or export it again.") from error


def read_bytes(path: Path) -> bytes:
    """All of a file's content, unpacked."""
    blocks, size = [], 0
    with open_bytes(path) as stream:
        while block := stream.read(2**24):
            blocks.append(block)
            if (size := size + len(block)) > MAX_BYTES:
                raise InputError(f"{path} holds more than {MAX_BYTES // 2**30} GB, the limit for a table. Split it.")
    return b"".join(blocks)


def file_kind(path: Path) -> Literal["workbook", "rdata", "text"]:
    """Judged by content: many a file named .xls is text."""
    with open_bytes(path) as stream:
        start = stream.read(8)
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return "workbook"
    return "rdata" if start.startswith(_R_DATA) else "text"


def read_utf8(path: Path) -> bytes:
    """A text file as UTF-8 with no byte-order mark, and `\\n` ending its rows."""
    data = to_utf8(read_bytes(path), path)
    if not data or data.isspace():
        raise InputError(f"{path} is empty. Export it again.")
    return data


def to_utf8(data: bytes, path: Path) -> bytes:
    """The same for whole rows of a file that is read in pieces."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data.isascii() or b"\0" in data:
        data = _decode(data, path).encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")  # The end-of-file mark of DOS programs.


def _decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # By our order and not the library's score, which reads some short UTF-8 files as Windows-1252.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is damaged, or is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return str(text).lstrip("\ufeff")


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def _only_member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    members = [item for item in archive.infolist() if not item.is_dir() and not item.filename.startswith("__MACOSX")]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InputError(f"{path} is a zip of {count(len(members), 'file')}, or has a password. Unpack it first.")
    return members[0]
