"""The registered models as scikit-learn estimators over a table of dosages."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from threshline.api.arguments import as_config
from threshline.api.dosages import DosageScale, numbered
from threshline.arrays import Array, Floats
from threshline.config.schema import unknown
from threshline.config.traits import Trait
from threshline.errors import InputError
from threshline.markers.panel import Panel
from threshline.models import registry
from threshline.models.interface import Prediction, Training
from threshline.validation.dataset import record_weights

_DOSAGES = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
FEWEST_LINES = 3  # a mean, a genetic variance and a residual variance


class _GenomicEstimator(BaseEstimator):
    """What the regressor and the classifier share: the dosages, the choice of model, and its fit."""

    model: str
    parameters: Mapping[str, Any] | None
    ploidy: int | None
    random_state: int | np.random.RandomState | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        return tags

    def _registered(self) -> registry.Model:
        usable = [name for name, model in registry.MODELS.items() if not model.plots]
        if self.model not in registry.MODELS:
            raise InputError(unknown("model", self.model, usable))
        if self.model not in usable:
            raise InputError(f'The model "{self.model}" is fitted on plots.\nRun it in a study, or choose another.')
        return registry.MODELS[self.model]

    def _checked(self, X: ArrayLike, *y: ArrayLike, reset: bool = True, **checks: Any) -> Any:
        """As `validate_data`, which looks at a data frame column by column: with many markers, longer than a fit."""
        if not (isinstance(X, pd.DataFrame) and all(map(_is_plain_number, set(X.dtypes)))):
            return validate_data(self, X, *y, reset=reset, **checks, **_DOSAGES)
        validate_data(self, X, *y, reset=reset, skip_check_array=True)
        return (check_X_y if y else check_array)(X.to_numpy(), *y, estimator=self, **checks, **_DOSAGES)

    def _training(self, dosages: Floats, values: Floats, threshold: float, trait: Trait) -> Training:
        registry.check_size(len(dosages), 0, [self.model])
        self.dosage_scale_ = DosageScale.of(dosages, self.ploidy)
        panel = Panel.from_codes(numbered(len(dosages)), self.dosage_scale_.codes(dosages))
        self.panel_ = replace(panel, double=True)  # scikit-learn expects the same prediction in any batch
        seed = int(check_random_state(self.random_state).randint(2**31))
        return Training(self.panel_.lines(), values, values > threshold, threshold, trait, seed)

    def _fit(self, training: Training) -> Self:
        parameters = registry.parameters(self.model, as_config(self.parameters or {}), "parameters")
        self.fitted_ = registry.fit(self.model, training, parameters)
        return self

    def _predict(self, X: ArrayLike) -> Prediction:
        check_is_fitted(self, "fitted_")
        codes = self.dosage_scale_.codes(self._checked(X, reset=False))
        return self.fitted_.predict(self.panel_.with_lines(numbered(len(codes)), codes).lines())


class GenomicRegressor(RegressorMixin, _GenomicEstimator):
    """Predict line values from marker dosages.

    Parameters
    ----------
    model : str, default="rrblup"
        A model of values: ``rrblup``, ``rrblup-sqrt``, ``rrblup-log``, ``rrblup-boxcox``, ``rkhs``, ``stack``,
        ``poisson`` or ``svr``.
    parameters : dict, optional
        The model's parameters other than its defaults, as under ``parameters`` in a config.
    ploidy : int, optional
        The highest possible dosage. By default 2, or the highest among the training lines if that is more.
    random_state : int, RandomState or None, default=1
        Decides the inner folds and trees of the models that have them.

    Attributes
    ----------
    n_features_in_ : int
        The number of markers.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a data frame.

    Examples
    --------
    >>> scores = cross_val_score(GenomicRegressor("rkhs"), dosages, values, cv=KFold(5, shuffle=True))
    """

    def __init__(
        self,
        model: str = "rrblup",
        *,
        parameters: Mapping[str, Any] | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 1,
    ) -> None:
        self.model, self.parameters, self.ploidy, self.random_state = model, parameters, ploidy, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.model in registry.MODELS and registry.MODELS[self.model].positive
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, error_variance: ArrayLike | None = None) -> Self:
        """Learn from the training lines.

        Parameters
        ----------
        X : array-like of shape (lines, markers)
            Dosages from 0 to the ploidy. A missing call is NaN, and is filled with the training lines' mean.
        y : array-like of shape (lines,)
            Line values, in the order of the rows of `X`.
        error_variance : array-like of shape (lines,), optional
            Of each value, as `analyse_trials` gives it for ``deregressed``. The kernel models weigh the lines by it.

        Returns
        -------
        GenomicRegressor
            This estimator.
        """
        if self._registered().kind != "values":
            raise InputError(f'The model "{self.model}" predicts classes, not values.\nUse GenomicClassifier.')
        _require_same_lines(X, y, error_variance)
        dosages, values = self._checked(X, y, y_numeric=True, ensure_min_samples=FEWEST_LINES)
        values = values.astype(float)
        if self._registered().positive and values.min() < 0:
            raise InputError(f'The model "{self.model}" needs values of zero or more, and y has {values.min():g}.')
        training = self._training(dosages, values, float(np.median(values)), Trait("high"))
        if error_variance is not None:
            errors = np.asarray(error_variance, dtype=float)
            if errors.shape != values.shape or not (np.isfinite(errors) & (errors >= 0)).all():
                raise InputError("error_variance needs a number of zero or more for every line.")
            training = replace(training, deregressed=values, weights=record_weights(values, errors))
        return self._fit(training)

    def predict(self, X: ArrayLike) -> Floats:
        """Predict each line's value.

        Parameters
        ----------
        X : array-like of shape (lines, markers)
            Dosages of the markers that `fit` had.

        Returns
        -------
        ndarray of shape (lines,)
        """
        return np.asarray(self._predict(X).value, dtype=float)


class GenomicClassifier(ClassifierMixin, _GenomicEstimator):
    """Predict a decision, or an ordered class, from marker dosages.

    Parameters
    ----------
    model : str, default="random-forest"
        For two classes, any model that needs no plots; a model of values learns them as 0 and 1. For more,
        ``ordinal-full`` or ``svc-full``, which take the classes in their sorted order.
    parameters : dict, optional
        The model's parameters other than its defaults, as under ``parameters`` in a config.
    ploidy : int, optional
        The highest possible dosage. By default 2, or the highest among the training lines if that is more.
    random_state : int, RandomState or None, default=1
        Decides the inner folds, trees and samples of the models that have them.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
        The number of markers.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a data frame.

    Examples
    --------
    >>> GenomicClassifier("logistic-ridge").fit(dosages, scores < 4).predict_proba(new_dosages)
    """

    def __init__(
        self,
        model: str = "random-forest",
        *,
        parameters: Mapping[str, Any] | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 1,
    ) -> None:
        self.model, self.parameters, self.ploidy, self.random_state = model, parameters, ploidy, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._learns_ordered_classes()
        return tags

    def _learns_ordered_classes(self) -> bool:
        return self.model in registry.MODELS and registry.MODELS[self.model].kind == "classes"

    def _gives_probabilities(self) -> bool:
        return self.model in registry.MODELS and registry.MODELS[self.model].probabilities

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the training lines.

        Parameters
        ----------
        X : array-like of shape (lines, markers)
            Dosages from 0 to the ploidy. A missing call is NaN, and is filled with the training lines' mean.
        y : array-like of shape (lines,)
            Class labels, in the order of the rows of `X`.

        Returns
        -------
        GenomicClassifier
            This estimator.
        """
        model = self._registered()
        _require_same_lines(X, y)
        dosages, labels = self._checked(X, y, ensure_min_samples=FEWEST_LINES)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, so there is nothing to tell apart.")
        if len(self.classes_) > 2 and not self._learns_ordered_classes():
            raise InputError(
                f'Only binary classification is supported. The model "{self.model}" takes two classes, and y has '
                f'{len(self.classes_)}.\nUse "ordinal-full" or "svc-full".'
            )
        cuts = (np.arange(len(self.classes_) - 1) + 0.5).tolist()
        trait = Trait("high", (0, len(cuts)), {model.classes: cuts})
        return self._fit(self._training(dosages, numbers.astype(float), cuts[0], trait))

    def predict(self, X: ArrayLike) -> Array:
        """Predict each line's class.

        Parameters
        ----------
        X : array-like of shape (lines, markers)
            Dosages of the markers that `fit` had.

        Returns
        -------
        ndarray of shape (lines,)
        """
        if self._gives_probabilities():
            numbers = self.predict_proba(X).argmax(axis=1)
        elif self._learns_ordered_classes():
            numbers = np.asarray(self._predict(X).label)
        else:
            numbers = (self.decision_function(X) > 0).astype(int)
        return self.classes_[numbers]

    @available_if(_gives_probabilities)
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Predict the probability of each class. The support vector models give none.

        Parameters
        ----------
        X : array-like of shape (lines, markers)
            Dosages of the markers that `fit` had.

        Returns
        -------
        ndarray of shape (lines, classes)
            In the order of `classes_`.
        """
        prediction = self._predict(X)
        if prediction.class_probabilities is not None:
            return prediction.class_probabilities
        second = np.asarray(prediction.p_keep, dtype=float)
        return np.column_stack([1 - second, second])

    @available_if(lambda self: not self._gives_probabilities() and len(getattr(self, "classes_", ())) <= 2)
    def decision_function(self, X: ArrayLike) -> Floats:
        """Score each line, where a support vector model tells two classes apart.

        Parameters
        ----------
        X : array-like of shape (lines, markers)
            Dosages of the markers that `fit` had.

        Returns
        -------
        ndarray of shape (lines,)
            Above 0 for the second of `classes_`.
        """
        prediction = self._predict(X)
        return prediction.score - (0 if prediction.value is None else 0.5)


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _require_same_lines(dosages: ArrayLike, *columns: ArrayLike | None) -> None:
    """scikit-learn pairs rows by position, which would silently give a line another's phenotype."""
    names = getattr(dosages, "index", None)
    for column in columns:
        others = getattr(column, "index", None)
        if _names_lines(names) and _names_lines(others) and not names.equals(others):  # type: ignore[union-attr]
            raise InputError(
                "X and y do not have the same lines in the same order.\n"
                'Align them first: X, y = X.align(y, join="inner", axis=0).'
            )


def _names_lines(index: object) -> bool:
    return getattr(index, "inferred_type", None) == "string"
