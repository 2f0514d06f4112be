"""Print the table of each benchmark: a module with a ``HEADER`` and a function ``rows(device)``."""

import argparse
import importlib

import torch

from geomnn._util.arguments import usable_device

from .markdown import print_table

# Each is imported when its turn comes, so that it needs only its own libraries.
BENCHMARKS = (
    "forward",
    "evaluation",
    "reconstruction",
    "dimensions",
    "approximation",
    "weighting",
    "samples",
    "certificates",
    "accuracy",
    "manifolds",
    "complex_matrices",
    "blocks",
    "maps",
    "training",
    "high_dimensions",
    "scaling",
    "graphs",
    "reading",
    "embedding",
    "compilation",
    "startup",
    "launches",
    "gpu",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print the tables of the documentation.")
parser.add_argument("--only", choices=BENCHMARKS, action="append", help="may be repeated; by default all")
parser.add_argument("--device", default="cpu")
options = parser.parse_args()
try:
    device = usable_device(options.device)
except ValueError as error:
    parser.exit(2, f"{error}\n")

hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{torch.get_num_threads()} threads"
print(f"torch {torch.__version__}, {device}, {hardware}")
for name in options.only or BENCHMARKS:
    benchmark = importlib.import_module(f".{name}", __package__)
    print()
    print_table(benchmark.HEADER, benchmark.rows(device))
