"""Turn uploaded files into a dataset version."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.chunks.store import StoredFile, get_file
from app.datasets.schemas import Ingest
from app.datasets.storage import open_dataset
from headwater.data.basins import Basins, read_basins
from headwater.data.loading import read_labelled, shape
from headwater.data.locations import Grid
from headwater.data.reshape import require_grid
from headwater.errors import InputError
from headwater.spec.entry import Shape
from workers.datasets.next_version import NextVersion
from workers.datasets.standing import inherit, relabels, standing_of, with_standing
from workers.kind import JobKind, Save


class IngestJob(JobKind):
    def finish(self, results: list[Any]) -> Save:
        request = Ingest.model_validate(self.raw_request)
        version = NextVersion(self.database, self.job_id, request.name)
        with TemporaryDirectory(prefix="headwater-", ignore_cleanup_errors=True) as folder:

            def fetch(stored: StoredFile) -> Path:
                if not (path := Path(folder) / stored.sha256).exists():
                    with path.open("wb") as file:
                        get_file(self.database, stored, file)
                return path

            table = fetch(request.locations) if request.locations else None
            basins = (
                read_basins(fetch(request.basins), request.options.basin_id)
                if request.basins
                else None
            )
            if request.files or request.datasets:
                files = [fetch(file) for file in request.files]
                self._take_values(version, request, files, basins, table)
            else:
                _describe(version, basins, table)
            if request.options.dry_run:
                return version.preview()
            originals = [*request.files, *filter(None, [request.locations, request.basins])]
            return version.write([file.model_dump() for file in originals])

    def _take_values(
        self,
        version: NextVersion,
        request: Ingest,
        files: list[Path],
        basins: Basins | None,
        table: Path | None,
    ) -> None:
        previous, options = version.previous, with_standing(request.options, version.standing)
        if files:
            # A lone time stamp cannot show its step. The record that it joins can.
            step = previous.periods.step if previous and options.mode != "replace" else None
            data = read_labelled(files, options, step)
        else:
            (pin,) = request.datasets.values()
            require_grid(data := open_dataset(self.database, pin.digest), "of")
        over, gridded = basins, isinstance(data.locations, Grid)
        if gridded and not basins and version.standing.basin_means and options.mode != "replace":
            over = version.basins()
        if previous:
            data = inherit(data, previous, options, version.standing)
        standing = standing_of(options, version.standing, averaged=gridded and bool(over))
        part = shape(data, options, over, table)
        parts = [part.trusted() if options.trust_units else part]
        check = not (options.trust_units or (previous and relabels(data, previous, options)))
        version.take(parts, options.mode, standing, basins, check=check)


def _describe(version: NextVersion, basins: Basins | None, table: Path | None) -> None:
    if (previous := version.previous) is None:
        raise InputError("The dataset was deleted meanwhile.")
    if basins and isinstance(previous.locations, Grid):
        raise InputError(
            "A grid has no outlines. For its means over these basins, send them to a new name, "
            f"with `of` set to {version.name}.",
            field="of",
        )
    version.keep(shape(previous, Shape(), basins, table).locations, basins)
