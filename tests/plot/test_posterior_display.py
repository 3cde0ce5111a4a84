import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from sklearn_rer import GibbsClassifier, RiskProfile, integrate
from sklearn_rer.plot import PosteriorDisplay
from sklearn_rer.reference import Finite, Gaussian, Uniform


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_density_is_the_posterior():
    # Each coefficient's sign decides one row, so each quadrant has one risk.
    classifier = GibbsClassifier(0.5, reference=Uniform(-1, 1), fit_intercept=False)
    pipeline = make_pipeline(MaxAbsScaler(), classifier).fit([[1, 0], [0, 1]], [1, 0])
    ax = plt.subplots()[1]
    display = PosteriorDisplay.from_estimator(
        pipeline, random_state=0, ax=ax, bins=2, range=[(-1, 1)] * 2
    )
    expected = np.exp([[-1, 0], [-2, -1]])
    assert_allclose(display.artist_.get_array(), expected / expected.sum(), atol=0.005)
    assert display.ax_ is ax
    assert len(display.figure_.axes) == 2
    assert len(display.plot(colorbar=False).figure_.axes) == 1


def test_atoms_are_points_with_areas_in_proportion():
    profile = integrate(lambda models: models[:, 0], Finite([[0, 5], [1, 3]]))
    points = PosteriorDisplay.from_posterior(profile.gibbs(1.0), random_state=0).artist_
    assert isinstance(points, PathCollection)
    assert_allclose(points.get_offsets(), [[0, 5], [1, 3]])
    assert np.divide(*points.get_sizes()) == pytest.approx(np.e, rel=0.02)


def test_feature_names_stay_text():
    classifier = GibbsClassifier().fit(pd.DataFrame({r"$\bad$": [0, 1, 2]}), [0, 0, 1])
    display = PosteriorDisplay.from_estimator(classifier, n_draws=100)
    display.figure_.canvas.draw()
    assert display.ax_.get_xlabel().endswith(r"$\bad$")
    assert display.ax_.get_ylabel() == "Intercept"


def test_bad_input_opens_no_figure():
    for X, y in ((np.eye(2), [0, 1]), ([[0], [1], [2]], [0, 1, 2])):
        classifier = GibbsClassifier(reference=Finite([np.ones(len(X[0]) + 1)])).fit(X, y)
        with pytest.raises(ValueError, match="two coefficients"):
            PosteriorDisplay.from_estimator(classifier)
    with pytest.raises(ValueError, match="these have 1"):
        PosteriorDisplay.from_posterior(integrate(np.square, Gaussian()).gibbs(1.0))
    with pytest.raises(ValueError, match="integrate"):
        PosteriorDisplay.from_posterior(RiskProfile([0, 1]).gibbs(1.0))
    posterior = integrate(lambda models: models[:, 0], Finite([[0, 1]])).gibbs(1.0)
    with pytest.raises(ValueError, match="n_draws"):
        PosteriorDisplay.from_posterior(posterior, n_draws=0)
    with pytest.raises(ValueError, match="two labels"):
        PosteriorDisplay([[0, 1]], names="ab")
    with pytest.raises(ValueError, match="kind"):
        PosteriorDisplay([[0, 1]]).plot(kind="contour")
    assert not plt.get_fignums()
