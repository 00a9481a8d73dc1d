"""Seasonal outlooks from the ensembles of dynamical models."""

from headwater.methods.ensembles.multimodel import Multimodel
from headwater.methods.ensembles.pooling import PooledEnsemble, RawEnsemble

EnsembleMethods = Multimodel | PooledEnsemble | RawEnsemble
