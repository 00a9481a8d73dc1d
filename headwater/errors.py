"""Errors whose messages are written for the user."""

import errno
from collections.abc import Iterable
from itertools import islice


class HeadwaterError(Exception):
    """The root of all errors raised on purpose.

    ``field`` is the dotted path of the setting at fault; ``expected`` and ``found`` say how.
    """

    def __init__(
        self,
        message: str,
        *,
        field: str | None = None,
        expected: str | None = None,
        found: str | None = None,
    ) -> None:
        super().__init__(message)
        self.field = field
        self.expected = expected
        self.found = found


class InputError(HeadwaterError, ValueError):
    """A file, spec or argument that cannot be used as it is."""


class UnavailableError(InputError):
    """A forecast needs data that is missing, or not published by its issue date."""


class DiskFullError(HeadwaterError):
    """No fault of the input, so the same request may work later."""


def is_disk_full(error: BaseException | None) -> bool:
    """Whether that is the error, or what caused it."""
    return error is not None and (
        isinstance(error, DiskFullError)
        or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or is_disk_full(error.__cause__)
    )


class SolverError(HeadwaterError):
    """A solver could not prove its answer."""


class SourceError(HeadwaterError):
    """A provider failed, refused, or sent what was not expected."""


def some(names: Iterable[object], most: int = 12) -> str:
    """A list short enough for a message."""
    first = [str(name)[:80] for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (" and more" if len(first) > most else "")


def unknown(kind: str, name: str, known: Iterable[object], field: str | None = None) -> InputError:
    choices = some(known) or "none"
    return InputError(
        f"There is no {kind} {name!r}. The choices are: {choices}.",
        field=field,
        expected=f"one of: {choices}",
        found=name,
    )
