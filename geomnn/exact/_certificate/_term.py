"""What the search asks of each term of ``net - f``."""

from typing import NamedTuple, Protocol

from .._arb import Ball
from ._charts import Grid, Patch, Region


class Enclosure(NamedTuple):
    """On a patch, a term lies in ``constant + slopes . xi``. Missing slopes are zero."""

    term: "Term | None"
    """The same function on this patch, perhaps in a simpler form. None is zero."""
    constant: Ball
    slopes: tuple[Ball, ...] = ()
    kinked: bool = False
    """Advice that the term is not smooth here."""


class Term(Protocol):
    cost: int
    """About the work of one value, in values of a neuron."""

    def values(self, grid: Grid) -> list[Ball]: ...

    def enclose(self, patch: Patch) -> Enclosure: ...

    def majorant(self, region: Region) -> Ball:
        """A bound on a box with one complex side; finite only if the term is holomorphic along that side."""
