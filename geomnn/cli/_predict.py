"""``geomnn predict``."""

import collections
from pathlib import Path
from typing import Any

import click

from ._json import print_json
from ._options import DEVICE, JSON, folder, one_line, path_option, print_files
from ._reading import reading_options


@click.command()
@path_option("--model", "The model.safetensors that geomnn train wrote, or its folder.", required=True)
@path_option("--nodes", "A table with a node's name and the model's features, in any order, in each row.")
@path_option("--edges", "The edges among these nodes. For a link model, the pairs to score.")
@path_option("--matrices", "Covariances like those of training: a file, or a folder of .npy files.")
@reading_options
@DEVICE
@folder("geomnn-out", "predictions.csv")
@JSON
def predict(out: Path, as_json: bool, reading: dict[str, Any], **options: Any) -> None:
    """Apply a trained model to new nodes (--nodes, --edges) or covariances (--matrices)."""
    from .. import training

    with one_line():
        result = training.predict(out=out, **options, **reading)
    if as_json:
        print_json(result.summary)
        return
    if "prediction" in result.predictions:
        for name, count in collections.Counter(result.predictions["prediction"]).most_common():
            click.echo(f" {count:>9}  {name}")
    else:
        click.echo(f" {len(result.probabilities)} pairs are scored")
    print_files(result.summary["files"])
