"""HOGTransformer as a citizen of scikit-learn."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, get_tags

from sklearn_rer.image import HOGTransformer

ANY_ROW = {"image_shape": (1, -1), "pixels_per_cell": (1, 1), "cells_per_block": (1, 1)}
IMAGES = np.random.default_rng(0).random((1000, 12, 16))  # several batches
FRAME = pd.DataFrame(IMAGES[:4, :, :12].reshape(4, -1), index=list("abcd")).add_prefix("pixel")


@estimator_checks.parametrize_with_checks(
    [HOGTransformer(**ANY_ROW), HOGTransformer(**ANY_ROW, edges="one_sided", transform_sqrt=True)]
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_checks_of_names_and_frames(check):
    check("HOGTransformer", HOGTransformer(**ANY_ROW))


def test_the_default_declares_image_input():
    tags = get_tags(HOGTransformer()).input_tags
    assert tags.three_d_array and not tags.two_d_array


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "image_shape": [28, (28,), (-1, -1), (0, 28), (28.0, 28), (-2, 28), (1, 2, 3, 4)],
        "orientations": [0, -1, 9.0, True, None],
        "pixels_per_cell": [4, (4,), (0, 4), (4.5, 4), "44"],
        "cells_per_block": [(2, 2, 2), (-1, 2)],
        "block_norm": ["l2", None, ["L2"]],
        "transform_sqrt": ["no", None],
        "edges": ["one-sided"],
        "resize": [0.5, (28, -1), (28, 28, 3)],
        "n_jobs": [0, 1.5],
    }.items(),
)
def test_bad_parameters_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"^{name} must be"):
            HOGTransformer(**{name: value}).fit(IMAGES)


def test_feature_names_say_where_a_gradient_lies():
    image = np.zeros((12, 16))
    image[9:11, 15] = 1  # votes at 0 degrees beside it, and at 90 degrees above and below
    row = HOGTransformer().set_output(transform="pandas").fit_transform([image]).iloc[0]
    assert list(row.index[row > 0]) == ["hog_block1_2_cell1_1_bin0", "hog_block1_2_cell1_1_bin4"]


def test_set_output_keeps_the_index():
    hog = HOGTransformer().set_output(transform="pandas")
    assert list(hog.fit_transform(FRAME).index) == list("abcd")


def test_a_refit_forgets_the_earlier_input():
    hog = HOGTransformer(resize=(8, 8)).fit(FRAME)
    assert hog.fit(IMAGES).n_features_in_ == 12 * 16
    assert not hasattr(hog, "feature_names_in_")
    assert not hasattr(hog.fit([IMAGES[0], IMAGES[1, 1:]]), "n_features_in_")


@pytest.mark.parametrize(
    ("X", "error"),
    [
        (FRAME.assign(label=1), ValueError),
        (IMAGES * np.nan, ValueError),
        (IMAGES[:, :5], ValueError),
        (FRAME.iloc[:, :64].rename(columns={"pixel0": 0}), TypeError),
    ],
)
def test_a_failed_refit_keeps_the_earlier_fit(X, error):
    hog = HOGTransformer().fit(FRAME)
    before = pickle.dumps(hog)
    with pytest.raises(error):
        hog.fit(X)
    assert pickle.dumps(hog) == before


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_an_interrupted_refit_keeps_the_earlier_fit(n_jobs):
    hog = HOGTransformer(n_jobs=n_jobs).fit(FRAME)
    before = pickle.dumps(hog)
    interrupt = mock.patch("numpy.subtract", side_effect=KeyboardInterrupt)
    with interrupt, pytest.raises(KeyboardInterrupt):
        hog.fit_transform(IMAGES)
    assert pickle.dumps(hog) == before


def test_a_failed_allocation_gives_a_hint():
    no_memory = mock.patch("numpy.empty", side_effect=MemoryError)
    with no_memory, pytest.raises(MemoryError, match=r"GiB.*pixels_per_cell"):
        HOGTransformer().transform(IMAGES)


@pytest.mark.parametrize("edges", ["zero", "one_sided"])
def test_a_row_depends_on_neither_its_batch_nor_the_threads(edges):
    alone = [HOGTransformer(edges=edges).transform([image])[0] for image in IMAGES]
    for n_jobs in (None, 3, -1):
        assert_array_equal(HOGTransformer(edges=edges, n_jobs=n_jobs).transform(IMAGES), alone)


def test_threads_may_share_a_transformer():
    hog = HOGTransformer().fit(IMAGES)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(hog.transform, np.split(IMAGES, 20)))
    assert_array_equal(np.vstack(parts), hog.transform(IMAGES))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings(
    "ignore:.*fork.*(deadlock|multithread)"
)  # about threads that other tests have left
def test_fork_after_a_threaded_fit():
    hog = HOGTransformer(n_jobs=2)
    expected = hog.fit_transform(IMAGES)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(hog.transform, [IMAGES]).get(timeout=60), expected)


def test_grid_search_scores_stacks_and_rows_alike():
    digits = load_digits()
    search = GridSearchCV(
        make_pipeline(HOGTransformer(), RidgeClassifier()),
        {"hogtransformer__orientations": np.array([1, 9])},
        cv=2,
    )
    scores = [
        search.fit(X, digits.target).cv_results_["mean_test_score"]
        for X in (digits.data, digits.images, list(digits.images))
    ]
    assert_allclose(scores[1:], [scores[0]] * 2, rtol=0, atol=1e-9)
    assert search.best_params_ == {"hogtransformer__orientations": 9}
