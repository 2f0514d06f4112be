"""The experiments of Katsman et al. 2023: readers for the published data, and the paper's tables."""

from ._covariances import read_covariances, read_sequences
from ._data import Covariances, GraphData
from ._hgcn import read_graph
from ._replication import Replicated, replicate
from ._reproduce import Result, reproduce, rows

__all__ = [
    "Covariances",
    "GraphData",
    "Replicated",
    "Result",
    "read_covariances",
    "read_graph",
    "read_sequences",
    "replicate",
    "reproduce",
    "rows",
]
