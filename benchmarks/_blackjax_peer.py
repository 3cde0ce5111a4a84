"""The best general sampler that we found for this posterior: BlackJAX's adaptive tempered SMC.

Its random walk is shaped by the population's covariance. The textbook length is accepted too rarely
on a 0-1 risk, so it shrinks between stages towards an acceptance rate of 15%.
"""

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import random_walk
from blackjax.smc.resampling import systematic


def make_sampler(X, y, n_particles, n_steps):
    """Return a function from a seed to log Z, at λ = 1/n under the standard normal reference."""
    signed = np.c_[X, np.ones(len(X))] * np.where(y == y.max(), 1, -1)[:, None]
    columns, size = jnp.asarray(signed.T, jnp.float32), signed.shape[1]

    def metropolis(key, state, log_density, factor):
        step = random_walk.build_additive_step()
        return step(key, state, log_density, random_walk.normal(factor))

    @jax.jit
    def next_stage(key, population, length, columns):
        covariance = jnp.cov(population.particles, rowvar=False, aweights=population.weights)
        factor = jnp.linalg.cholesky(covariance + 1e-7 * jnp.eye(size)) * length * 2.38 / size**0.5
        population, info = blackjax.adaptive_tempered_smc(
            lambda model: -jnp.sum(model**2) / 2,
            lambda model: -jnp.sum(model @ columns <= 0, dtype=jnp.float32),
            metropolis,
            random_walk.init,
            {"factor": factor[None]},
            systematic,
            0.5,
            num_mcmc_steps=n_steps,
        ).step(key, population)
        return population, info.log_likelihood_increment, info.update_info.acceptance_rate.mean()

    def log_partition(seed):
        keys = iter(jax.random.split(jax.random.key(seed), 200))
        draws = jax.random.normal(next(keys), (n_particles, size))
        population = blackjax.adaptive_tempered_smc.init(draws)
        total, length = 0.0, 1.0
        while population.tempering_param < 1:
            population, increment, acceptance = next_stage(next(keys), population, length, columns)
            total += float(increment)
            length = min(length * max(float(acceptance) / 0.15, 0.1) ** 0.7, 1.0)
        return total

    return log_partition
