"""How a check declares the statement that it stands for."""

import enum
import inspect
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    places: tuple[str, ...]
    """The places that claims may name, in the paper's order."""


RIDGELET = Paper(
    "Ridgelet",
    "Fully-Connected Network on Noncompact Symmetric Space and Ridgelet Transform based on Helgason-Fourier Analysis",
    "Sonoda, Ishikawa and Ikeda, ICML 2022 (the poster)",
    (
        "Symmetric space",
        "Euclidean network",
        "Hyperbolic and SPD layers",
        "Euclidean neuron",
        "Continuous network",
        "Composite distance",
        "Ridgelet transform",
        "Reconstruction formula",
        "cc-universality",
        "Example: hyperbolic net",
        "Example: SPD net",
        "Proof sketch, inversion",
        "Proof sketch, step 1",
        "Proof sketch, step 2",
        "Proof sketch, scalar product",
    ),
)
RRESNET = Paper(
    "RResNet",
    "Riemannian Residual Neural Networks",
    "Katsman et al., NeurIPS 2023",
    (
        "Section 2.1",
        "Section 3.2",
        "Section 3.4",
        "Section 3.5",
        "Section 4.1",
        "Section 4.2",
        "Section 4.2.1",
        "Table 1",
        "Table 2",
        "Section 5.1.2",
        "Section 5.2",
        "Table 3",
        "Section 6",
        "Table 4",
        "Table 5",
        "Appendix B.1",
        "Appendix B.2",
        "Appendix B.3",
        "Appendix B.4",
        "Appendix C.1",
        "Tables 6 to 10",
        "Appendix C.5",
        "Appendix C.6",
        "Appendix C.7",
        "Table 11",
        "Tables 12 to 14",
        "Appendix C.10",
        "Table 15",
        "Proposition 1",
        "Proposition 2",
        "Appendix D.2",
        "Appendix E",
    ),
)
PAPERS = (RIDGELET, RRESNET)


class Verdict(enum.Enum):
    HOLDS = "holds"
    HOLDS_IF = "holds if"
    CORRECTED = "corrected"
    NOT_CHECKED = "not checked"


HOLDS, HOLDS_IF, CORRECTED, NOT_CHECKED = Verdict


class Role(enum.Enum):
    """Only a ``STATED`` row counts as a statement of its paper."""

    STATED = "stated"
    CASE = "further case"
    BACKGROUND = "background"
    OURS = "our code"


STATED, CASE, BACKGROUND, OURS = Role

SYMBOLIC = "symbolic identity"
ENCLOSURE = "rigorous enclosure"
FLOAT64 = "float64"
EXPERIMENT = "experiment"
COUNT = "exact count"
FIGURES = "printed figures"


def digits(count):
    return f"{count} digits"


@dataclass(frozen=True)
class Claim:
    paper: Paper
    place: str
    statement: str
    verdict: Verdict
    method: str | None
    bound: float | None
    witness: str | None
    printed: str | None
    repaired: str | None
    slow: bool
    needs_data: bool
    role: Role
    headline: bool


def claim(
    paper,
    place,
    *,
    verdict,
    method=None,
    bound=None,
    printed=None,
    repaired=None,
    slow=False,
    role=STATED,
    headline=False,
):
    """Declare a check. The first paragraph of its docstring is the statement, in our own words.

    The rest of the docstring gives the witness that "holds if" and "corrected" need, or the reason for "not checked".
    The check receives ``bound`` through the fixture of that name, so the ledger shows the number that is asserted.
    A correction gives its ``printed`` and ``repaired`` forms. A check that is ``slow``, or takes the ``data`` fixture,
    is skipped without the option of that name. A ``headline`` is one of the main results that open the ledger.
    """

    def declare(check):
        statement, _, rest = (inspect.getdoc(check) or "").partition("\n\n")
        fixtures = inspect.signature(check).parameters
        faults = {
            "has no statement in its docstring": not statement,
            f"names the unknown place {place!r}": place not in paper.places,
            "needs a second paragraph with its witness or reason": verdict is not HOLDS and not rest,
            "needs a method": verdict is not NOT_CHECKED and method is None,
            "needs a bound": method == FLOAT64 and bound is None,
            "does not use its bound": bound is not None and "bound" not in fixtures,
            "needs its printed and repaired forms": verdict is CORRECTED and not (printed and repaired),
        }
        if reasons := [fault for fault, present in faults.items() if present]:
            raise ValueError(f"the claim {check.__name__} {' and '.join(reasons)}")
        statement, witness = " ".join(statement.split()), " ".join(rest.split()) or None
        check.claim = Claim(
            paper,
            place,
            statement,
            verdict,
            method,
            bound,
            witness,
            printed,
            repaired,
            slow,
            "data" in fixtures,
            role,
            headline,
        )
        if verdict is NOT_CHECKED:
            return pytest.mark.skip(reason=witness)(check)
        return pytest.mark.slow(check) if slow else check

    return declare
