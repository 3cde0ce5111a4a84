"""Rows reach a Pipeline's steps in the container that the user gave, and as copies."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_rer import GibbsClassifier
from sklearn_rer._support.pipelines import take
from sklearn_rer.metrics import expected_risk_scorer

X = np.random.default_rng(0).normal(size=(20, 3))
ROWS = np.array([7, 0, 7, 12])


class Tensor:
    """Like JAX's and PyTorch's arrays, it has a `take` that flattens."""

    def __init__(self, values):
        self.values, self.shape, self.take = values, values.shape, values.take

    def __getitem__(self, rows):
        return Tensor(self.values[rows])

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    "given",
    [
        X,
        np.asfortranarray(X),
        X.astype(object),
        X.tolist(),
        pd.DataFrame(X, index=range(20, 0, -1)),
        pl.DataFrame(X),
        sparse.csr_array(X),
        Tensor(X),
    ],
    ids=lambda given: type(given).__name__,
)
def test_rows_are_taken_by_position(given):
    taken = take(given, ROWS)
    assert type(taken) is type(given)
    np.testing.assert_array_equal(taken.toarray() if sparse.issparse(taken) else taken, X[ROWS])


def test_the_scorer_keeps_its_rows_from_a_step_that_works_in_place():
    y, given = X[:, 0] > 0, X.copy()
    pipe = make_pipeline(StandardScaler(copy=False), GibbsClassifier()).fit(X.copy(), y)
    expected_risk_scorer(pipe, given, y)
    np.testing.assert_array_equal(given, X)


def test_the_scorer_takes_a_stream_of_documents():
    texts, y = ["good film", "bad film", "good", "bad"], [1, 0, 1, 0]
    pipe = make_pipeline(CountVectorizer(), GibbsClassifier()).fit(texts, y)
    stream = (text for text in texts)
    assert expected_risk_scorer(pipe, stream, y) == expected_risk_scorer(pipe, texts, y)
