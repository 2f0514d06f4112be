"""The published datasets and users' own files, as NumPy arrays.

The names outside ``__all__`` serve the package's own training, experiments and estimators.
"""

from ._containers import UNLABELLED as UNLABELLED
from ._containers import Covariances, GraphData
from ._containers import Links as Links
from ._containers import LinkSplit as LinkSplit
from ._containers import Split as Split
from ._containers import edge_keys as edge_keys
from ._containers import fingerprint as fingerprint
from ._covariances import SHRINKAGE as SHRINKAGE
from ._covariances import check_covariances as check_covariances
from ._covariances import covariance as covariance
from ._covariances import read_covariances, read_sequences
from ._files import ARCHIVES as ARCHIVES
from ._hgcn import read_graph
from ._own_graph import OwnGraph as OwnGraph
from ._own_graph import read_own_graph as read_own_graph
from ._own_matrices import OwnMatrices as OwnMatrices
from ._own_matrices import read_own_matrices as read_own_matrices
from ._reading import EDGE_LAYOUTS as EDGE_LAYOUTS
from ._reading import LABEL_PLACES as LABEL_PLACES
from ._reading import listed as listed
from ._splits import disjoint as disjoint
from ._splits import hgcn_links as hgcn_links
from ._splits import random_links as random_links
from ._splits import stratified as stratified
from ._synthetic import covariance_classes as covariance_classes
from ._synthetic import epidemic as epidemic

__all__ = ["Covariances", "GraphData", "read_covariances", "read_graph", "read_sequences"]
