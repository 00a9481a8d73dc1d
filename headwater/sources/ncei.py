"""NOAA's National Centers for Environmental Information."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import shapefile
import shapely
from pydantic import Field

from headwater.data.basins import Basins, read_basins
from headwater.data.dataset import Dataset
from headwater.data.loading import as_variable, shape
from headwater.errors import SourceError
from headwater.readers.files import read
from headwater.sources.base import Pull, Source
from headwater.sources.provider import AbsentError, Provider
from headwater.spec.base import OneOrMore
from headwater.spec.entry import Shape

_ELEMENTS = {"precip": "pcpn", "tavg": "tmpc"}  # the others' files go by their own names
_OUTLINE_DEGREES = 0.01


class NClimDiv(Source):
    """Monthly values for the US climate divisions, with their areas, names and outlines."""

    provider = "ncei"
    latency_days = 10

    kind: Literal["nclimdiv"]
    variables: Annotated[
        list[Literal["precip", "tavg", "tmax", "tmin", "pdsi", "phdi", "pmdi", "zndx"]],
        Field(min_length=1, max_length=8),
        OneOrMore,
    ] = ["precip", "tavg"]
    version: Annotated[str, Field(pattern=r"^[0-9]{1,2}(\.[0-9]{1,2}){2}$")] = "1.0.0"
    """The one in NCEI's file names."""

    def parts(self, pull: Pull) -> Iterator[Dataset]:
        released = pull.provider.text("procdate.txt").strip()
        if not re.fullmatch(r"[0-9]{8}", released):
            raise SourceError("ncei's procdate.txt holds no date.")
        for name in dict.fromkeys(self.variables):
            path = f"climdiv-{_ELEMENTS.get(name, name)}dv-v{self.version}-{released}"
            with pull.provider.changed(path) as file:
                if file:
                    pull.outlines = pull.outlines or _divisions(pull.provider)
                    values = as_variable(read(file, format="nclimdiv"), name)
                    yield shape(values, Shape(), pull.outlines)


def _divisions(provider: Provider) -> Basins | None:
    """Only area means need these, and they say so, so the values come even without them."""
    try:
        archive = provider.file("CONUS_CLIMATE_DIVISIONS.shp.zip")
    except AbsentError:
        return None
    with zipfile.ZipFile(archive) as packed:
        names = {name.rpartition(".")[2].lower(): name for name in packed.namelist()}
        parts = {kind: io.BytesIO(packed.read(names[kind])) for kind in ("shp", "dbf")}
    with shapefile.Reader(shp=parts["shp"], dbf=parts["dbf"], encodingErrors="replace") as source:
        features = [
            {
                "properties": {
                    "id": f"{int(each.record['CLIMDIV']):04}",
                    "name": each.record["NAME"],
                },
                "geometry": each.shape.__geo_interface__,
            }
            for each in source.iterShapeRecords()
        ]
    exact = read_basins({"type": "FeatureCollection", "features": features})
    return replace(exact, shapes=shapely.simplify(exact.shapes, _OUTLINE_DEGREES))
