"""What all results share, in the library and over HTTP."""

import math
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


# JSON has no NaN, so a figure that does not exist is None.
Number = Annotated[float | None, AfterValidator(_finite_or_none)]


class Result(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)
