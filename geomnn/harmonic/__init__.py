"""The Helgason-Fourier transform."""

from ._target import Target, from_numpy
from ._transform import HelgasonTransform, helgason_transform

__all__ = ["HelgasonTransform", "Target", "from_numpy", "helgason_transform"]
