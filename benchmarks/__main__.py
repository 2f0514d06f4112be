import argparse

import torch

from . import accuracy, approximation, blocks, certificates, dimensions, evaluation, forward, manifolds, reconstruction

BENCHMARKS = {
    "forward": forward,
    "evaluation": evaluation,
    "reconstruction": reconstruction,
    "dimensions": dimensions,
    "approximation": approximation,
    "certificates": certificates,
    "accuracy": accuracy,
    "manifolds": manifolds,
    "blocks": blocks,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print the tables of docs/performance.md.")
parser.add_argument("--only", choices=BENCHMARKS, action="append", help="may be repeated; by default all")
parser.add_argument("--device", default="cpu", type=torch.device)
options = parser.parse_args()

print(f"torch {torch.__version__}, {options.device}, {torch.get_num_threads()} threads")
for name in options.only or BENCHMARKS:
    benchmark = BENCHMARKS[name]
    print(f"\n| {' | '.join(benchmark.HEADER)} |\n|{'---|' * len(benchmark.HEADER)}")
    for row in benchmark.rows(options.device):
        print(f"| {' | '.join(row)} |", flush=True)
