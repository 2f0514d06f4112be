import pickle

import numpy as np
import pytest

from geomnn.estimators import SPDClassifier
from geomnn.estimators._base import sample_weights, warn_unless_better_than_constant


def test_sample_weights_are_copied_on_their_own_scale():
    given = np.array([0.0, 2.0, 5.0])
    assert sample_weights(given, 3).tolist() == [0, 2, 5]
    assert not np.shares_memory(sample_weights(given, 3), given)
    assert sample_weights(None, 2).tolist() == [1, 1]
    assert sample_weights(3, 2).tolist() == [3, 3]


@pytest.mark.parametrize(
    ("given", "message"),
    [([1, 2], "shape"), ([[1, 2, 3]], "shape"), ([1, -1, 1], r"\[1\]"), ([1, 1, np.nan], r"\[2\]"), ([0] * 3, "zero")],
)
def test_bad_sample_weights(given, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        sample_weights(given, 3)


@pytest.mark.filterwarnings("error")
def test_a_score_that_is_no_better_than_a_constant_warns():
    warn_unless_better_than_constant("accuracy", 0.6, 0.5)
    for score in (0.5, np.nan):
        with pytest.warns(UserWarning, match="no better than a constant"):
            warn_unless_better_than_constant("accuracy", score, 0.5)


def test_an_argument_that_a_pickle_lacks_takes_its_default():
    older = SPDClassifier(epochs=3)
    del older.size
    assert pickle.loads(pickle.dumps(older)).get_params() == SPDClassifier(epochs=3).get_params()
