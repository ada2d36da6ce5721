"""What hidden trials say of their lines: the values that a list is scored on. No prediction depends on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshline.arrays import Flags
from threshline.config.traits import Trait
from threshline.data.observations import Observations
from threshline.field.line_values import estimate_line_values
from threshline.models.joint.trait_data import TraitData
from threshline.validation.trait_data import trait_data


@dataclass(frozen=True)
class Evidence:
    """One trait's value for each line in each informative trial, free of the field's trend."""

    cells: pd.DataFrame  # line, trial, value, variance (of its error and interaction), loading, information

    @classmethod
    def of(cls, data: TraitData, trials: pd.DataFrame, plots: Observations, trait: Trait) -> "Evidence":
        """From the field stage of all the plots, and its table of `trials`."""
        if len(data.trial.levels) < len(plots.trial.levels):  # the study's field model does not keep the trials apart
            return cls.of_plots(plots, trait)
        return cls._of(data, trials, plots)

    @classmethod
    def of_plots(cls, plots: Observations, trait: Trait) -> "Evidence":
        """From the default field stage."""
        field = estimate_line_values(plots, "mixed", "auto", trait)
        return cls._of(trait_data(field), field.trials, plots)

    @classmethod
    def _of(cls, data: TraitData, trials: pd.DataFrame, plots: Observations) -> "Evidence":
        """Each trial is standardised by its own spread. One factor for all then restores the trait's units, so that a
        trial does not count for more because it agrees with the others.
        """
        useless = trials.loc[trials["verdict"].str.startswith("uninformative"), "environment"]
        trial, used = data.trial.codes, (data.information > 0) & ~data.trial.isin(useless.tolist())
        noise = np.bincount(trial, data.residual_variance) / np.bincount(trial)
        spread = np.sqrt(data.loading**2 * data.line_variance + noise)[trial[used]]
        factor = 1 / spread / (np.mean(data.loading[trial[used]] / spread) if used.any() else 1)
        columns = {
            "line": data.line.labels[used],
            "trial": (data.trial.levels if len(plots.trial.levels) > 1 else plots.trial.levels)[trial[used]],
            "value": data.mean + factor * data.deviation[used],
            "variance": factor**2 * data.residual_variance[used],
            "loading": data.loading[trial[used]],
            "information": data.information[used],
        }
        return cls(pd.DataFrame(columns))

    def rests_on(self, plots: Observations) -> Flags:
        """Which cells have one of these plots."""
        own = pd.MultiIndex.from_arrays([plots.line.labels, plots.trial.labels])
        return pd.MultiIndex.from_frame(self.cells[["line", "trial"]]).isin(own)

    def as_in(self, shown: Flags, estimates: pd.Series) -> "Evidence":
        """On the scale of `estimates` by line that were made from the `shown` cells.

        Those are for a typical one of their own trials. After a season of drought, its level and the differences in it
        may be half of those in a typical trial of all seasons.
        """
        cells, own = self.cells, self.cells[shown]
        of_shown, of_all = (np.average(part["loading"], weights=part["information"]) for part in (own, cells))
        factor = of_shown / of_all
        shifts = (estimates - factor * self.by_line(shown)["value"]).dropna()
        shift = shifts.mean() if len(shifts) else (1 - factor) * cells["value"].mean()
        return Evidence(cells.assign(value=shift + factor * cells["value"], variance=factor**2 * cells["variance"]))

    def by_line(self, cells: Flags) -> pd.DataFrame:
        """Each line's mean `value` in these cells, and that mean's `variance` about the line's merit."""
        lines = self.cells[cells].groupby("line")
        return lines[["value"]].mean().assign(variance=lines["variance"].mean() / lines.size())
