"""docs/evidence/accuracy.md, from the benchmark's predictions. Its figures and verdicts are all computed here."""

import platform
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from threshline.compare.recommend import corrected_interval
from threshline.data.files import write_text
from threshline.validation.metrics import auc, correlation, relative_efficiency

FOLDS = 5
SMALL_TRIAL = 70  # training lines
COMPARED = ["rrblup", "rkhs", "svr", "random-forest", "stack"]
SINGLE = [*COMPARED[:-1], "regression forest", "member additive", "member large_effects", "member trees"]

PAGE = """# Accuracy

How [`stack`](../methods/kernel-models.md) compares with single models on public data. This page is written by

```sh
.venv/bin/python benchmarks/accuracy.py --mirror DIR --janusx PATH/TO/jxpy
```

`DIR` is laid out as for `--config mirror=DIR`. `--janusx` is optional; install `janusx==1.0.27` and `scikit-learn` in
an environment of their own.

## Summary

The **design** half of the data sets shaped `rkhs` and `stack`, so its figures flatter them. The **held-out** half was
first scored when the design was final. Each cell is a mean over data sets, with its 95% interval.

{summary}

The target is a gain in r of 0.05 over `rrblup`. {verdict}

## Method

- Every model gets the same splits and the same imputed markers, with default parameters: {folds}-fold cross-validation,
  4 repeats under 600 lines, 2 under 2,000, and 1 above.
- r correlates a model's score with the line values, in each fold. Relative efficiency (best 15%) pools one repeat.
- A line is kept below 3.5 (wheat IT), 35 (SEV) or 2.5 (chlorosis), and otherwise in the best 15% of genotyped lines.
- Calibration error is the mean gap between `p_keep` and the share of lines to keep, in five bins of equal size, over
  all repeats. At 475 lines chance alone gives up to 0.04.
- An interval for one data set is paired and corrected for the overlap of training sets (Nadeau and Bengio). An interval
  for a mean is Student's t over data sets. Traits of one population are related, so it is somewhat too narrow.
- The best single model is picked for each data set in hindsight, among all the columns of the table of r but `stack`.
  The regression forest has 300 trees and tries a third of the markers, at most 2,000.
- `benchmarks/halves.yaml` fixes the halves. Maize is held out as a whole crop. The wheat halves share their lines and
  markers but no location; soy-nust's share lines and trials but no trait. SoyNAM is in the design half alone. Simulated
  additive traits also informed the stack's safe weights.

## Correlation

{r}

The member `kernels` is `rkhs`. `random-forest` learns decisions, not values, so its r is low.

## Selection and decisions

{selection}

{decisions}

## Trials of {small} lines

Random draws of {small} lines from each data set, each tested on up to 400 of the others.

{small_trials}

## JanusX

{janusx}

## Cost

CPU seconds for one fit and its prediction, on one core of {processor}.

{cost}
"""


