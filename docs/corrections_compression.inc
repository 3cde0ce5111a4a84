Learning as lossy compression
-----------------------------

The numbers refer to Sugiyama and Uchida, *Supervised Learning as Lossy Compression*
(arXiv:2602.04107v2); :doc:`compression` explains the names. Several counterexamples use a *coin*:
two equally likely regions, two datasets that each teach their own hypothesis, and a loss of 1 for
the wrong hypothesis.

Theorem 4.4: the unit
~~~~~~~~~~~~~~~~~~~~~

**Printed:** :math:`\epsilon \ge P(\jmath \ge bn + \gamma) - e^{-\gamma}`, with :math:`bn` in bits.

On the coin at :math:`d = 0.01`, :math:`\jmath` is constant. A sampler that always gives the first
dataset has :math:`bn = 0` and :math:`\epsilon = 0.5`. With :math:`\jmath` in bits the right side
reaches 0.601.

**Correct:** take :math:`\jmath` in nats, and for :math:`bn` the logarithm of the number of
datasets, :math:`bn \ln 2`. The right side is then 0.471.

Theorem 4.4: the sampler
~~~~~~~~~~~~~~~~~~~~~~~~

The theorem does not say which sampler the probability is under. It is false under the optimal one,
if the learner is randomised. Give each of two equally likely regions a risky and a safe dataset.
The risky one has a loss of 10 with probability 0.1, and otherwise 0 in its own region and 1 in the
other. The safe one always has 1.1 in its own region and 10 in the other. At :math:`d = 1.1` the
optimal sampler uses the risky datasets, and the right side is 0.1. Yet the safe ones have
:math:`\epsilon = 0`.

**Correct:** the optimal sampler defines :math:`\jmath`, and the probability is under the sampler
being tested.

Assumption (II), and so Theorems 4.2, 4.5 and 4.6
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**Printed:** one hypothesis for :math:`k` regions needs no more rate than one for each.

With finitely many regions, a long block holds each in nearly its true share, so one hypothesis
cannot keep the distortion below :math:`d_\max`. On the coin, the least distortion for
:math:`k = 1, 3, 9` is 0, 0.25 and 0.363, and it tends to 0.5. One hypothesis for each region
reaches 0.1 at a rate of 0.368 nats.

**Correct:** the theorems describe training one model for each region. Their
:math:`O(\log k / k)` term has no constant, so at any given :math:`k` they are approximations.

Theorem D.3: the square root
~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**Printed:** the bound holds with :math:`\mathrm{Var}\,\iota / \sqrt{\delta / 2}` under its root.

Draw :math:`n = 100` points from a continuum, and let a hypothesis be right or wrong at each point
by a fair coin. With probability :math:`2 \cdot 10^{-6}` the learner makes it right on all the
training points, and the gap is 0.5. For :math:`\delta = 10^{-6}` the printed bound is 0.342.

**Correct:** :math:`\sqrt{\mathrm{Var}\,\iota} / \sqrt{\delta / 2}`, which gives 0.797.

Equation (D.34): the covariance
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**Printed:** the variance of a sum is the two variances plus the covariance.

On the coin, let both regions give the datasets with probabilities 0.75 and 0.25. The left side is
0, and the printed right side is 0.226.

**Correct:** twice the covariance.

Equations (D.43) to (D.45): the count
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**Printed:** the learner's variance is at most :math:`n \rho^2 / 2`, for :math:`n` samples.

Let :math:`n = 1`, and let the loss be the mean of :math:`B = 4` fair coins that the learner
tosses, so :math:`\rho = 1/4`. The variance is 1/16, and the printed bound is 1/32.

**Correct:** :math:`B \rho^2 / 2`, where :math:`B` counts the random components.
