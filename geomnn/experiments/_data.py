"""Pickles of release 0.1.0 look for these classes here."""

from ..data import Covariances as Covariances
from ..data import GraphData as GraphData
from ..data import Split as Split
