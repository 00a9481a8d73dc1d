"""Text whose columns stand at fixed positions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.arrays import Floats, Ints
from headwater.errors import InputError

_TRAILING_FLAGS = 3  # editors trim blank ones from the end of a line


class FixedWidth:
    def __init__(self, text: str, width: int, name: str, trimmed: int = _TRAILING_FLAGS) -> None:
        rows = {
            number: line.rstrip()
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip(" \t\x1a") and not line.startswith("#")
        }
        for number, line in rows.items():
            if not width - trimmed <= len(line) <= width or not line.isascii():
                raise InputError(
                    f"Line {number} has {len(line)} characters, but a line of {name} has {width} "
                    "plain ones. Is the file truncated?"
                )
        if not rows:
            raise InputError("The file holds no values.")
        self.lines = np.array(list(rows))
        joined = "".join(line.ljust(width) for line in rows.values())
        self.characters = np.frombuffer(joined.encode(), "S1").reshape(-1, width)

    def texts(self, first: int, stop: int) -> pa.Array:
        field = np.ascontiguousarray(self.characters[:, first:stop])
        return pa.array(field.view(f"S{stop - first}").ravel()).cast(pa.string())

    def numbers(self, first: int, stop: int) -> Floats:
        texts = pc.ascii_trim_whitespace(self.texts(first, stop))
        self._require(
            np.asarray(pc.match_substring_regex(texts, r"^-?(\d+\.?\d*|\.\d+)$")), first, stop
        )
        return np.asarray(texts.cast(pa.float64()))

    def whole(self, first: int, stop: int, least: int, most: int) -> Ints:
        values = self.numbers(first, stop)
        self._require((values >= least) & (values <= most) & (values % 1 == 0), first, stop)
        return values.astype(int)

    def _require(self, sound: np.ndarray, first: int, stop: int) -> None:
        if not sound.all():
            row = int(sound.argmin())
            raise InputError(
                f"Line {self.lines[row]}, characters {first + 1} to {stop}: "
                f"{self.texts(first, stop)[row].as_py()!r} is not a number that can stand there."
            )
