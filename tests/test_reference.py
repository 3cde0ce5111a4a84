"""Every law of scipy's is right far into its tails, or is refused under its name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from scipy.integrate import quad
from scipy.stats._distr_params import distcont, distdiscrete
from sklearn.exceptions import ConvergenceWarning

from sklearn_rer import GibbsClassifier, integrate
from sklearn_rer.reference import Gaussian, Uniform, _resolve

X = np.random.default_rng(0).normal(size=(60, 3))
y = X[:, 0] > 0
# scipy needs seconds for these laws' quantiles.
COSTLY = {"levy_stable", "studentized_range"}
# scipy's own density and distribution function disagree far out, so neither is an oracle.
INCONSISTENT = {"cosine", "geninvgauss", "jf_skew_t", "ksone", "kstwo", "ncf"}
INCONSISTENT |= {"nchypergeom_wallenius"}  # its far masses are zero


def scipy_laws(table, without=()):
    return [
        pytest.param(getattr(stats, name)(*shapes), id=name)
        for name, shapes in table
        if isinstance(name, str) and name not in without
    ]


def quantiles(law, scores):
    resolved = _resolve(law, None)
    return resolved.to_models(scores[:, None, None] + np.zeros(resolved.size))[:, 0].squeeze()


def distance_from(centre):
    return lambda models: ((models - centre) ** 2).sum(axis=1)


@pytest.mark.parametrize("law", scipy_laws(distcont, COSTLY | {"norm", "uniform"}))
def test_continuous_tails_hold_the_mass_of_their_density(law):
    scores = np.arange(3.25, 30, 1.5)
    nodes, weights = special.roots_sh_legendre(40)
    for side, end in zip((-1, 1), law.support(), strict=True):
        values = quantiles(law, side * scores)
        assert np.isfinite(values).all()
        assert (side * np.diff(values) >= 0).all()
        if law.dist.name in INCONSISTENT:
            continue
        origin = end if np.isfinite(end) else law.median()
        is_resolved = np.abs(np.diff(values)) > 1e9 * np.spacing(np.abs(values[1:]))
        for k in np.flatnonzero(is_resolved & (np.abs(values[1:]) < 1e99)):
            if values[k + 1] == values[-1] and k + 2 < len(values):
                continue  # the law ends within this step
            ratio = (values[k + 1] - origin) / (values[k] - origin)
            offsets = (values[k] - origin) * ratio**nodes
            logs = law.logpdf(origin + offsets) + np.log(np.abs(offsets * np.log(ratio)))
            expected = np.log(special.ndtr(-scores[k]) - special.ndtr(-scores[k + 1]))
            assert special.logsumexp(logs, b=weights) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("law", scipy_laws(distdiscrete, INCONSISTENT))
def test_discrete_laws_against_a_sum(law):
    counts = np.arange(-1000, 1000)
    centre = min(law.median() + 25, law.support()[1])
    with np.errstate(divide="ignore"):
        expected = special.logsumexp(law.logpmf(counts) - 4 * (counts - centre) ** 2)
    posterior = integrate(distance_from(centre), law, min_lam=0.25).gibbs(0.25)
    assert posterior.log_partition == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("law", "atoms", "masses"),
    [
        (stats.poisson(3, loc=0.1), np.arange(60) + 0.1, stats.poisson(3).pmf(np.arange(60))),
        (stats.bernoulli(0.3, 0.7), [0.7, 1.7], [0.7, 0.3]),
        (
            stats.rv_discrete(values=([0.5, 2, 9], [0.1, 0.9, 1e-30])),
            [0.5, 2, 9],
            [0.1, 0.9, 1e-30],
        ),
    ],
)
def test_atoms_off_the_integers(law, atoms, masses):
    expected = special.logsumexp(-((np.array(atoms) - 12) ** 2), b=masses)
    assert integrate(distance_from(12), law).gibbs(1).log_partition == pytest.approx(expected)


def test_a_posterior_beyond_scipys_quantiles():
    # The law is N(1, 1) + N(-1, 1) on θ > 0, and the posterior nearly N(25/3, 1/3).
    posterior = integrate(distance_from(12), stats.foldnorm(1), n_models=10).gibbs(1)
    assert posterior.expected_risk == pytest.approx((12 - 25 / 3) ** 2 + 1 / 3, abs=1e-6)
    error = abs(posterior.log_partition - np.logaddexp(-121 / 3, -169 / 3) + np.log(3) / 2)
    assert error < 3 * posterior.log_partition_error < 1e-6


def test_the_sampler_follows_each_coefficient_into_its_own_tail():
    shapes, centres = [0.5, 1, 3], [12, 2, 20]
    expected = sum(
        np.log(
            quad(
                lambda t, b=b, c=c: stats.rice.pdf(t, b) * np.exp(-((t - c) ** 2)),
                0,
                30,
                epsabs=0,
                points=[2, 8, 14],
            )[0]
        )
        for b, c in zip(shapes, centres, strict=True)
    )
    profile = integrate(distance_from(centres), stats.rice(shapes), min_lam=1, random_state=0)
    posterior = profile.gibbs(1)
    assert abs(posterior.log_partition - expected) < 4 * posterior.log_partition_error < 1


def test_vector_parameters_give_each_coefficient_its_law():
    scores = np.linspace(-30, 30, 41)
    for family, shapes in ((stats.rice, [0.5, 4]), (stats.poisson, [3, 500]), (stats.t, [1, 50])):
        each = [quantiles(family(shape), scores) for shape in shapes]
        assert_allclose(quantiles(family(shapes), scores).T, each, rtol=1e-9)


@pytest.mark.parametrize("law", [stats.rice(1), stats.poisson(3)])
def test_a_classifier_has_finite_coefficients(law):
    for solver, rows in (("sampling", X), ("quadrature", X[:, :1])):
        classifier = GibbsClassifier(reference=law, solver=solver, random_state=0)
        classifier.set_params(loss="log_loss", fit_intercept=False).fit(rows, y)
        assert np.isfinite(classifier.coef_).all()
        assert classifier.score(rows, y) > 0.8


@pytest.mark.parametrize("solver", ["quadrature", "sampling"])
@pytest.mark.parametrize("law", [stats.rice(1), stats.poisson(3), stats.laplace()])
def test_a_posterior_beyond_the_last_quantile_names_the_law(law, solver):
    with pytest.warns(ConvergenceWarning, match=f"tail of the reference {law.dist.name}"):
        integrate(distance_from(500), law, min_lam=1, solver=solver, n_models=100, random_state=0)


def test_no_model_lies_on_the_end_of_the_support():
    profile = integrate(lambda models: -np.log(models[:, 0]), stats.halfnorm(), min_lam=1)
    assert profile.gibbs(1).log_partition == pytest.approx(np.log(stats.halfnorm.mean()))


def test_random_variables_agree_with_frozen_laws():
    scores = np.linspace(-4, 29, 34)
    for variable, frozen in (
        (abs(stats.Normal()), stats.halfnorm()),
        (stats.truncate(stats.Normal(), lb=1), stats.truncnorm(1, np.inf)),
        (stats.make_distribution(stats.rice)(b=1), stats.rice(1)),
        (stats.Binomial(n=300, p=0.1), stats.binom(300, 0.1)),
    ):
        assert_allclose(quantiles(variable, scores), quantiles(frozen, scores), rtol=1e-7)


def votes(reference):
    """Only the exact solver gives the same answer without a seed."""
    return GibbsClassifier(reference=reference).fit(X[:, :1], y).predict_votes(X[:, :1])


def test_normal_and_uniform_random_variables_are_solved_exactly():
    assert_array_equal(votes(stats.Normal()), votes(Gaussian()))
    assert_array_equal(votes(stats.Normal(mu=[1, 2], sigma=3)), votes(Gaussian([1, 2], 9)))
    assert_array_equal(votes(stats.Uniform(a=-1, b=1)), votes(Uniform(-1, 1)))
    with pytest.raises(ValueError, match="Normal is a class"):
        votes(stats.Normal)


def test_unfrozen_normal_and_uniform_laws_are_solved_exactly():
    assert_array_equal(votes(stats.norm), votes(Gaussian()))
    assert_array_equal(votes(stats.uniform), votes(Uniform(0, 1)))


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (stats.multivariate_t([0, 0], np.ones((2, 2)), allow_singular=True), "_t has no density"),
        (stats.wishart(3, np.eye(2)), "wishart has no density"),
        (stats.wishart(3, 1), "wishart has no density"),
        (stats.invwishart(3, np.eye(2)), "invwishart has no density"),
        (stats.vonmises_fisher([0, 1], 2), "vonmises_fisher has no density"),
        (stats.dirichlet([1, 2]), "dirichlet has no density"),
        (stats.uniform_direction(2), "uniform_direction has no density"),
        (stats.ortho_group(2), "ortho_group has no density"),
        (stats.multinomial(3, [0.5, 0.5]), "multinomial has no density"),
        (stats.multivariate_normal(cov=np.ones((2, 2)), allow_singular=True), "positive definite"),
        (stats.multivariate_t([0, 0], df=0.01), "draws overflow"),
        (stats.zipf(2), "zipf spreads over"),
        (stats.gamma, "gamma needs its parameters"),
        (stats.gamma(-1), "valid for gamma"),
    ],
)
def test_laws_that_cannot_serve(law, message):
    with pytest.raises(ValueError, match=message):
        integrate(distance_from(1), law, min_lam=1, random_state=0)
