"""scikit-learn's estimator checks.

They skip an estimator that takes no table, so they also run on subclasses that read each row as a matrix or a sequence.
Those check nothing themselves: what is not a table of real numbers goes to the estimator as it is.
"""

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from geomnn.estimators import SequenceCovariance, SPDClassifier

pytestmark = pytest.mark.filterwarnings("ignore")

# These demand scikit-learn's own words for a table, such as "0 feature(s)". Here the input must only be refused.
WORDING = {"check_complex_data", "check_estimators_empty_data_messages", "check_n_features_in_after_fitting"}
# The subclasses cannot pass objects on. The estimators' own tests give them some.
INAPPLICABLE = {"check_dtype_object"}


def _from_table(given, convert):
    if sparse.issparse(given):
        return given
    table = np.asarray(given)
    return convert(table) if table.ndim == 2 and table.dtype.kind in "iuf" else table


def _matrices(table):
    return np.exp(np.arcsinh(table.astype(float)))[:, :, None] * np.eye(table.shape[1])


def _sequences(table):
    """Frames that are orthogonal, and of mean zero."""
    return np.concatenate([_matrices(table), -_matrices(table)], -1)


class TakesTables:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = True, False
        return tags


class TableClassifier(TakesTables, SPDClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(_from_table(X, _matrices), y, sample_weight)

    def _logits(self, X):
        return super()._logits(_from_table(X, _matrices))


class TableCovariance(TakesTables, SequenceCovariance):
    def fit(self, X, y=None, sample_weight=None):
        return super().fit(_from_table(X, _sequences), y, sample_weight)

    def transform(self, X):
        return super().transform(_from_table(X, _sequences)).diagonal(0, 1, 2)


def failures(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    return {
        result["check_name"]: result["exception"]
        for result in results
        if result["status"] == "failed"
        and result["check_name"] not in INAPPLICABLE
        and not (result["check_name"] in WORDING and isinstance(result["exception"].__cause__, ValueError))
    }


@pytest.mark.parametrize("estimator", [SPDClassifier(), SequenceCovariance()], ids=["classifier", "covariance"])
def test_the_tags_say_that_the_input_has_three_axes(estimator):
    tags = get_tags(estimator).input_tags
    assert (tags.three_d_array, tags.two_d_array, tags.sparse, tags.allow_nan) == (True, False, False, False)
    assert {result["status"] for result in check_estimator(estimator)} == {"passed"}


@pytest.mark.parametrize(
    "model", ["busemann", *(pytest.param(model, marks=pytest.mark.slow) for model in ("rresnet", "horospherical"))]
)
def test_the_classifier_passes(model):
    assert failures(TableClassifier(model, epochs=3)) == {}


def test_the_covariance_passes_except_that_it_takes_any_channels_after_a_fit():
    assert failures(TableCovariance()).keys() == {"check_n_features_in_after_fitting"}
