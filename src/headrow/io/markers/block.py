"""Finding the cells in a block of rows with numpy. A cell of up to eight bytes is handled as one integer: its key."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from headrow.arrays import Ints

KEY_BYTES = 8
_FIRST_BYTES = np.array([2 ** (8 * length) - 1 for length in range(KEY_BYTES + 1)], np.uint64)


class TextBlock:
    """Rows of `width` cells as one text, in which a separator ends every cell. A ragged row is a ValueError."""

    def __init__(self, rows: Sequence[bytes], separator: bytes, width: int) -> None:
        self.text = separator.join([*rows, bytes(KEY_BYTES)])  # With room to read a key at any cell.
        self.characters = np.frombuffer(self.text, np.uint8)[:-KEY_BYTES]
        self._separator, self._cells = separator, len(rows) * width
        self._is_end = self.characters == ord(separator)
        edges = accumulate((len(row) + 1 for row in rows), initial=0)
        if any(np.count_nonzero(self._is_end[start:stop]) != width for start, stop in pairwise(edges)):
            raise ValueError("ragged")

    def equal_cells(self) -> Ints | None:
        """The keys, if all cells have one length."""
        step, rest = divmod(len(self.characters), self._cells)
        if rest or step > KEY_BYTES + 1 or not self._is_end[step - 1 :: step].all():
            return None
        kind = np.dtype("<u2" if step <= 2 else "<u4" if step <= 5 else "<u8")
        return np.asarray(np.ndarray(self._cells, kind, self.text, strides=step) & kind.type(_FIRST_BYTES[step - 1]))

    def short_cells(self) -> Ints | None:
        """The keys, if every cell is one character, or blank, or NA, which is cut to N."""
        if len(self.characters) > 3 * self._cells:
            return None
        characters, is_start = self.characters, np.concatenate([[True], self._is_end[:-1]])
        closes_na = (characters[1:] == ord("A")) & (characters[:-1] == ord("N"))
        if not ((is_start | self._is_end)[1:] | closes_na).all():
            return None
        # A blank cell starts with its separator. Translating is the quickest way to drop bytes.
        firsts = (characters * is_start.view(np.uint8)).tobytes()
        return np.frombuffer(firsts.translate(bytes.maketrans(self._separator, b"\0"), b"\0"), np.uint8)

    def bounds(self) -> tuple[Ints, Ints]:
        """Where each cell starts, and its length."""
        ends = np.flatnonzero(self._is_end)
        starts = np.concatenate([[0], ends[:-1] + 1])
        return starts, ends - starts

    def keys(self, starts: Ints, lengths: Ints | int) -> Ints:
        """The keys of the text at these places, cut to `KEY_BYTES`."""
        everywhere = np.ndarray(len(self.characters), "<u8", self.text, strides=1)
        return np.asarray(everywhere[starts] & _FIRST_BYTES.take(lengths, mode="clip"))


def cell_of(key: int) -> str:
    return key.to_bytes(KEY_BYTES, "little").rstrip(b"\0").decode()
