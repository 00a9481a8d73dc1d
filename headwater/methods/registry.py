"""Every method. To add one, write its module and name its class here."""

from typing import Annotated, get_args

from pydantic import Field

from headwater.hydrology.methods import LandMethods
from headwater.methods.auto import Auto
from headwater.methods.base import Method
from headwater.methods.climatology import Climatology
from headwater.methods.daily.choice import DailyMethods
from headwater.methods.ensembles import EnsembleMethods, Multimodel
from headwater.methods.enso.curves import EnsoMethods
from headwater.methods.gtv import Gtv
from headwater.methods.lasso import FusedLasso, Lasso, SparseGroupLasso, WeightedLasso
from headwater.methods.linear import Indices, Linear
from headwater.methods.members import Member
from headwater.methods.spectral import Cca, Pcr, Ridge
from headwater.methods.windows.adaptive import Abc, ClimatologyPlus, DynamicalPlus, PersistencePlus
from headwater.methods.windows.baselines import DampedPersistence, Dynamical
from headwater.methods.windows.blend import Pooled
from headwater.methods.windows.rodeo import AutoKnn, Ensemble, MultiLlr

# These can also be members of `auto`.
_Regressions = (
    Linear
    | Indices
    | Ridge
    | Pcr
    | Cca
    | EnsoMethods
    | Lasso
    | WeightedLasso
    | FusedLasso
    | SparseGroupLasso
    | Gtv
    | Multimodel
)
_Windows = (
    DampedPersistence
    | Dynamical
    | MultiLlr
    | AutoKnn
    | Ensemble
    | ClimatologyPlus
    | PersistencePlus
    | DynamicalPlus
    | Abc
    | Pooled
)
_Methods = (
    Auto | Climatology | _Regressions | EnsembleMethods | _Windows | DailyMethods | LandMethods
)

AnyRegression = Annotated[_Regressions, Field(discriminator="kind")]
AnyMethod = Annotated[_Methods, Field(discriminator="kind")]
METHODS: dict[str, type[Method]] = {
    method.model_fields["kind"].default: method for method in get_args(_Methods)
}

Member.model_rebuild()
Auto.model_rebuild()
