"""What strata and clusters do to the correlations that some factors leave."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.design import degrees_of_freedom
from ordim.core.design_effects import design_effects
from ordim.core.linear_scores import BlankModel


@dataclass(frozen=True, eq=False)
class DesignedSample:
    """Answers that have a design, and their `standard_values`."""

    answers: Answers
    values: Floats

    @property
    def freedom(self) -> float:
        return degrees_of_freedom(self.answers)

    def effects(self, loadings: Floats | None = None, noise: Floats | None = None) -> Floats:
        """The design effects of the correlations, or of what factors with this unique variance leave.

        Clusters may differ in the factors and not in what is unique to an item, or the other way round.
        """
        if loadings is None or noise is None or not loadings.any():
            return design_effects(self.answers, np.nan_to_num(self.values))
        basis = orth(loadings / np.sqrt(noise)[:, None])
        residuals = BlankModel(loadings, noise).fill(self.values) / np.sqrt(noise)
        residuals -= (residuals @ basis) @ basis.T
        return design_effects(self.answers, residuals * (self.answers.codes >= 0))

    def n_for_eigenvalue(self, n_people: float, effect: float) -> float:
        """The size of a simple sample in which noise has as long a tail of eigenvalues.

        Among clusters of m people with intraclass correlation ρ, a correlation has the design effect
        1 + (m − 1)ρ², but the largest eigenvalues follow that of a mean, 1 + (m − 1)ρ.
        """
        of_mean = 1 + np.sqrt(max(effect - 1, 0) * max(n_people / self.freedom - 1, 0))
        return float(n_people * effect / of_mean**2)
