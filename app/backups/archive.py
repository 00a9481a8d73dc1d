"""A backup is a ZIP file: `manifest.json`, and each table as an Apache Arrow stream."""

import hashlib
import json
import zlib
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel

from headwater.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"


class SavedTable(BaseModel):
    rows: int
    sha256: str


class Manifest(BaseModel):
    format: int
    headwater_version: str
    revision: str  # of the migrations
    created_at: datetime
    tables: dict[str, SavedTable]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


def member_of(table: str) -> str:
    return f"{table}.arrows"


def digest_of(archive: ZipFile, table: str) -> str:
    digest = hashlib.sha256()
    with archive.open(member_of(table)) as member:
        while data := member.read(2**20):
            digest.update(data)
    return digest.hexdigest()


def verify(path: Path) -> Manifest:
    """Read the whole backup, and refuse it unless every checksum holds."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            stated = json.loads(archive.read(MANIFEST))
            if stated["format"] > FORMAT:
                raise InputError(f"{path.name} was written by a newer Headwater.")
            manifest = Manifest.model_validate(stated)
            for name, table in manifest.tables.items():
                if digest_of(archive, name) != table.sha256:
                    raise BadZipFile(f"the table {name} does not match its checksum")
        except InputError:
            raise
        # Damage can land anywhere, and `zipfile` has an error of its own for each place.
        except (
            BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(
                f"{path.name} is damaged, or is not a Headwater backup: {str(error)[:200]}"
            ) from None
    return manifest
