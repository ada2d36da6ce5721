"""Naming the plots that were left out, and those that are extreme but kept."""

from statistics import NormalDist

import numpy as np

from threshline.arrays import Flags, Floats
from threshline.data.findings import Finding
from threshline.field.design import TrialDesign

LEAST_OUTLIER = 3.5  # standard errors
OUTLIERS_LISTED = 25


def outlier_limit(plots: int) -> float:
    """The two-sided 5% Bonferroni limit, in standard errors."""
    return max(LEAST_OUTLIER, -NormalDist().inv_cdf(0.025 / plots))


def is_outlying(design: TrialDesign, studentised: Floats) -> Flags:
    """Beyond the limit, and not one that the user knows of and trusts."""
    return (np.abs(studentised) > outlier_limit(len(studentised))) & ~design.observations.trusted


def outlying_plots(design: TrialDesign, studentised: Floats, residuals: Floats) -> list[Finding]:
    """Plots beyond the limit that keep their weight, the worst first."""
    limit, outlying = outlier_limit(len(studentised)), np.flatnonzero(is_outlying(design, studentised))
    outlying = outlying[np.argsort(-np.abs(studentised[outlying]).round(6), kind="stable")]
    advice = "Compare with the field book. The value is kept; `phenotypes.drop: {file_rows: N}` leaves row N out."
    findings = [
        Finding(
            "warning", "outlying-plot", _subject(design, plot), _against(design, plot, studentised, residuals), advice
        )
        for plot in outlying[:OUTLIERS_LISTED]
    ]
    if len(outlying) > OUTLIERS_LISTED:
        detail = f"{len(outlying):,} plots are over {limit:.1f} standard errors out; the worst are listed."
        findings.append(Finding("warning", "many-outlying-plots", "", detail, "Skewed scores give many of these."))
    return findings


def implausible(design: TrialDesign, wild: Flags) -> list[Finding]:
    """Plots left out for their value alone."""
    findings = []
    for plot in np.flatnonzero(wild).tolist():
        others = design.value[(design.trial == design.trial[plot]) & ~wild]
        detail = f"{_reading(design, plot)} where the rest of its trial runs from {others.min():g} to {others.max():g}."
        findings.append(_left_out(design, plot, detail))
    return findings


def contradicted(design: TrialDesign, wild: Flags, studentised: Floats, residuals: Floats) -> list[Finding]:
    """Plots left out on the evidence of their lines' other plots."""
    reason = " The line's other plots contradict it."
    return [
        _left_out(design, plot, _against(design, plot, studentised, residuals) + reason)
        for plot in np.flatnonzero(wild).tolist()
    ]


def _left_out(design: TrialDesign, plot: int, detail: str) -> Finding:
    advice = "Compare with the field book. If the value in row N is right, `phenotypes.trust: {file_rows: N}` keeps it."
    return Finding("warning", "wild-plot", _subject(design, plot), f"{detail} It is left out.", advice)


def _subject(design: TrialDesign, plot: int) -> str:
    factors = {"trial": design.observations.trial, "block": design.factor("block"), "plot": design.factor("plot")}
    place = [f"{name} {label}" for name, factor in factors.items() if (label := factor.levels[factor.codes[plot]])]
    return ", ".join([design.names[design.line[plot]], *place])


def _reading(design: TrialDesign, plot: int) -> str:
    return f"{design.observations.origin(plot) or 'A plot'} has {design.value[plot]:g}"


def _against(design: TrialDesign, plot: int, studentised: Floats, residuals: Floats) -> str:
    expected = design.value[plot] - residuals[plot]
    return (
        f"{_reading(design, plot)} where {expected:.4g} is expected, {abs(studentised[plot]):.1f} standard errors away."
    )
