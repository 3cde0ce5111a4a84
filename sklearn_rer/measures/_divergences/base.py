"""What a divergence offers: its solution, and how far a solver must go for it."""

from abc import ABC, abstractmethod

from ..._support.state import stored
from .._base_profile import BaseProfile, Depth
from .._posterior import Posterior


@stored("sklearn_rer.measures")
class Divergence(ABC):
    """A regularizer: the D in R(P) + λ D(P, Q).

    To define one, subclass :class:`FDivergence`.

    Attributes
    ----------
    name : str
        What messages call it. By default the name of the class.
    label : str
        What figures call it. By default `name`.
    """

    name: str

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)

    @property
    def label(self) -> str:
        """What figures call it."""
        return vars(self).get("label", self.name)

    @label.setter
    def label(self, label: str) -> None:
        vars(self)["label"] = label

    def __repr__(self) -> str:
        return f"<Divergence {self.name!r}>"

    @abstractmethod
    def tilt[Profile: BaseProfile](self, profile: Profile, lam: float) -> Posterior[Profile]:
        """Minimise R(P) + λ D(P, Q) over the measures on a profile's models.

        Parameters
        ----------
        profile : RiskProfile
            The models, with their risks and their masses under the reference Q.
        lam : float
            The regularization factor λ, positive and finite.

        Returns
        -------
        Posterior
            The solution.
        """

    @abstractmethod
    def depth(self, lam: float) -> Depth:
        """Say how far toward low risks a solver must go for the solution at λ.

        Parameters
        ----------
        lam : float
            The regularization factor λ.

        Returns
        -------
        Depth
            Its `min_lam` is the least λ whose Gibbs measure the models must cover, and its
            `lowest_risk` tells whether they must include the best model that can be found.
        """
