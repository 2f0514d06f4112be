"""The Helgason-Fourier transform.

The names outside ``__all__`` serve the other packages, and are not public.
"""

from ._ball import MOST_LANDMARKS as MOST_LANDMARKS
from ._ball import GeodesicBall as GeodesicBall
from ._horospheres import HorosphereGrid as HorosphereGrid
from ._interpolative_decomposition import LONG_RULE as LONG_RULE
from ._interpolative_decomposition import interpolative_decomposition as interpolative_decomposition
from ._limits import ERROR_SOURCES as ERROR_SOURCES
from ._limits import MOST_DIMENSIONS as MOST_DIMENSIONS
from ._limits import MOST_SAMPLED_DIMENSIONS as MOST_SAMPLED_DIMENSIONS
from ._limits import Tolerance as Tolerance
from ._limits import check_dimension as check_dimension
from ._limits import default_tolerance as default_tolerance
from ._limits import require_symmetric as require_symmetric
from ._rays import along_rays as along_rays
from ._rays import boundary_resolution as boundary_resolution
from ._rays import direction_resolution as direction_resolution
from ._rays import probe_integrand as probe_integrand
from ._rays import ray_rule as ray_rule
from ._rays import rays_by_tile as rays_by_tile
from ._scan import Scan as Scan
from ._spectrum import ROUGH as ROUGH
from ._spectrum import Spectrum as Spectrum
from ._spectrum import Table as Table
from ._spherical_transform import SphericalTransform, spherical_transform
from ._support import DECADES as DECADES
from ._support import EPSILON as EPSILON
from ._support import Outline as Outline
from ._support import Support as Support
from ._support import enclosing_ball as enclosing_ball
from ._support import scatter as scatter
from ._target import CheckedTarget as CheckedTarget
from ._target import Function as Function
from ._target import NotFiniteError as NotFiniteError
from ._target import Target, from_numpy
from ._target import checked_call as checked_call
from ._target import read_values as read_values
from ._transform import HelgasonTransform, helgason_transform
from ._unresolved import above_bandwidth as above_bandwidth

__all__ = [
    "HelgasonTransform",
    "SphericalTransform",
    "Target",
    "from_numpy",
    "helgason_transform",
    "spherical_transform",
]
