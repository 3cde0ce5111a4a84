"""The pilot of a regression: a quick, robust point estimate that poses the posterior's problem.

A loss of residuals needs a scale, the automatic reference needs a width, and a bounded loss needs a
start in the right well. Nothing here is random.

    table       the rows, and weighted statistics of their columns
    ridge       weighted ridge regression, with the penalty of the greatest evidence
    leverage    which rows lie far from the others, by their features alone
    search      reweighted least squares from several starts, and the verdict on the far rows
"""

from .search import bad_leverage_points, robust_ridge
from .table import Table, median

__all__ = ["Table", "bad_leverage_points", "median", "robust_ridge"]
