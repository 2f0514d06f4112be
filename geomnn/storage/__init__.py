"""Networks in files: safetensors, with a versioned JSON description and no pickle.

The names outside ``__all__`` serve the package's own checkpoints, reports and estimators.
"""

from ._atomic import atomic_path as atomic_path
from ._files import read_description as read_description
from ._files import read_file as read_file
from ._files import write_file as write_file
from ._folder import CHECKPOINT as CHECKPOINT
from ._folder import RECORD as RECORD
from ._folder import OutputFolder as OutputFolder
from ._folder import output_folder as output_folder
from ._networks import from_bytes as from_bytes
from ._networks import load, read_notes, save
from ._networks import to_bytes as to_bytes
from ._table import register

__all__ = ["load", "read_notes", "register", "save"]
