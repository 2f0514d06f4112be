"""Everything that a file can name. Names and argument names are part of the format, and never change."""

import functools
import inspect
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from torch import Tensor
from torch import nn as layers
from torch.nn import functional
from torch.nn.utils import parametrize

from .. import activations, manifolds, nn
from .._numerics import profiles
from .._util.arguments import truth
from ..manifolds import SymmetricProduct
from ..nn import Bounded, Linear, OnBoundary, OnSpectrum, Stiefel, Unitless, _build_tables

M = TypeVar("M", bound=manifolds.Manifold)


class Entry(NamedTuple):
    """``build(**read(module))`` is a module like this one, apart from its tensors and submodules, which are put in.

    ``derived`` names the arguments and submodules that follow from the rest, and so tell no two networks apart.
    ``connect`` finishes the module once its parts are in.
    """

    type: type[layers.Module]
    arguments: set[str]
    read: Callable[[Any], dict[str, Any]]
    build: Callable[..., layers.Module]
    derived: tuple[str, ...] = ()
    connect: Callable[[Any], None] = lambda module: None


def _entry(
    cls: type[layers.Module],
    names: str = "",
    *,
    build: Callable[..., layers.Module] | None = None,
    derived: tuple[str, ...] = (),
    **others: str | Callable[[Any], Any],
) -> Entry:
    """``names`` are the arguments that a module keeps under their own names; ``others`` say where to find the rest."""
    sources = {name: name for name in names.split()} | others
    readers = {name: attrgetter(source) if isinstance(source, str) else source for name, source in sources.items()}
    return Entry(
        cls, set(readers), lambda module: {name: read(module) for name, read in readers.items()}, build or cls, derived
    )


def _with_later_arguments(entry: Entry, **defaults: Any) -> Entry:
    """Add arguments that a class gained after a release. A file names one only where it differs from its default.

    So that release still opens the files that it can read rightly, and refuses the others for their unknown argument.
    """

    def read(module: Any) -> dict[str, Any]:
        values = {name: getattr(module, name) for name in defaults}
        return entry.read(module) | {name: value for name, value in values.items() if value != defaults[name]}

    return entry._replace(arguments=entry.arguments | defaults.keys(), read=read)


def _has(name: str) -> Callable[[Any], bool]:
    return lambda module: getattr(module, name, None) is not None


def _curved(cls: type[layers.Module]) -> Entry:
    def read(manifold: Any) -> dict[str, Any]:
        curvature = manifold.given_curvature
        return {"dim": manifold.dim} | ({"learnable": True} if curvature is None else {"curvature": curvature})

    return Entry(cls, {"dim", "curvature", "learnable"}, read, cls)


def _mobius_linear(source: manifolds.PoincareBall, target: manifolds.PoincareBall, bias: bool) -> layers.Module:
    """The constructor would refuse two curvatures that have been learnt apart."""
    return nn.MobiusLinear(manifolds.PoincareBall(source.dim), manifolds.PoincareBall(target.dim), bias=bias)


def _parametrization(original: Tensor, unsafe: bool) -> layers.Module:
    """Given the real maps, the constructor would invert them, which moves their anchors."""
    chain = parametrize.ParametrizationList([layers.Identity()], original.detach(), unsafe=True)
    chain.unsafe = unsafe
    return chain


def _quadrature_network(space: Any, activation: activations.Activation, radius: float) -> layers.Module:
    """Its tables are stored: made again from float32 weights, or on another device, their last bits would differ."""
    network = nn.QuadratureNetwork.__new__(nn.QuadratureNetwork)
    layers.Module.__init__(network)
    network.space, network.activation, network.radius, network._tables = space, activation, radius, None
    network.register_load_state_dict_post_hook(_build_tables)
    return network


def _horospherical_network(weighted: bool = True, **arguments: Any) -> layers.Module:
    """The constructor would warn of the factor's range, which is advice for a network that is yet to be trained."""
    network = nn.HorosphericalNetwork(weighted=False, **arguments)
    network.weighted = truth("weighted", weighted)
    return network


_UNCONNECTED: Any = None


def _connect_boundary(network: Any) -> None:
    """A file does not repeat the boundary, which follows from the network's space."""
    for module in network.modules():
        if isinstance(module, OnBoundary) and module.boundary is _UNCONNECTED:
            module.boundary = network.space.boundary


def _tables(cls: type[profiles.Profiles], names: str = "") -> Entry:
    def build(table: Tensor, cost: int, **numbers: float) -> layers.Module:
        tables = cls.__new__(cls)
        profiles.Profiles.__init__(tables, table, cost)
        vars(tables).update({name: numbers[name] for name in names.split()})
        return tables

    return _entry(cls, f"table cost {names}", build=build)


_CONVOLUTION = "in_channels out_channels kernel_size stride padding dilation groups padding_mode"

