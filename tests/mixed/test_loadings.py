"""The structured equations of lines in trials, against the dense formulas."""

import numpy as np
import pytest
from scipy import sparse

from threshline.mixed.loadings import LoadingsFit, LoadingsModel


@pytest.mark.parametrize(("families", "effects"), [(0, 0), (0, 3), (6, 6), (6, 8)])
def test_solutions_errors_and_deviance_match_the_dense_formulas(families, effects):

    rng = np.random.default_rng(0)
    line, trial = np.nonzero((rng.random((20, 3)) < 0.7) | (np.arange(3) == 0))
    group = np.unique(2 * trial + (line % 2) * (trial > 0), return_inverse=True)[1]
    factor, values = rng.normal(size=(20, effects)), rng.normal(size=len(line))
    factor[:, :families] *= np.arange(20)[:, None] // 3 == np.arange(families)  # two lines are in none
    model = LoadingsModel(line, trial, group, sparse.csr_array(factor), families)
    deviances = []
    for loading in np.array([1.0, 0.0, 2.0]), np.array([0.4, 1.5, 0.7]):
        residual, among_groups, variances = (rng.uniform(0.3, 2, size) for size in (len(line), 3, effects))
        fit = LoadingsFit(values, model, loading, residual, among_groups, variances)

        genetic = np.eye(20) + (factor * variances) @ factor.T
        fixed, design = np.eye(3)[trial], np.eye(20)[line] * loading[trial, None]
        covariance = design @ genetic @ design.T + np.diag(residual) + (group[:, None] == group) * among_groups[trial]
        inverse = np.linalg.inv(covariance)
        of_means = np.linalg.inv(fixed.T @ inverse @ fixed)
        projection = inverse - inverse @ fixed @ of_means @ fixed.T @ inverse
        errors = genetic - genetic @ design.T @ projection @ design @ genetic
        assert fit.merits == pytest.approx(genetic @ design.T @ projection @ values)
        assert fit.trial_means == pytest.approx(of_means @ fixed.T @ inverse @ values)
        assert fit.error_variances == pytest.approx(errors.diagonal())
        assert fit.error_covariances_with(values[:20]) == pytest.approx(errors @ values[:20])
        assert fit.leverages == pytest.approx(1 - residual * projection.diagonal())
        of_effects = (design @ factor).T @ projection @ (design @ factor)
        assert fit.effect_derivatives()[1] == pytest.approx((variances * of_effects.diagonal()) ** 2)
        dense = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(of_means)[1] + values @ projection @ values
        deviances.append(fit.deviance - dense)
    assert deviances[0] == pytest.approx(deviances[1])
