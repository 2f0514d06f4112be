"""Writes ``api.md`` from the docstrings of the public names: ``python -m docs.api``."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MODULES = ("", ".manifolds", ".nn", ".estimators", ".training", ".data", ".experiments", ".activations", ".targets")
MODULES += (".plot", ".storage", ".testing", ".exact", ".exact.symbolic")

_INTRODUCTION = """\
# API reference

`make api` generates this page from the docstrings. It lists each public name once, under the first module that exports
it, and each method under the class that documents it.
"""


def _signature(name: str, item: Any) -> str:
    """Without annotations, whose spelling changes with the versions of Python and torch."""
    if not callable(item) or (inspect.isclass(item) and not _is_ours(item.__init__) and not hasattr(item, "_fields")):
        return name
    given = [each for each in inspect.signature(item).parameters.values() if each.name not in ("self", "cls")]
    return name + str(inspect.Signature([each.replace(annotation=each.empty) for each in given]))


def _is_ours(item: Any) -> bool:
    return getattr(item, "__module__", "").startswith("geomnn")


def _markdown(item: Any) -> str:
    """Entries under Args and Attributes become a list. A docstring that Python made up is left out."""
    text = inspect.cleandoc(item.__doc__ or "").replace("``", "`")
    if text.startswith(f"{getattr(item, '__name__', '')}("):
        return ""
    text = re.sub(r"(?m)^(Args|Attributes|Raises|Returns):$", r"\1:\n", text)
    text = re.sub(
        r"(?s)^(.*)Example:\n(.*)$", lambda match: f"{match[1]}```pycon\n{textwrap.dedent(match[2])}\n```", text
    )
    return re.sub(r"(?m)^    ([\w*, ]+): ", r"- `\1`: ", text)


def _entry(name: str, item: Any) -> Iterator[str]:
    yield f"### `{_signature(name, item)}`"
    if not _is_ours(item):
        yield f"`{item!r}`"
        return
    yield _markdown(item)
    for member, value in vars(item).items() if inspect.isclass(item) else ():
        function = getattr(value, "__func__", value)
        is_shown = not member.startswith("_") or member == "__call__"
        if is_shown and (inspect.isfunction(function) or isinstance(value, property)):
            is_ours = _is_ours(value.fget if isinstance(value, property) else function)
            if is_ours and (text := _markdown(function)):
                yield f"**`.{_signature(member, function)}`** {text}"


def render() -> str:
    parts, seen = [_INTRODUCTION.strip()], set()
    for module in (importlib.import_module(f"geomnn{suffix}") for suffix in MODULES):
        parts += [f"## {module.__name__}", _markdown(module).partition("\n\n")[0]]
        for name in sorted(module.__all__, key=str.lower):
            item = getattr(module, name)
            if not inspect.ismodule(item) and id(item) not in seen:
                seen.add(id(item))
                parts += _entry(name, item)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
