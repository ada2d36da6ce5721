"""Block effects from the checks, then line BLUPs with those effects as a covariate (Xu et al. 2021, eq. 1 and 2)."""

import numpy as np

from threshline.arrays import Floats
from threshline.config.traits import Trait
from threshline.data.findings import Finding
from threshline.field import findings
from threshline.field.design import TrialDesign, means, renumber
from threshline.field.plot_findings import outlying_plots
from threshline.field.result import FieldResult, assemble
from threshline.field.separation import distinct_terms, lines_separable
from threshline.mixed.fit import Fit
from threshline.mixed.model import MixedModel, Term
from threshline.mixed.reml import fit_reml


def estimate(design: TrialDesign, trait: Trait) -> FieldResult:
    design.require_checks("check-blup")
    checks, block_effects = _fit_checks(design)
    found = findings.about_design(design) + findings.unused_covariates(design, "check-blup")
    found += findings.blocks_without_checks(design, "warning", "their effect is taken as 0")
    found += findings.not_converged(checks.converged)
    if not block_effects.any():
        detail = "The checks show no difference between blocks, so no score is corrected for its block or trial."
        found.append(Finding("warning", "no-block-effects", "", detail, "`adjust: mixed` uses the lines as well."))

    on_line, covariate = ~design.on_check, block_effects[design.block]
    line, covariates = renumber(design.line[on_line]), covariate[on_line, None]
    intercept = np.zeros_like(line)
    random = [Term("line", line)] if line.max() > 0 and lines_separable(line, intercept, covariates) else []
    lines = fit_reml(design.value[on_line], MixedModel(random, {"intercept": intercept}, covariates))
    slope = lines.effects("covariates")[0]
    mean = (lines.fixed_part - slope * covariate[on_line]).mean()
    adjusted = means(design.line, design.value - slope * covariate)

    studentised, errors = np.empty((2, len(on_line)))
    for fit, plots in (checks, design.on_check), (lines, on_line):
        studentised[plots], errors[plots] = fit.studentised, fit.residuals
    found += findings.not_converged(lines.converged)
    if random:
        values, terms = _shrink(design, lines, adjusted, mean)
        found += [findings.no_line_variance()] * (lines.variances["line"] == 0)
        found += outlying_plots(design, studentised, errors)
    else:
        values, terms = {"value": adjusted}, {"reliability": np.nan}
        found.append(findings.not_separable())
    components = {
        "checks": {"block": checks.variances.get("block", np.nan), "residual": checks.residual_variances[0]},
        "lines": {**terms, "intercept": mean, "slope": slope},
    }
    return assemble(design, values, components, found, block_effects, terms["reliability"])


def _fit_checks(design: TrialDesign) -> tuple[Fit, Floats]:
    """Eq. 1, and every block's BLUP: 0 where it has no check."""
    plots = design.on_check
    seen, block = np.unique(design.block[plots], return_inverse=True)
    model = MixedModel(distinct_terms({"block": block}), {"check": renumber(design.line[plots])})
    fit = fit_reml(design.value[plots], model)
    effects = np.zeros(design.block.max() + 1)
    if model.terms:
        effects[seen] = fit.effects("block")
    return fit, effects


def _shrink(design: TrialDesign, fit: Fit, adjusted: Floats, mean: float) -> tuple[dict[str, Floats], dict[str, float]]:
    """BLUPs from adjusted means. Checks took no part in eq. 2, and are shrunk as a line with as many plots is."""
    genetic, residual = fit.variances["line"], fit.residual_variances[0]
    error = residual / design.plots
    share = genetic / (genetic + error)
    values = {
        "value": mean + share * (adjusted - mean),
        "reliability": share,
        "deregressed": adjusted,
        "error_variance": error,
    }
    reliability = genetic / (genetic + error[~design.is_check].mean())  # the mean of 1 / plots is 1 / harmonic mean
    return values, {"line": genetic, "residual": residual, "reliability": reliability}
