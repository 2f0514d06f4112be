"""Formulas from their definitions, in mpmath. Nothing here uses torch, so it can judge the torch side."""

from ._pairing import pairing

__all__ = ["pairing"]
