"""With ``--json`` a command prints exactly one JSON object, whether it succeeds or fails."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import click

_STDOUT, _STDERR = 1, 2
_ASKED = "geomnn.json.asked"
_REPORT = "geomnn.json.report"


def print_json(report: dict[str, Any]) -> None:
    """Print this when the command ends. If it goes on to fail, the key ``error`` is added."""
    context = click.get_current_context()
    if _ASKED in context.meta:
        context.meta[_REPORT] = report
    else:
        click.echo(json.dumps(report, indent=2))


class Commands(click.Group):
    """A group that reports its commands' failures in JSON too, those in parsing their options included."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_ASKED] = "--json" in args
        with _reporting(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        is_diverted = ctx.meta[_ASKED] and "--help" not in ctx.args
        with _reporting(ctx), _printing_to_stderr() if is_diverted else contextlib.nullcontext():
            return super().invoke(ctx)


@contextlib.contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """A user's function may print, and so may a program that it starts."""
    with contextlib.ExitStack() as stack:
        if (stdout := sys.stdout) is sys.__stdout__ and stdout is not None:
            stdout.flush()
            original = os.dup(_STDOUT)
            stack.callback(os.close, original)
            stack.callback(os.dup2, original, _STDOUT)
            stack.callback(stdout.flush)
            os.dup2(_STDERR, _STDOUT)
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield


@contextlib.contextmanager
def _reporting(context: click.Context) -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit:
        raise
    except BaseException as error:
        is_further_rank = "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("RANK") != "0"
        if context.meta[_ASKED] and not is_further_rank:
            context.meta[_REPORT] = {"error": _describe(error)} | context.meta.get(_REPORT, {})
        raise
    finally:
        if _REPORT in context.meta:
            click.echo(json.dumps(context.meta.pop(_REPORT), indent=2))


def _describe(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, KeyboardInterrupt | SystemExit | click.Abort):
        return "the run was interrupted"
    return f"{type(error).__name__}: {error}"
