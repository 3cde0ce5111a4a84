import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_iris

from sklearn_rer import GibbsClassifier
from sklearn_rer.model_selection import risk_curve
from sklearn_rer.plot import RiskCurveDisplay

LAMS = [1.0, 0.1]
TRAIN = np.array([[0.3, 0.5], [0.1, 0.1]])
TEST = np.array([[0.4, 0.6], [0.1, 0.5]])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("kind", "band", "means", "widths"),
    [
        ("train", "sem", [0.1, 0.4], [0, 0.1]),
        ("test", "std", [0.3, 0.5], np.sqrt([0.08, 0.02])),
        ("gap", "sem", [0.2, 0.1], [0.2, 0]),  # paired: the splits' own spread cancels
    ],
)
def test_means_and_bands_in_order_of_lam(kind, band, means, widths):
    display = RiskCurveDisplay(LAMS, TRAIN, TEST).plot(kind=kind, band=band)
    np.testing.assert_allclose(display.lines_[0].get_data(), [[0.1, 1], means])
    x, heights = display.bands_[0].get_paths()[0].vertices.T
    for lam, mean, width in zip([0.1, 1], means, widths, strict=True):
        ends = heights[x == lam].min(), heights[x == lam].max()
        assert ends == pytest.approx((mean - width, mean + width))
    assert display.ax_.get_xscale() == "log"


def test_no_band_on_request_or_for_one_split():
    assert RiskCurveDisplay(LAMS, TRAIN, TEST).plot(band=None).bands_ == []
    assert RiskCurveDisplay(LAMS, TRAIN[:, :1], TEST[:, :1]).plot().bands_ == []


def test_from_estimator_draws_on_shared_axes():
    X, y = load_iris(return_X_y=True)
    problem = GibbsClassifier(), X[:, [3]], y == 2
    first = RiskCurveDisplay(LAMS, TRAIN, TEST).plot()
    options = {"name": "Gibbs", "ax": first.ax_, "linestyle": ":"}
    second = RiskCurveDisplay.from_estimator(*problem, lams=LAMS, cv=3, **options)
    expected = risk_curve(*problem, lams=LAMS, cv=3)
    np.testing.assert_array_equal([second.train_risks, second.test_risks], expected)
    assert legend(second) == ["train", "test", "Gibbs, train", "Gibbs, test"]
    assert second.figure_ is first.figure_
    assert second.lines_[0].get_linestyle() == ":"


def test_a_name_stays_text():
    display = RiskCurveDisplay(LAMS, TRAIN, TEST, name=r"_a $\nonsense$").plot(kind="test")
    display.figure_.canvas.draw()
    (label,) = legend(display)
    assert label.endswith(r"_a \$\nonsense\$")


def test_bad_input_is_named_before_a_figure_opens():
    for risks in [(TRAIN, TEST[:, :1]), (TRAIN[:1], TEST[:1]), (TRAIN[0], TEST[0])]:
        with pytest.raises(ValueError, match="shape"):
            RiskCurveDisplay(LAMS, *risks)
    for name in ("kind", "band"):
        with pytest.raises(ValueError, match=name):
            RiskCurveDisplay(LAMS, TRAIN, TEST).plot(**{name: "other"})
    assert not plt.get_fignums()
