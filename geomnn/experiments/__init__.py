"""The tables of Katsman et al. 2023, and the studies behind the figures.

The readers and their results are those of ``geomnn.data``. The names outside ``__all__`` serve the command line.
"""

from ..data import Covariances, GraphData, read_covariances, read_graph, read_sequences
from ._figures import make_figure as make_figure
from ._replication import Replicated, replicate
from ._replication import compare as compare
from ._replication import select as select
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