def write_page(
    predictions: pd.DataFrame, halves: dict[str, list[str]], shapes: dict[str, tuple[int, int]], limit: int, path: Path
) -> None:
    cv, small = (predictions[predictions["scheme"] == scheme] for scheme in ("cv", "small"))
    by_fold = _by(cv, ["repeat", "fold"], _r)
    r, small_r = _mean(by_fold), _mean(_by(small, ["repeat"], _r))
    wrong, small_wrong = (_by(part, [], _wrong) for part in (cv, small))
    efficiency = _mean(_by(cv, ["repeat"], lambda p: relative_efficiency(p["score"].to_numpy(), p["merit"].to_numpy())))
    area = _mean(_by(cv, ["repeat", "fold"], lambda p: auc(p["score"].to_numpy(), p["observed_keep"].to_numpy() == 1)))
    calibration = _by(cv.dropna(subset="p_keep"), [], _calibration_error)
    shape = pd.DataFrame(shapes, index=["lines", "markers"]).T

    gain = r["stack"] - r["rrblup"]
    claims = {
        "r, `stack` − `rrblup`": gain,
        "r, `rkhs` − `rrblup`": r["rkhs"] - r["rrblup"],
        "r, `stack` − `svr`": r["stack"] - r["svr"],
        "r, `stack` − best single model": r["stack"] - r[SINGLE].max(axis=1),
        "Relative efficiency, `stack` − `rrblup`": efficiency["stack"] - efficiency["rrblup"],
        "AUC, `stack` − `rrblup`": area["stack"] - area["rrblup"],
        "Share of wrong decisions, `stack` − `random-forest`": wrong["stack"] - wrong["random-forest"],
        "Calibration error of `stack`, sets of 400 lines or more": calibration["stack"].where(shape["lines"] >= 400),
        f"r on {SMALL_TRIAL} lines, `stack` − `rrblup`": small_r["stack"] - small_r["rrblup"],
    }
    groups = {**halves, "all": list(shapes)}
    summary = [
        [claim, *(_interval(*_across(values[sets])) for sets in groups.values())] for claim, values in claims.items()
    ]
    paired = (by_fold["stack"] - by_fold["rrblup"]).groupby("set")
    corrected = {name: corrected_interval(folds, FOLDS) for name, folds in paired}
    intervals = pd.Series({name: _interval(*found[:3]) for name, found in corrected.items()})
    held_out = gain[halves["held-out"]]
    verdict = (
        f"It is {'met' if held_out.mean() >= 0.05 else '**not met**'}: the held-out half gains {held_out.mean():.3f}, "
        f"and `stack` is ahead on {(held_out > 0).sum()} of its {len(held_out)} data sets.\nOver both halves, one data "
        f"set's own interval lies above zero for {sum(found.low > 0 for found in corrected.values())} of {len(gain)}."
    )

    def table(**parts: pd.DataFrame) -> str:
        named = [
            part.add_prefix("" if title == "_" else f"{title.replace('_', ' ')}: ") for title, part in parts.items()
        ]
        return _by_half(pd.concat(named, axis=1), halves)

    three = ["rrblup", "random-forest", "stack"]
    peers = [model for model in r if model.startswith("JanusX")]
    janusx = "Not run."
    if peers:
        first = _mean(by_fold.xs(1, level="repeat"))[["rrblup", "stack", *peers]]
        janusx = (
            f"r in the first repeat. A dash: a fit took more than {limit} CPU seconds there or on a smaller "
            f"data set. JanusX gets the de-regressed values but takes no weights.\n\n{table(_=first)}"
        )
    seconds = cv.groupby(["set", "model"])["seconds"].median().unstack()[COMPARED]
    sizes = shape.map("{:,}".format).join(seconds).drop_duplicates(["lines", "markers"])
    text = PAGE.format(
        summary=_markdown(["", *(f"{half} ({len(sets)})" for half, sets in groups.items())], summary),
        verdict=verdict,
        folds=FOLDS,
        r=table(_=r[[*SINGLE, "stack"]].assign(**{"stack − rrblup": intervals})),
        selection=table(relative_efficiency=efficiency[three], AUC=area[three]),
        decisions=table(share_wrong=wrong[three], calibration_error=calibration[three]),
        small=SMALL_TRIAL,
        small_trials=table(r=small_r[COMPARED], share_wrong=small_wrong[three[1:]]),
        janusx=janusx,
        processor=_processor(),
        cost=_markdown(["data set", *sizes], [[name, *map(_cell, row)] for name, row in sizes.iterrows()]),
    )
    write_text(text, path)


def _by(predictions: pd.DataFrame, keys: list[str], measure: Callable[[pd.DataFrame], float]) -> pd.DataFrame:
    """A column for each model, and a row for each data set and value of `keys`."""
    return (
        predictions.dropna(subset="score")
        .groupby(["set", *keys, "model"])
        .apply(measure)
        .unstack()
        .reindex(columns=predictions["model"].unique())
    )


def _mean(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("set").mean()


def _r(part: pd.DataFrame) -> float:
    """A constant score ranks nothing, and counts as 0."""
    return float(np.nan_to_num(correlation(part["score"].to_numpy(), part["merit"].to_numpy())))


def _wrong(part: pd.DataFrame) -> float:
    return float((part["predicted_keep"] != part["observed_keep"]).mean())


def _calibration_error(part: pd.DataFrame) -> float:
    part = part.sort_values("p_keep", kind="stable")
    gaps = (part["p_keep"] - part["observed_keep"]).to_numpy()
    return float(np.mean([abs(chunk.mean()) for chunk in np.array_split(gaps, 5)]))


def _across(values: pd.Series) -> tuple[float, float, float]:
    return values.mean(), *stats.ttest_1samp(values.dropna(), 0).confidence_interval()


def _interval(estimate: float, low: float, high: float) -> str:
    return f"{_cell(estimate)} ({_cell(low)} to {_cell(high)})"


def _cell(value: float | str) -> str:
    return value if isinstance(value, str) else "–" if np.isnan(value) else f"{value:z.3f}".replace("-", "−")


def _by_half(table: pd.DataFrame, halves: dict[str, list[str]]) -> str:
    rows = []
    for half, sets in halves.items():
        rows += [[name.replace("/all/", "/"), *map(_cell, table.loc[name])] for name in sets]
        means = table.loc[sets].mean(numeric_only=True, skipna=False)
        rows.append([f"**{half}, mean**", *(f"**{_cell(means[c])}**" if c in means else "" for c in table)])
    return _markdown(["data set", *table], rows)


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows])


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()
