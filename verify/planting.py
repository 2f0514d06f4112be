"""Plants one fault at a time in a forked copy of pytest, and finds the claim that catches it. No file is changed."""

import argparse
import fnmatch
import inspect
import multiprocessing
import pkgutil
import sys
import traceback
from collections.abc import Callable
from typing import NamedTuple

import pytest


class Fault(NamedTuple):
    """``distort(value, *arguments)`` stands in for ``target``, where ``value(*arguments)`` is the true one.

    Attributes:
        target: ``module:function`` or ``module:Class.member``. An inherited member changes in that class alone.
        hints: The names of the checks to try first. They only save time.
    """

    name: str
    target: str
    distort: Callable
    hints: tuple[str, ...] = ()


class Finding(NamedTuple):
    """``catcher`` is the check that caught the fault. Without one, ``problem`` says what happened."""

    catcher: str | None = None
    problem: str | None = None


def locate(fault):
    """The owner of a fault's target, its name there, and the target itself."""
    module, _, path = fault.target.partition(":")
    owners, _, name = path.rpartition(".")
    try:
        owner = pkgutil.resolve_name(f"{module}:{owners}")
        return owner, name, inspect.getattr_static(owner, name)
    except (ImportError, AttributeError) as error:
        raise LookupError(f"the target of {fault.name}, {fault.target}, no longer exists") from error


def _differ(first, second):
    if isinstance(first, tuple):
        return any(map(_differ, first, second))
    if callable(first):
        # A returned function can only be judged by its effect on a claim.
        return first is not second
    unequal = first != second
    return bool(unequal.any() if hasattr(unequal, "any") else unequal)


class _Patch:
    """A planted fault, which records whether it has been called and whether it has changed a result."""

    def __init__(self, fault):
        self.called = self.changed = False
        owner, name, original = locate(fault)
        function = original.fget if isinstance(original, property) else original

        def faulty(*arguments, **options):
            if self.changed:
                return fault.distort(function, *arguments, **options)
            true = function(*arguments, **options)
            # A fault that makes the call raise has changed it too.
            self.called = self.changed = True
            result = fault.distort(function, *arguments, **options)
            self.changed = _differ(result, true)
            return result

        if inspect.isclass(owner):
            setattr(owner, name, property(faulty) if isinstance(original, property) else faulty)
            return
        # Every module that imported the function by name holds a reference of its own.
        for module in filter(inspect.ismodule, list(sys.modules.values())):
            vars(module).update({key: faulty for key, value in vars(module).items() if value is original})


def _in_child(function, *arguments):
    """The result of a call in a forked process, or None if that dies."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(function(*arguments)))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        child.join()


class _Hunt:
    """A pytest plugin. The parent only collects, so each child starts with the imports done and nothing computed."""

    def __init__(self, faults, report):
        self.faults, self.report, self.findings = faults, report, {}
        self._errors, self._outcomes, self._sound, self._product = [], [], {}, None

    def pytest_collectreport(self, report):
        if report.failed:
            self._errors.append(report.longreprtext)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call):
        report = yield
        refuted = call.when == "call" and report.failed and call.excinfo.errisinstance(AssertionError)
        self._outcomes.append("refuted" if refuted and not self._inside_product(call.excinfo.tb) else report.outcome)
        return report

    def pytest_runtestloop(self, session):
        if not self._errors:
            claims = [item for item in session.items if hasattr(item.function, "claim")]
            for fault in self.faults:
                self.findings[fault.name] = self._hunt(fault, claims)
                self.report(fault, self.findings[fault.name])
        return True

    def _inside_product(self, trace):
        """An assert in the product, or in a library that it calls, is a crash and no verdict."""
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(trace))
        return any(module.partition(".")[0] == self._product for module in modules)

    def _run(self, item, following=None):
        """The outcomes of its setup, call and teardown."""
        self._outcomes = []
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return set(self._outcomes)

    def _first_refutation(self, fault, items):
        patch, self._product = _Patch(fault), fault.target.partition(":")[0].partition(".")[0]
        for item, following in zip(items, [*items[1:], None], strict=False):
            if "refuted" in self._run(item, following) and patch.changed:
                return Finding(catcher=item.nodeid)
        if patch.called and not patch.changed:
            return Finding(problem="BROKEN: the patch changed nothing")
        return Finding(problem="SURVIVED" if patch.called else "SURVIVED: no claim calls its target")

    def _hunt(self, fault, claims):
        items, unsound = sorted(claims, key=lambda item: item.originalname not in fault.hints), None
        while True:
            finding = _in_child(self._first_refutation, fault, items) or Finding(problem="BROKEN: its process died")
            if finding.catcher is None:
                return Finding(problem=f"SURVIVED: {unsound} also fails for another reason") if unsound else finding
            index = [item.nodeid for item in items].index(finding.catcher)
            if finding.catcher not in self._sound:
                self._sound[finding.catcher] = _in_child(self._run, items[index]) == {"passed"}
            # Both runs of the claim are made alone, so that the fault is all that differs between them.
            alone = _in_child(self._first_refutation, fault, [items[index]]) if index else finding
            if self._sound[finding.catcher] and alone == finding:
                return finding
            items, unsound = items[index + 1 :], finding.catcher


def hunt(faults, folder, report):
    """Try the claims under ``folder`` on each fault, and call ``report(fault, finding)``. Returns the findings by name.

    A catch is a failed assertion in a claim that passes without the fault. A crash or a skip is none.
    """
    for fault in faults:
        locate(fault)
    plugin = _Hunt(faults, report)
    options = ["-p", "no:terminal", "-p", "no:cacheprovider", "--capture=no", "--assert=plain"]
    status = pytest.main([str(folder), *options], plugins=[plugin])
    if len(plugin.findings) < len(faults):
        raise RuntimeError("\n".join([f"pytest could not run the claims (status {int(status)})", *plugin._errors]))
    return plugin.findings


def main(faults, folder, arguments=None):
    """The command line. Returns 1 if a fault is not caught."""
    parser = argparse.ArgumentParser(prog="python -m verify.faults", description="Plant faults of a relative 1e-6.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="a fault, or a pattern such as 'SPD.*'; default: all")
    parser.add_argument("--list", action="store_true", help="name the faults and run nothing")
    options = parser.parse_args(arguments)
    names = [fault.name for fault in faults]
    if unknown := [pattern for pattern in options.names if not fnmatch.filter(names, pattern)]:
        parser.error(f"no fault is named {', '.join(unknown)}; --list names them")
    chosen = [fault for fault in faults if any(fnmatch.fnmatch(fault.name, name) for name in options.names or ["*"])]
    width = max(len(fault.name) for fault in chosen) + 2
    if options.list:
        print(*(f"{fault.name:<{width}}{fault.target}" for fault in chosen), sep="\n")
        return 0

    def report(fault, finding):
        print(f"{fault.name:<{width}}{finding.problem or f'caught by {finding.catcher}'}", flush=True)

    try:
        findings = hunt(chosen, folder, report)
    except (LookupError, RuntimeError) as error:
        parser.exit(2, f"{error}\n")
    missed = [name for name, finding in findings.items() if finding.problem]
    print(f"{len(chosen) - len(missed)} of {len(chosen)} faults caught" + f"; not {', '.join(missed)}" * bool(missed))
    return int(bool(missed))
