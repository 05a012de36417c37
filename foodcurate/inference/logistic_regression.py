"""A linear probe: scikit-learn's logistic regression on embeddings."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.blas import limit_blas_threads

type ProbabilityModel = Callable[[FloatArray], FloatArray]  # From embeddings to label probabilities.


@limit_blas_threads()
def fit_logistic_regression(
    embeddings: NDArray[Any], targets: IndexArray, label_count: int, inverse_penalty: float
) -> ProbabilityModel:
    """Return a model of `label_count` probabilities. They are uniform unless `targets` has two classes."""
    estimator = None
    if len(set(targets)) > 1:
        estimator = LogisticRegression(C=inverse_penalty, max_iter=300)
        # With one example per class, scikit-learn warns that the targets may be a regression problem.
        with warnings.catch_warnings(action="ignore"):
            estimator.fit(np.asarray(embeddings, np.float32), targets)

    def predict_probabilities(queries: FloatArray) -> FloatArray:
        probabilities = np.full((len(queries), label_count), 0 if estimator else 1 / label_count, np.float32)
        if estimator and len(queries):
            probabilities[:, estimator.classes_] = estimator.predict_proba(queries)
        return probabilities

    return predict_probabilities
