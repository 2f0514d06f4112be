"""The public names of ``geomnn`` itself."""

from . import activations, manifolds, nn, storage, targets, testing
from ._certify import Certificate, certify
from ._util.arguments import ConvergenceWarning
from .activations import Activation
from .approximation import Approximation, approximate
from .harmonic import HelgasonTransform, SphericalTransform, Target, from_numpy, helgason_transform, spherical_transform
from .manifolds import (
    HPD,
    SPD,
    ComplexBall,
    Euclidean,
    Hyperboloid,
    Manifold,
    PoincareBall,
    Product,
    RootSystem,
    Siegel,
    SPDLogEuclidean,
    Sphere,
    SymmetricSpace,
)
from .ridgelet import (
    GaussianDerivative,
    Grid,
    Reconstruction,
    RidgeletTransform,
    Wavelet,
    pairing,
    reconstruct,
    ridgelet_transform,
    synthesize,
)
from .storage import load, save
from .studies import Rate, Study, fit_rate, study

__all__ = [
    "HPD",
    "SPD",
    "Activation",
    "Approximation",
    "Certificate",
    "ComplexBall",
    "ConvergenceWarning",
    "Euclidean",
    "GaussianDerivative",
    "Grid",
    "HelgasonTransform",
    "Hyperboloid",
    "Manifold",
    "PoincareBall",
    "Product",
    "Rate",
    "Reconstruction",
    "RidgeletTransform",
    "RootSystem",
    "SPDLogEuclidean",
    "Siegel",
    "Sphere",
    "SphericalTransform",
    "Study",
    "SymmetricSpace",
    "Target",
    "Wavelet",
    "activations",
    "approximate",
    "certify",
    "fit_rate",
    "from_numpy",
    "helgason_transform",
    "load",
    "manifolds",
    "nn",
    "pairing",
    "reconstruct",
    "ridgelet_transform",
    "save",
    "spherical_transform",
    "storage",
    "study",
    "synthesize",
    "targets",
    "testing",
]
