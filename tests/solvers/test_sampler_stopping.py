"""The stopping rule, on autoregressive chains whose effective sample size is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from sklearn_rer._solvers.sampler.moves import Chains
from sklearn_rer._solvers.sampler.stopping import (
    Budget,
    ess_of_models,
    ess_of_risks,
    run_until_mixed,
)

STARTS = np.random.default_rng(0).normal(size=(400, 1, 1))


def autoregression(correlation):
    rng = np.random.default_rng(1)

    def run(starts, n_records, thin):
        kept, records = correlation**thin, [starts]
        for _ in range(n_records):
            records.append(
                kept * records[-1] + np.sqrt(1 - kept**2) * rng.normal(size=starts.shape)
            )
        points = np.stack(records[1:], axis=1)
        return Chains(points, points[..., 0, 0])

    return run


def exact_ess(correlation, n):
    lags = np.abs(np.subtract.outer(range(n), range(n)))
    return 1 / np.mean(correlation**lags)


@pytest.mark.parametrize("correlation", [0.0, 0.7, 0.97])
@pytest.mark.parametrize("measure", [ess_of_risks, ess_of_models])
def test_the_effective_sample_size_is_that_of_the_process(measure, correlation):
    chains = autoregression(correlation)(STARTS, 60, 1)
    assert measure(chains) == pytest.approx(exact_ess(correlation, 60), rel=0.2)


def test_chains_in_different_modes_have_not_mixed_though_their_risks_agree():
    points, risks = autoregression(0)(STARTS, 60, 1)
    chains = Chains(points + 100 * np.sign(STARTS[:, None]), risks)
    assert ess_of_models(chains) < 1.1 < 40 < ess_of_risks(chains)


def test_one_chain_at_a_huge_risk_does_not_speak_for_all():
    chains = autoregression(0)(STARTS, 60, 1)
    chains.risks[0] = 1e300
    assert ess_of_risks(chains) > 30


@pytest.mark.parametrize("max_steps", [100, 1e6])
def test_a_stage_ends_when_it_has_mixed_or_is_out_of_steps(max_steps):
    rule = {"wanted": 5, "n_records": 16, "first_steps": 16, "max_steps": max_steps}
    chains, n_steps, ess = run_until_mixed(autoregression(0.99), STARTS, ess_of_risks, **rule)
    assert chains.risks.shape[1] < 32
    assert ess == pytest.approx(exact_ess(0.99, n_steps), rel=0.2)
    assert (5 <= ess < 8) if max_steps > 100 else (50 < n_steps <= 100)


def test_a_budget_is_spent_in_proportion_to_the_cost_of_a_step():
    moves = SimpleNamespace(cost=1e6, max_chains=48, n_blocks=1, law=SimpleNamespace(size=10))
    budget, larger = Budget.plan(1000, moves), Budget.plan(2000, moves)
    assert larger.work == 2 * budget.work
    steps = budget.steps_left(moves)
    budget.spend(steps / 4, moves)
    moves.cost *= 3
    assert budget.steps_left(moves) == pytest.approx(steps / 4)


@pytest.mark.parametrize("n_models", [None, 40_000, 10**6])
@pytest.mark.parametrize("size", [20, 500, 1000])
def test_a_stage_stays_small_however_many_models_are_asked_for(size, n_models):
    moves = SimpleNamespace(n_blocks=1, law=SimpleNamespace(size=size), cost=0, max_chains=256)
    budget = Budget.plan(n_models, moves)
    assert budget.n_chains * budget.n_records(is_last=False) * size * 8 < 10e6
