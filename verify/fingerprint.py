"""The fingerprint of a check: a hash of its text, of the text in verify/ that it uses, and of its declared inputs.

Names are followed from one top-level statement to the next, through imports and fixtures. The hash is of source lines,
so it is the same on every machine and version of Python. The product is left out: it is what the check judges.
"""

import ast
import hashlib
import importlib.util
from collections import defaultdict

# They declare and report, and compute nothing that a check compares.
_DECLARATIONS = "verify.claims"
_REPORTING_FIXTURES = {"bound", "measured", "conclude"}

_EVERY_NAME = "*"
_HEX_DIGITS = 16


def _decorator_text(statement):
    return " ".join(ast.unparse(decorator) for decorator in getattr(statement, "decorator_list", ()))


def _defined_names(statement):
    """The names whose values the statement sets or changes, or None if it could affect any check in its file."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return None if "autouse" in _decorator_text(statement) else [statement.name]
    if isinstance(statement, ast.Assign):
        names = [node.id for target in statement.targets for node in ast.walk(target) if isinstance(node, ast.Name)]
        return None if "pytestmark" in names else names
    return None


def _requested_fixtures(statement):
    """The parameters of a check or a fixture, and the strings in its decorators, which covers ``usefixtures``."""
    if not isinstance(statement, ast.FunctionDef):
        return set()
    if not (statement.name.startswith("test_") or "fixture" in _decorator_text(statement)):
        return set()
    decorators = [node for decorator in statement.decorator_list for node in ast.walk(decorator)]
    strings = {node.value for node in decorators if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return ({argument.arg for argument in statement.args.args} | strings) - _REPORTING_FIXTURES


class _Module:
    """The top-level statements of one file, by the names that they define."""

    def __init__(self, path, package):
        text = path.read_text(encoding="utf-8")
        tree = ast.parse(text)
        self.lines = text.split("\n")
        self.definitions = defaultdict(list)
        self.unconditional = []
        for statement in tree.body:
            is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
            if is_docstring or isinstance(statement, ast.Import | ast.ImportFrom):
                continue
            names = _defined_names(statement)
            if names is None:
                self.unconditional.append(statement)
            for name in names or ():
                self.definitions[name].append(statement)

        # Each local name, with the module and the name there that it stands for.
        self.imports = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.imports[alias.asname or alias.name.partition(".")[0]].append((alias.name, _EVERY_NAME))
            elif isinstance(node, ast.ImportFrom):
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    self.imports[alias.asname or alias.name].append((origin, alias.name))

    def text(self, statement):
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
        return "\n".join(self.lines[first - 1 : statement.end_lineno])


class Sources:
    """The files of verify/ under ``root``, each read once."""

    def __init__(self, root):
        self.root = root
        self._modules = {}

    def _module(self, dotted):
        """None for a module outside verify/, or one that does not exist."""
        if dotted not in self._modules:
            path = self.root.joinpath(*dotted.split("."))
            if path.is_dir():
                path, package = path / "__init__.py", dotted
            else:
                path, package = path.with_suffix(".py"), dotted.rpartition(".")[0]
            is_ours = dotted.partition(".")[0] == "verify" and path.is_file()
            self._modules[dotted] = _Module(path, package) if is_ours else None
        return self._modules[dotted]

    def _trace(self, path, check):
        """The pieces of text that a check depends on, and the fixtures that it requests, directly or not."""
        parts = path.removesuffix(".py").split("/")
        fixture_homes = [".".join(parts), *(".".join([*parts[:end], "conftest"]) for end in range(1, len(parts)))]
        pending = [(home, None) for home in fixture_homes] + [(fixture_homes[0], check)]
        seen, texts, fixtures = set(), set(), set()
        while pending:
            dotted, name = pending.pop()
            module = self._module(dotted)
            if (dotted, name) in seen or module is None or dotted == _DECLARATIONS:
                continue
            seen.add((dotted, name))
            pending.append((dotted, None))
            if name == _EVERY_NAME:
                pending += [(dotted, other) for other in [*module.definitions, *module.imports] if other != name]
                continue

            for origin, imported in module.imports.get(name, ()):
                if origin != _DECLARATIONS:
                    texts.add(f"{name} is {imported} of {origin}")
                pending += [(origin, imported), (f"{origin}.{imported}", _EVERY_NAME)]
            pending += [(origin, name) for origin, _ in module.imports.get(_EVERY_NAME, ())]

            for statement in module.unconditional if name is None else module.definitions.get(name, ()):
                texts.add(module.text(statement))
                pending += [(dotted, node.id) for node in ast.walk(statement) if isinstance(node, ast.Name)]
                requested = _requested_fixtures(statement)
                pending += [(home, fixture) for home in fixture_homes for fixture in requested]
                fixtures |= requested
        return texts, fixtures

    def needs_data(self, path, check):
        """Whether the function ``check`` in the file ``path``, or one of its fixtures, takes the fixture ``data``."""
        return "data" in self._trace(path, check)[1]

    def fingerprint(self, path, check, inputs=()):
        pieces = [text.encode() for text in sorted(self._trace(path, check)[0])]
        for name in inputs:
            file = self.root / name
            # Git may check a text file out with either line ending.
            pieces.append(file.read_bytes().replace(b"\r\n", b"\n") if file.exists() else b"missing")
        return hashlib.sha256(b"\0".join(pieces)).hexdigest()[:_HEX_DIGITS]
