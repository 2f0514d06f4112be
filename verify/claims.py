"""How a check declares the statement that it stands for."""

import enum
import inspect
import re
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    topics: dict[str, tuple[str, ...]]
    """The ledger's sections for this paper, each with the places that its claims may name."""

    @property
    def places(self):
        return [place for places in self.topics.values() for place in places]

    def topic(self, place):
        return next(topic for topic, places in self.topics.items() if place in places)


RIDGELET = Paper(
    "Ridgelet",
    "Fully-Connected Network on Noncompact Symmetric Space and Ridgelet Transform based on Helgason-Fourier Analysis",
    "Sonoda, Ishikawa and Ikeda, ICML 2022 (the poster)",
    {
        "Symmetric spaces": ("Symmetric space",),
        "Horospheres and the composite distance": ("Composite distance",),
        "Neurons and layers": (
            "Euclidean network",
            "Hyperbolic and SPD layers",
            "Euclidean neuron",
            "Continuous network",
        ),
        "The ridgelet transform": ("Ridgelet transform",),
        "The reconstruction formula": ("Reconstruction formula",),
        "Universality": ("cc-universality",),
        "The hyperbolic example": ("Example: hyperbolic net",),
        "The SPD example": ("Example: SPD net",),
        "Helgason-Fourier inversion": ("Proof sketch, inversion",),
        "The proof of the formula": ("Proof sketch, step 1", "Proof sketch, step 2"),
        "The scalar in the formula": ("Proof sketch, scalar product",),
    },
)
RRESNET = Paper(
    "RResNet",
    "Riemannian Residual Neural Networks",
    "Katsman et al., NeurIPS 2023",
    {
        "Geodesics and model spaces": ("Section 3.2", "Section 3.4", "Appendix E"),
        "The geometry of the ball": ("Table 4",),
        "The geometry of SPD matrices": ("Section 3.5", "Table 5"),
        "The residual network": ("Section 2.1", "Section 4.1", "Section 6", "Proposition 1"),
        "Fields induced by features": ("Section 4.2", "Section 4.2.1"),
        "Embedded fields and the SPD designs": ("Appendix B.1", "Appendix B.2", "Appendix B.3"),
        "Pseudo-hyperplanes": ("Section 1", "Appendix B.4"),
        "Gyrovector layers": ("Appendix C.5", "Appendix C.10", "Proposition 2", "Appendix D.2"),
        "The graph datasets and main results": ("Table 1", "Table 3", "Appendix C.1", "Appendix C.2"),
        "Ablations on graphs": (
            "Section 5.1.2",
            "Appendix C.3",
            "Tables 6 to 10",
            *(f"Table {number}" for number in range(6, 11)),
            "Table 15",
        ),
        "Experiments on covariance matrices": (
            "Table 2",
            "Section 5.2",
            "Appendix C.6",
            "Appendix C.7",
            "Table 11",
            "Tables 12 to 14",
            *(f"Table {number}" for number in range(12, 15)),
        ),
    },
)
PAPERS = (RIDGELET, RRESNET)


class Verdict(enum.Enum):
    """What a check shows if it passes. The ledger gives this word only to a check whose passing run is on record."""

    HOLDS = "holds"
    HOLDS_IF = "holds if"
    CORRECTED = "corrected"
    COMPUTED = "computed"
    NOT_CHECKED = "not checked"


HOLDS, HOLDS_IF, CORRECTED, COMPUTED, NOT_CHECKED = Verdict


class Conclusion(enum.Enum):
    """What a ``COMPUTED`` check finds for one score or comparison. A negative one is a result, and no test failure."""

    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


REPRODUCED, NOT_REPRODUCED, INCONCLUSIVE, NOT_RUN = Conclusion


class Grade(enum.Enum):
    """How serious an erratum is. This is our judgement, and no run tests it."""

    SUBSTANTIVE = "substantive"
    TYPOGRAPHICAL = "typographical"
    OCR = "possibly OCR"


SUBSTANTIVE, TYPOGRAPHICAL, OCR = Grade


class Role(enum.Enum):
    """Only a ``STATED`` claim counts as a statement of its paper."""

    STATED = "stated"
    CASE = "further case"
    BACKGROUND = "background"
    OURS = "our code"


STATED, CASE, BACKGROUND, OURS = Role


class Column(enum.Enum):
    """A column of the ledger's table of spaces against the digits reached."""

    BUSEMANN = "Busemann limit"
    LAPLACE = "Laplace eigenvalue"
    PLANCHEREL = "Plancherel constant"
    INVERSION = "Inversion"
    RADIAL = "Radial $f$"
    KNOWN = "Known transform"
    BLACK_BOX = "Black box"


