"""Whether this process is the ``geomnn`` command, or someone else's program that imports the package."""

import sys
from pathlib import PurePath

# The word that Python was started with before the program's own arguments: a script's path, or the module after -m.
_PROGRAM = "".join(sys.orig_argv[-len(sys.argv) :][:1])

IS_COMMAND = PurePath(_PROGRAM).stem == "geomnn"
