"""Learning as lossy compression: overfitting and inductive-bias mismatch, in numbers.

A region W of the input space is sampled into a dataset T, and a learner turns T into a hypothesis
H. :func:`rate_distortion` solves the resulting trade-off for a matrix, :class:`LearningProblem`
is exact for finite problems, and :func:`diagnose` estimates the terms for any estimator.
"""

from sklearn_rer.compression import bounds
from sklearn_rer.compression._analysis import SamplerAnalysis
from sklearn_rer.compression._candidates import CandidateCurve, CandidatePoint
from sklearn_rer.compression._components import Estimate
from sklearn_rer.compression._diagnose import diagnose
from sklearn_rer.compression._dispersion import Between, Within
from sklearn_rer.compression._information import Information
from sklearn_rer.compression._pools import Pools
from sklearn_rer.compression._problem import LearningProblem
from sklearn_rer.compression._rate_distortion import (
    RateDistortion,
    RateDistortionCurve,
    rate_distortion,
    rate_distortion_curve,
)
from sklearn_rer.compression._report import Diagnosis
from sklearn_rer.compression._schemes import SchemeDifference, compare_schemes

__all__ = [
    "Between",
    "CandidateCurve",
    "CandidatePoint",
    "Diagnosis",
    "Estimate",
    "Information",
    "LearningProblem",
    "Pools",
    "RateDistortion",
    "RateDistortionCurve",
    "SamplerAnalysis",
    "SchemeDifference",
    "Within",
    "bounds",
    "compare_schemes",
    "diagnose",
    "rate_distortion",
    "rate_distortion_curve",
]