BUSEMANN, LAPLACE, PLANCHEREL, INVERSION, RADIAL, KNOWN, BLACK_BOX = Column

# Flat space; real, complex, quaternionic and octonionic hyperbolic space; and the matrices.
_FAMILIES = ("R^n", "H^n", "CH^n", "HH^n", "OH^n", "SPD(n)", "HPD(n)", "Siegel(n)")


def space_order(name):
    """Where a space such as ``"CH^2"`` or ``"SPD(3)"`` stands among the rows of that table."""
    size, family = re.search(r"\d+", name), re.sub(r"\d+", "n", name)
    if size is None or family not in _FAMILIES:
        raise ValueError(f"the space {name!r} must be one of {', '.join(_FAMILIES)}, with a number for n")
    return _FAMILIES.index(family), int(size[0])


SYMBOLIC = "symbolic identity"
ENCLOSURE = "rigorous enclosure"
FLOAT64 = "float64"
EXPERIMENT = "experiment"
COUNT = "exact count"
FIGURES = "printed figures"


def digits(count):
    return f"{count} digits"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and how it is checked.

    Its texts are Markdown, with formulas as ``$...$``. ``tests/verify/test_ledger.py`` lists what a formula must avoid.

    Attributes:
        statement: The first paragraph of the check's docstring, in our own words.
        witness: The rest of it: what "holds if" and "corrected" rest on, or the reason for "not checked".
        bound: The largest error that the check accepts. It receives this number as the fixture ``bound``, and reports
            each error that it compares with it through the fixture ``measured``.
        sample: For a numerical method: the function, the domain and the number of points.
        printed: For an erratum, what the paper says. It also needs the ``repaired`` form and a ``grade``.
        inputs: Files that the check reads, relative to the repository. Their contents join its fingerprint.
        slow: Whether it runs only with ``--slow``.
        headline: Whether it is one of the theorems that open the ledger.
        column: Its column in the table of spaces. It then names each error's row, as ``measured(error, space="CH^2")``.
    """

    paper: Paper
    place: str
    statement: str
    witness: str | None
    verdict: Verdict
    method: str | None = None
    bound: float | None = None
    sample: str | None = None
    printed: str | None = None
    repaired: str | None = None
    grade: Grade | None = None
    inputs: tuple[str, ...] = ()
    slow: bool = False
    role: Role = STATED
    headline: bool = False
    column: Column | None = None

    def faults(self, fixtures):
        """What keeps this from being a whole entry of the ledger, for a check that takes these fixtures."""
        is_erratum = self.verdict is CORRECTED
        needs_witness = self.verdict in (HOLDS_IF, CORRECTED, NOT_CHECKED)
        is_numerical = self.method in (FLOAT64, ENCLOSURE) or (self.method or "").endswith(" digits")
        faults = {
            "has no statement in its docstring": not self.statement,
            f"names the unknown place {self.place!r}": self.place not in self.paper.places,
            "needs a second paragraph with its witness or reason": needs_witness and not self.witness,
            "needs a method": self.verdict is not NOT_CHECKED and self.method is None,
            "needs a bound": is_numerical and self.bound is None,
            "needs a sample": is_numerical and not self.sample,
            "does not use its bound": self.bound is not None and "bound" not in fixtures,
            "needs the fixture measured": self.bound is not None and "measured" not in fixtures,
            "needs the fixture conclude": self.verdict is COMPUTED and "conclude" not in fixtures,
            "concludes, so needs verdict=COMPUTED": self.verdict is not COMPUTED and "conclude" in fixtures,
            "needs its printed and repaired forms": is_erratum and not (self.printed and self.repaired),
            "needs a grade": is_erratum and self.grade is None,
        }
        return [fault for fault, present in faults.items() if present]


def claim(paper, place, **options):
    """Declare a check. The options are the attributes of `Claim` that its docstring does not give."""

    def declare(check):
        statement, _, witness = (inspect.getdoc(check) or "").partition("\n\n")
        check.claim = Claim(
            paper=paper,
            place=place,
            statement=" ".join(statement.split()),
            witness=" ".join(witness.split()) or None,
            **options,
        )
        if faults := check.claim.faults(inspect.signature(check).parameters):
            raise ValueError(f"the claim {check.__name__} {' and '.join(faults)}")
        if check.claim.verdict is NOT_CHECKED:
            return pytest.mark.skip(reason=check.claim.witness)(check)
        return pytest.mark.slow(check) if check.claim.slow else check

    return declare
