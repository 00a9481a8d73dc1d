"""Which version of each dataset a trained model reads today."""

from sqlalchemy.orm import Session

from app.datasets.queries import pin_newest, versions_of
from app.datasets.schemas import Pin
from app.datasets.tables import VersionRow
from app.land.following import simulation_of
from app.models.tables import ModelRow
from app.named import pins_of
from headwater.hydrology.methods import parameter_datasets
from headwater.spec.model import ModelSpec


def pin_current(session: Session, model: ModelRow) -> dict[str, Pin]:
    """The newest, unless that would make it another model than its skill record describes.

    So it keeps the land model's parameters that trained it, and reads a simulation only as far as
    that was run with the same ones.
    """
    pins = pin_newest(session, model.datasets)
    fixed = parameter_datasets(ModelSpec.model_validate(model.spec).method)
    for name, trained in pins_of(model.datasets).items():
        if name in fixed:
            pins[name] = trained
        elif pins[name] != trained and (made := simulation_of(session, name, trained.version)):
            within = versions_of(name).where(VersionRow.version <= made.last_version)
            row = session.scalars(within.limit(1)).one()
            pins[name] = Pin(version=row.version, digest=row.digest)
    return pins
