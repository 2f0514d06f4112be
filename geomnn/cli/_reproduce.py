"""``geomnn reproduce``."""

import contextlib
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich import box
from rich.console import Console
from rich.table import Table

from .._util.progress import progress_bar
from ._json import print_json
from ._options import DEVICE, JSON, folder, one_line, writing_to

if TYPE_CHECKING:
    from ..experiments import Replicated, Result


@click.command()
@click.argument("names", nargs=-1, metavar="[TABLE|ROW]...")
@click.option("--as-printed", is_flag=True, help="Replicate the paper's own models, in place of our tuned variants.")
@click.option("--data", type=click.Path(path_type=Path), metavar="DIR", help="The folder of the datasets.")
@click.option("--seeds", type=click.IntRange(min=1), help="Runs of each row.  [default: the row's own]")
@click.option("--epochs", type=click.IntRange(min=1), help="Epochs of each run.  [default: the row's own]")
@click.option("--list", "listing", is_flag=True, help="List the rows, and run nothing.")
@DEVICE
@folder("geomnn-out", "results.jsonl or replication.jsonl, from which an interrupted table resumes")
@JSON
def reproduce(
    names: tuple[str, ...], as_printed: bool, listing: bool, out: Path, as_json: bool, **options: Any
) -> None:
    """Run tables of Katsman et al. 2023 over several seeds, and print the scores beside the paper's.

    A TABLE is 1, 2, 3, 6 to 15, controls, or all. A ROW is a name such as airport/nc/horo, or a pattern such as
    'cora/lp/*'. With neither, a demonstration runs on built-in data.

    The models are our tuned variants, which depart from the paper. With --as-printed they are the paper's: each is
    searched, trained and given a verdict, the default is all tables, and without --data the runs in --out are shown.
    """
    from .. import experiments

    if as_printed:
        _replicate(names or ("all",), listing, out, as_json, **options)
        return
    with one_line():
        if listing:
            rows = experiments.rows(*names or ["all"])
            _list(rows, as_json)
            return
        experiments.rows(*names)
        with writing_to(out, options["device"]), progress_bar(sys.stderr.isatty()) as report:
            results = experiments.reproduce(*names, results=out / "results.jsonl", report=report, **options)
    if as_json:
        records = [asdict(result) | {"mean": result.mean, "deviation": result.deviation} for result in results]
        print_json({"results": records, "file": str(out / "results.jsonl")})
    else:
        _print(results)
    _fail_on_missing_or_diverged(results)


def _replicate(
    names: tuple[str, ...],
    listing: bool,
    out: Path,
    as_json: bool,
    seeds: int | None,
    epochs: int | None,
    **options: Any,
) -> None:
    from .. import experiments

    if seeds is not None or epochs is not None:
        raise click.UsageError("the protocol of --as-printed fixes the seeds and the epochs; omit --seeds and --epochs")
    path = out / "replication.jsonl"
    with one_line():
        rows = list(dict.fromkeys(name for _, name in experiments.select(names)))
        if listing:
            _list(rows, as_json)
            return
        # Without data the recorded runs are only read.
        holding = contextlib.nullcontext() if options["data"] is None else writing_to(out, options["device"])
        with holding, progress_bar(sys.stderr.isatty()) as report:
            results = experiments.replicate(*names, results=path, report=report, **options)
    comparisons = [each._asdict() | {"verdict": verdict} for each, verdict in experiments.compare(results).items()]
    if as_json:
        records = [asdict(result) | {"score": result.score, "verdict": result.verdict} for result in results]
        print_json({"results": records, "comparisons": comparisons, "file": str(path)})
    else:
        _print_replication(results, comparisons)
    _fail_on_missing_or_diverged(results)


def _list(rows: list[str], as_json: bool) -> None:
    if as_json:
        print_json({"rows": rows})
    else:
        click.echo("\n".join(rows))


def _fail_on_missing_or_diverged(results: "list[Result] | list[Replicated]") -> None:
    if not any(result.scores for result in results):
        raise click.ClickException(f"no row was run: {results[0].reason}")
    if diverged := [result.name for result in results if result.diverged]:
        raise click.ClickException(f"runs of {', '.join(diverged)} reached NaN, and are scored by their best model")


def _print(results: "list[Result]") -> None:
    table = Table("row", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("score (%)", "paper", "seeds", "epochs"):
        table.add_column(heading, justify="right")
    for result in results:
        score = "not run" if result.mean is None else f"{100 * result.mean:.1f}"
        score += "" if result.deviation is None else f" ± {100 * result.deviation:.1f}"
        paper = "" if result.paper is None else f"{100 * result.paper:.{2 if '/spd/' in result.name else 1}f}"
        table.add_row(result.name, score, paper, str(len(result.scores) or ""), str(result.epochs or ""))
    Console(width=100).print(table)
    _print_reasons(results)
    click.echo("These models are geomnn's tuned variants, not the paper's. --as-printed replicates the paper.")


def _print_replication(results: "list[Replicated]", comparisons: list[dict[str, str]]) -> None:
    table = Table("table", "row", "score (%)", "paper", "verdict", box=box.SIMPLE_HEAD, show_edge=False)
    for result in results:
        table.add_row(
            result.table, result.name, str(result.score or "not run"), str(result.printed or ""), result.verdict
        )
    Console(width=100).print(table)
    for comparison in comparisons:
        click.echo("Table {table}, {source}, {winner} beats {loser}: {verdict}".format_map(comparison))
    _print_reasons(results)


def _print_reasons(results: "list[Result] | list[Replicated]") -> None:
    for reason in dict.fromkeys(result.reason for result in results if result.reason):
        click.echo(f"Not run: {reason}")
