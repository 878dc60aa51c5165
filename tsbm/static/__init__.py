"""Boltzmann machines for rows of a table, as scikit-learn transformers and classifiers."""

from tsbm.static.class_rbms import ClassRBMs
from tsbm.static.dbm import DBM
from tsbm.static.dbm_classifier import DBMClassifier
from tsbm.static.dbn import DBN
from tsbm.static.drbm import DRBM
from tsbm.static.mixture_rbm import ImplicitMixtureRBM
from tsbm.static.multilayer_drbm import MultilayerDRBM
from tsbm.static.rbm import RBM
from tsbm.static.replicated_softmax import ReplicatedSoftmax
from tsbm.static.semi_restricted import SemiRestrictedBM
from tsbm.static.unrolled import DBNClassifier, DeepAutoencoder

__all__ = [
    "DBM",
    "DBN",
    "DRBM",
    "RBM",
    "ClassRBMs",
    "DBMClassifier",
    "DBNClassifier",
    "DeepAutoencoder",
    "ImplicitMixtureRBM",
    "MultilayerDRBM",
    "ReplicatedSoftmax",
    "SemiRestrictedBM",
]
