"""A quick refusal of work that cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

from headrow.errors import InputError

GIGABYTE = 2**30


def require_memory(size: float, what: str, way_out: str) -> None:
    """Refuse `what` ("A kinship of 90,000 lines"), which needs `size` bytes, if this computer has less."""
    if size < GIGABYTE:
        return
    import psutil  # Slow to import, and small jobs never need it.

    installed = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # A container may be allowed less.
        installed = min(installed, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if size > installed:
        raise InputError(
            f"{what} needs about {size / GIGABYTE:,.1f} GB of memory, and this computer has "
            f"{installed / GIGABYTE:,.1f} GB. {way_out}"
        )
