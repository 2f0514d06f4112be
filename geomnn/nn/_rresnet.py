"""The Riemannian residual network."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn

from .._util.arguments import as_tensor
from ..manifolds import Manifold
from ._fields import Field
from ._graph import Graph
from ._kinds import SelfMap


def _same(first: Manifold, second: Manifold) -> bool:
    """Two curvatures that are learnt apart would drift apart."""
    if first is second:
        return True
    own, other = ([id(parameter) for parameter in manifold.parameters()] for manifold in (first, second))
    return type(first) is type(second) and repr(first) == repr(second) and own == other


class RResNet(nn.Module):
    """The Riemannian residual network: each layer maps ``x`` to ``exp(h(x), field(h(x)))``.

    This is equation 8 of Katsman et al. (2023), and without base maps ``h`` their equation 4.

    Args:
        fields: One vector field for each layer, such as an ``InducedField``. Any module will do that has a
            ``.manifold`` and maps its points to tangent vectors.
        base_maps: For each field, the module ``h`` that comes before it, or None for the identity. It may lead to
            another manifold, as ``BiMap`` and ``LinearMap`` do.

    Example:
        >>> double = gm.nn.EmbeddedField(gm.Euclidean(2), torch.nn.Identity())  # x + x in flat space
        >>> gm.nn.RResNet([double, double, double])(torch.tensor([1.0, 0.5]))
        tensor([8., 4.])
    """

    def __init__(self, fields: Iterable[nn.Module], base_maps: Iterable[nn.Module | None] | None = None) -> None:
        super().__init__()
        layers: list[Any] = list(fields)
        maps: list[Any] = [None] * len(layers) if base_maps is None else list(base_maps)
        if not layers or len(maps) != len(layers):
            raise ValueError(f"give fields, and a base map or None for each; not {len(layers)} and {len(maps)}")
        for index, (field, base_map) in enumerate(zip(layers, maps, strict=True)):
            _check_layer(index, layers[index - 1].manifold if index else None, base_map, field)
        self.fields = nn.ModuleList(layers)
        self.base_maps = nn.ModuleList(nn.Identity() if base_map is None else base_map for base_map in maps)

    @property
    def manifold(self) -> Manifold:
        """Where the output lies."""
        last: Any = self.fields[-1]
        return last.manifold

    def forward(self, x: Tensor, edge_index: Any = None) -> Tensor:
        """Apply the layers in turn.

        Args:
            x: Points, of shape ``(..., *point_shape)``. With a graph there is one leading axis, for the nodes.
            edge_index: A ``Graph``, or the edges that one is made from. It serves the fields that have a
                ``graph_power``.

        Returns:
            Points of ``self.manifold``, with the leading axes of ``x``.
        """
        if edge_index is not None and not isinstance(edge_index, Graph):
            edge_index = Graph(edge_index, len(x), device=x.device if isinstance(x, Tensor) else None)
        for index, (base_map, field) in enumerate(zip(self.base_maps, self.fields, strict=True)):
            try:
                x = _step(field, base_map(x), edge_index)
            except ValueError as error:
                raise ValueError(f"layer {index}: {error}") from error
            except RuntimeError as error:
                # Torch reports a mismatch inside a net in this way.
                if "shape" in str(error) or "size" in str(error) or "dtype" in str(error):
                    raise ValueError(f"layer {index}: {error}") from error
                raise
        return x


def _step(field: Any, x: Tensor, graph: Graph | None) -> Tensor:
    if isinstance(field, Field):
        return field.step(x, graph)
    x = as_tensor(x, name="x")
    shape = field.manifold._shape_of(x)
    arguments = (x, graph) if getattr(field, "graph_power", 0) else (x,)
    if x.shape[x.ndim - len(shape) :] != shape or (v := field(*arguments)).shape != x.shape:
        raise ValueError(f"points and their field on {field.manifold} must share a shape (..., *{tuple(shape)})")
    return field.manifold.exp(x, v)


def _ends(base_map: Any) -> tuple[Any, Any]:
    """The manifolds that a module takes and gives, as far as it says."""
    if isinstance(base_map, nn.Sequential) and len(base_map):
        return _ends(base_map[0])[0], _ends(base_map[-1])[1]
    if isinstance(base_map, RResNet):
        first = base_map.base_maps[0]
        return base_map.fields[0].manifold if isinstance(first, nn.Identity) else _ends(first)[0], base_map.manifold
    return getattr(base_map, "source", None), getattr(base_map, "target", None)


def _check_layer(index: int, previous: Manifold | None, base_map: Any, field: Any) -> None:
    if not isinstance(field, nn.Module) or not isinstance(getattr(field, "manifold", None), Manifold):
        raise TypeError(f"layer {index}: a field must be a torch module with a .manifold, not {field!r}")
    if base_map is not None and not isinstance(base_map, nn.Module):
        raise TypeError(f"layer {index}: a base map must be a torch module or None, not {base_map!r}")
    if isinstance(field, RResNet | SelfMap):
        raise TypeError(f"layer {index}: {type(field).__name__} gives points, not tangent vectors; make it a base map")
    source, target = (field.manifold, None) if base_map is None else _ends(base_map)
    for giver, given, taker, taken in (
        (f"layer {index - 1}", previous, "field" if base_map is None else "base map", source),
        ("its base map", target, "field", field.manifold),
    ):
        if isinstance(given, Manifold) and isinstance(taken, Manifold) and not _same(given, taken):
            raise ValueError(
                f"layer {index}: its {taker} takes points of {taken}, but {giver} gives points of {given}; "
                "use one manifold for both, or put a base map between them"
            )