CLASSES = {
    "ComplexBall": _entry(manifolds.ComplexBall, "n"),
    "HPD": _entry(manifolds.HPD, "n"),
    "Siegel": _entry(manifolds.Siegel, "n"),
    "Euclidean": _entry(manifolds.Euclidean, "dim"),
    "Hyperboloid": _curved(manifolds.Hyperboloid),
    "PoincareBall": _curved(manifolds.PoincareBall),
    "Product": _entry(manifolds.Product, "factors", build=lambda factors: manifolds.Product(*factors)),
    "SPD": _entry(manifolds.SPD, "n"),
    "SPDLogEuclidean": _entry(manifolds.SPDLogEuclidean, "n"),
    "Sphere": _curved(manifolds.Sphere),
    # geomnn.nn
    "Bank": _entry(nn.Bank),
    "BatchNormNet": _entry(
        nn.BatchNormNet, "slope", size=lambda net: len(net.outer), hidden=lambda net: net.outer.shape[1]
    ),
    "BiMap": _entry(nn.BiMap, "source target"),
    "BusemannDecoder": _entry(nn.BusemannDecoder, "count depth", space="manifold", out_features="linear.out_features"),
    "Chain": _entry(nn.Chain),
    "Congruence": _entry(nn.Congruence, "manifold"),
    "ConstantField": _entry(nn.ConstantField, "manifold log_coordinates"),
    "Eigenvalues": _entry(nn.Eigenvalues, "manifold"),
    "EmbeddedField": _entry(nn.EmbeddedField, "manifold net graph_power log_coordinates"),
    "Embedding": _entry(nn.Embedding, "manifold count sparse"),
    "FeatureMap": _entry(nn.FeatureMap, "manifold function", size="_size", derived=("size",)),
    "FermiDirac": _entry(nn.FermiDirac, "manifold r t"),
    "FromEuclidean": _with_later_arguments(
        _entry(nn.FromEuclidean, "target", in_features="source.dim"), max_radius=None
    ),
    "GyroResidual": _entry(nn.GyroResidual, "manifold net"),
    "Horospheres": _entry(nn.Horospheres, "count", space="manifold"),
    "HorosphericalNetwork": _with_later_arguments(
        _entry(
            nn.HorosphericalNetwork,
            "space width activation",
            build=_horospherical_network,
            derived=("_awaits_batch",),
            out_features=lambda network: network.c.shape[1] if network.c.ndim == 2 else None,
        )._replace(connect=_connect_boundary),
        weighted=True,
        boundary_points=None,
    ),
    "Hyperplanes": _entry(nn.Hyperplanes, "manifold signed", count="size"),
    "InducedField": _entry(nn.InducedField, "features net gradient graph_power log_coordinates"),
    "LaplaceEigenfunctions": _entry(nn.LaplaceEigenfunctions, "count", space="manifold"),
    "LinearDecoder": _entry(nn.LinearDecoder, "manifold", build=functools.partial(nn.LinearDecoder, out_features=1)),
    "LinearMap": _entry(nn.LinearMap, "source target"),
    "LogEig": _entry(nn.LogEig),
    "MobiusActivation": _entry(nn.MobiusActivation, "activation", ball="manifold"),
    "MobiusBias": _entry(nn.MobiusBias, ball="manifold"),
    "MobiusLinear": _entry(nn.MobiusLinear, "source target", bias=_has("bias"), build=_mobius_linear),
    "PseudoHyperplanes": _entry(nn.PseudoHyperplanes, "manifold radius signed", count="size"),
    "QuadratureNetwork": _entry(
        nn.QuadratureNetwork, "space activation radius", build=_quadrature_network, derived=("_tables",)
    ),
    "RResNet": _entry(nn.RResNet, "fields base_maps"),
    "ReEig": _entry(nn.ReEig, "threshold"),
    "RealForm": _entry(nn.RealForm, "source"),
    "SPDBatchNorm": _entry(nn.SPDBatchNorm, "manifold momentum"),
    "SpectralConvolution": _entry(nn.SpectralConvolution),
    "SpectralField": _entry(nn.SpectralField, "manifold net log_coordinates"),
    "Standardize": _entry(nn.Standardize, "size"),
    "StructuredField": _entry(nn.StructuredField, "manifold net log_coordinates"),
    "Whiten": _entry(nn.Whiten, "manifold power"),
    # Their private parts
    "Boundary": _entry(OnBoundary, build=lambda: OnBoundary(_UNCONNECTED), derived=("boundary",)),
    "Bounded": _entry(Bounded, size=lambda net: len(net.outer), hidden=lambda net: len(net.inner)),
    "CubeSeries": _tables(profiles.CubeSeries, "half_width"),
    "KnotSums": _tables(profiles.KnotSums),
    "Linear": _entry(Linear, "in_features out_features", bias=_has("bias")),
    "NeuronSums": _entry(profiles.NeuronSums, "table directions scales biases sigma"),
    "OnSpectrum": _entry(OnSpectrum, "net power each"),
    "RidgeSeries": _tables(profiles.RidgeSeries),
    "Stiefel": _entry(Stiefel),
    "Unitless": _entry(Unitless, "net power"),
    # torch.nn
    "torch.BatchNorm1d": _entry(layers.BatchNorm1d, "num_features eps momentum affine track_running_stats"),
    "torch.CELU": _entry(layers.CELU, "alpha inplace"),
    "torch.Conv1d": _entry(layers.Conv1d, _CONVOLUTION, bias=_has("bias")),
    "torch.Dropout": _entry(layers.Dropout, "p inplace"),
    "torch.ELU": _entry(layers.ELU, "alpha inplace"),
    "torch.Flatten": _entry(layers.Flatten, "start_dim end_dim"),
    "torch.GELU": _entry(layers.GELU, "approximate"),
    "torch.Hardtanh": _entry(layers.Hardtanh, "min_val max_val inplace"),
    "torch.Identity": _entry(layers.Identity),
    "torch.LayerNorm": _entry(layers.LayerNorm, "normalized_shape eps elementwise_affine", bias=_has("bias")),
    "torch.LeakyReLU": _entry(layers.LeakyReLU, "negative_slope inplace"),
    "torch.Linear": _entry(layers.Linear, "in_features out_features", bias=_has("bias")),
    "torch.LogSoftmax": _entry(layers.LogSoftmax, "dim"),
    "torch.Mish": _entry(layers.Mish, "inplace"),
    "torch.ModuleDict": _entry(layers.ModuleDict),
    "torch.ModuleList": _entry(layers.ModuleList),
    "torch.PReLU": _entry(layers.PReLU, "num_parameters init"),
    "torch.ParametrizationList": _entry(parametrize.ParametrizationList, "original unsafe", build=_parametrization),
    "torch.ReLU": _entry(layers.ReLU, "inplace"),
    "torch.SELU": _entry(layers.SELU, "inplace"),
    "torch.Sequential": _entry(layers.Sequential),
    "torch.SiLU": _entry(layers.SiLU, "inplace"),
    "torch.Sigmoid": _entry(layers.Sigmoid),
    "torch.Softmax": _entry(layers.Softmax, "dim"),
    "torch.Softplus": _entry(layers.Softplus, "beta threshold"),
    "torch.Softsign": _entry(layers.Softsign),
    "torch.Tanh": _entry(layers.Tanh),
    "torch.Unflatten": _entry(layers.Unflatten, "dim unflattened_size"),
}

FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: activations.get(name).function for name in activations.NAMES},
    **{
        f"torch.{name}": getattr(functional, name)
        for name in ("elu", "gelu", "leaky_relu", "relu", "sigmoid", "silu", "softplus", "tanh")
    },
}

NAMES = {entry.type: name for name, entry in CLASSES.items()} | {SymmetricProduct: "Product"}

# No class of geomnn's will ever have a name that starts so.
USER_PREFIX = "user."


def register(cls: type[M], *, name: str | None = None) -> type[M]:
    """Let ``save`` and ``load`` handle a manifold of your own.

    A file holds the name and the arguments of the constructor, and no code. So each argument must be kept in an
    attribute of the same name, and the program that loads the file must register the class too.

    Args:
        cls: A subclass of ``geomnn.Manifold``.
        name: What files call the class; by default its own name. Keep it if you rename the class.

    Returns:
        ``cls``, so that ``register`` can be a decorator.

    Example:
        >>> @gm.storage.register
        ... class Line(gm.Euclidean):
        ...     def __init__(self, unit):
        ...         super().__init__(1)
        ...         self.unit = unit
        >>> gm.save(Line("metre"), "line.safetensors")
        >>> gm.load("line.safetensors").unit
        'metre'
    """
    if not (isinstance(cls, type) and issubclass(cls, manifolds.Manifold)):
        raise TypeError(f"register takes a subclass of geomnn.Manifold, not {cls!r}")
    key = USER_PREFIX + (name or cls.__name__)
    if NAMES.get(cls, key) != key:
        raise ValueError(f"{cls.__name__} is already registered, as {NAMES[cls].removeprefix(USER_PREFIX)}")
    # A notebook defines a class again each time that its cell runs.
    if key in CLASSES and (taken := CLASSES[key].type).__qualname__ != cls.__qualname__:
        raise ValueError(f"the name {name or cls.__name__} belongs to {taken.__qualname__}; choose another with name=")
    signature = inspect.signature(cls.__init__)
    parameters = [] if cls.__init__ is layers.Module.__init__ else list(signature.parameters.values())[1:]
    for parameter in parameters:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(
                f"each argument of {cls.__name__} must have a name that a file can give, unlike {parameter}"
            )
    CLASSES[key] = _entry(cls, " ".join(parameter.name for parameter in parameters))
    NAMES[cls] = key
    return cls
