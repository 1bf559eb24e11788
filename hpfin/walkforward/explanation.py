"""A fold's components and path of coefficients, as labelled tables. The work is on the CPU."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hpfin.device import choose_device
from hpfin.errors import InputError, whole_number
from hpfin.models import (
    ColumnSpace,
    Components,
    Moments,
    OnColumns,
    OnComponents,
    Regressions,
    axis_signs,
    candidate_strengths,
)
from hpfin.walkforward.fitting import Fitting
from hpfin.walkforward.inputs import Inputs
from hpfin.walkforward.own_features import Floats
from hpfin.walkforward.panel import Panel, column_space
from hpfin.walkforward.settings import Settings


@dataclass(frozen=True)
class Explanation:
    inputs: Inputs
    settings: Settings
    alphas: Floats
    """By fold."""
    moments: dict[int, Moments] = field(default_factory=dict)
    """Of some folds' training rows. Others are read again when asked for."""

    def loadings(self, fold: int) -> pd.DataFrame:
        _, loadings, _, names = self._axes(fold)
        return pd.DataFrame(loadings.T, self.inputs.columns, names)

    def components(self, fold: int) -> pd.DataFrame:
        components, _, signs, names = self._axes(fold)
        variances, penalty = components.variances[0], self.settings.recipe.penalty
        table = pd.DataFrame({"variance": variances}, names)
        table["explained_variance"] = variances / components.total_variance[0]
        if self.settings.recipe.is_linear:
            strength = self.alphas[fold] / penalty.alpha_per_strength(self._rows(fold).count)
            found = OnComponents(components).solve(np.array([[strength]]), penalty.l1_share)
            table["coefficient"] = found[0, 0] * signs + 0.0  # no negative zeros
        return table

    def path(self, fold: int) -> pd.DataFrame:
        recipe, rows, cpu = self.settings.recipe, self._rows(fold), choose_device("cpu")
        if not recipe.is_linear or recipe.model == "ols":
            raise InputError(f"model={recipe.name} has no penalty, and so no path.")
        sets: Regressions
        with cpu.active():
            if recipe.components is None:
                sets, signs, names = OnColumns(cpu, self._space, [rows]), 1.0, self.inputs.columns
            else:
                components, _, signs, names = self._axes(fold)  # type: ignore[assignment]
                sets = OnComponents(components)
            if not len(names):
                raise InputError("The fold's features are all constant, so it has no path.")
            strengths = candidate_strengths(sets, recipe.penalty.l1_share)
            found = sets.solve(strengths, recipe.penalty.l1_share)[0] * signs + 0.0
        alphas = strengths[0] * recipe.penalty.alpha_per_strength(rows.count)
        return pd.DataFrame(found, pd.Index(alphas, name="alpha"), names)

    def deviations(self, fold: int) -> Floats:
        """Of each column, in the fold's training rows."""
        rows, mixing = self._rows(fold), self._space.mixing
        squares = (rows.scatter[:-1, :-1] @ mixing * mixing).sum(axis=0)
        return np.asarray(np.sqrt(np.maximum(squares, 0) / rows.count))

    @property
    def _space(self) -> ColumnSpace:
        own, scaled = len(self.inputs.own_columns), self.settings.standardize
        return column_space(choose_device("cpu"), self.inputs.grid, own, scaled)

    def _axes(self, fold: int) -> tuple[Components, Floats, Floats, "pd.Index[str]"]:
        """Those within the rank, their loadings, the signs that those were given, and names."""
        rows, count = self._rows(fold), self.settings.recipe.components
        if count is None:
            raise InputError("A run with components=None has no components. See its weights.")
        with choose_device("cpu").active():
            components = self._space.components([rows], count)
            components = components.first(int((components.variances > 0).sum()))
            loadings = components.loadings()[0]
        signs = axis_signs(loadings)
        names = pd.Index([f"pc{number + 1}" for number in range(len(signs))], name="component")
        return components, loadings * signs[:, None], signs, names

    def _rows(self, fold: int) -> Moments:
        count, cpu = len(self.alphas), choose_device("cpu")
        if whole_number("fold", fold, -count) >= count:
            raise InputError(f"There is no fold {fold}. Choose one from 0 to {count - 1}.")
        if fold % count not in self.moments:
            with cpu.active():
                fitting = Fitting(Panel(cpu, self.inputs), self.settings)
                self.moments[fold % count] = fitting.training_moments(fold)
        return self.moments[fold % count]
