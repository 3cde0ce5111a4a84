"""Write the pickles that every later release must load: ``python tests/pickles/write_pickles.py``.

Run it only for a release that gives up the older pickles. Each file holds a fitted estimator, and
expected.json holds its answers.
"""

import json
import pickle
from pathlib import Path

import numpy as np

from sklearn_rer import (
    GibbsClassifier,
    GibbsClassifierCV,
    HOGTransformer,
    ReverseKLClassifier,
    ReverseKLClassifierCV,
)
from sklearn_rer.reference import Finite, Uniform

FOLDER = Path(__file__).parent


def estimators():
    """Yield a name, an estimator, and the numbers of features and of classes to fit it on."""
    small = {"lam": 0.1, "n_models": 16, "random_state": 0}
    finite = Finite(np.random.default_rng(0).normal(size=(20, 3)))
    yield "gibbs_exact_normal", GibbsClassifier(), 1, 2
    yield "gibbs_exact_box", GibbsClassifier(reference=Uniform(-2, 3), fit_intercept=False), 2, 2
    yield "gibbs_finite", GibbsClassifier(reference=finite), 2, 2
    yield "gibbs_quadrature", GibbsClassifier(loss="hinge", solver="quadrature", **small), 1, 2
    yield "gibbs_sampled", GibbsClassifier(**small), 2, 2
    yield "gibbs_multiclass_log_loss", GibbsClassifier(loss="log_loss", **small), 2, 3
    yield "gibbs_callable_loss", GibbsClassifier(loss=np.signbit, **small), 2, 2
    yield "reverse_kl_exact", ReverseKLClassifier(), 1, 2
    yield "reverse_kl_sampled", ReverseKLClassifier(**small), 2, 2
    yield "gibbs_cv", GibbsClassifierCV(3, cv=2), 1, 2
    yield "reverse_kl_cv", ReverseKLClassifierCV(3, cv=2), 1, 2
    yield "hog", HOGTransformer(orientations=3, cells_per_block=(1, 1)), 16, 2


def answers(estimator, X):
    """Return what a loaded estimator must reproduce."""
    if hasattr(estimator, "transform"):
        return {"transform": estimator.transform(X)}
    return {
        "predict": estimator.predict(X),
        "predict_proba": estimator.predict_proba(X),
        "with_lam": estimator.with_lam(0.5).predict_proba(X),
        "coef_": estimator.coef_,
        "objective": np.array(estimator.posterior_.objective),
    }


def main():
    expected = {}
    for name, estimator, n_features, n_classes in estimators():
        rng = np.random.default_rng(0)
        y = np.arange(34) % n_classes
        X = (rng.normal(size=(34, n_features)) + 1.5 * y[:, None] - 0.5).round(2)
        estimator.fit(X[4:], y[4:])
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(estimator, protocol=5))
        arrays = {"X": X[:4]} | answers(estimator, X[:4])
        expected[name] = {key: array.tolist() for key, array in arrays.items()}
    lines = (f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items())
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
