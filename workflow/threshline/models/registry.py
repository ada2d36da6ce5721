"""The models by name, and what each needs. Imports none of them until it is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from math import inf
from types import ModuleType
from typing import get_type_hints

import msgspec
import numpy as np

from threshline.arrays import Array
from threshline.config.section import Section
from threshline.config.traits import Trait
from threshline.data import state as states
from threshline.errors import InputError
from threshline.markers.panel import Lines
from threshline.models.interface import EXACT_LINES, Prediction, Training

MOST_LINES = 100_000  # with both a phenotype and markers, in any study


@dataclass(frozen=True)
class Model:
    """What the rest of the library knows of a model. Its place in `MODELS` gives its colour in figures."""

    module: str  # in this package
    label: str  # in figures and tables
    kind: str  # what it learns: line "values", ordered "classes" of them, or keep-or-discard "decisions"
    description: str
    variant: str = ""
    random: bool = False  # another seed gives another fit
    plots: bool = False
    classes: str = ""  # the key of the trait's `classes` that it needs
    positive: bool = False  # needs values of at least zero
    probabilities: bool = True  # gives `p_keep`
    kernels: tuple[str, ...] = ("additive",)  # the panel's kernels that are stored for it
    most_lines: int = 12_000  # that it can learn from in about 8 GB; this suits five matrices of lines x lines
    most_plots: float = inf
    large: str = ""  # the module that stands in for `module` past EXACT_LINES, with the same parameters
    approximation: str = ""  # what that one does otherwise, for the report

    def approximates(self, lines: int) -> bool:
        """Whether so many training lines are fitted in the form for many lines."""
        return bool(self.large) and lines > EXACT_LINES


def _scaling(model: Model, large: str, approximation: str) -> Model:
    """The line of a model that has a form for many lines."""
    sentence = f"Past {EXACT_LINES:,} training lines, {model.label} {approximation}."
    return replace(model, most_lines=MOST_LINES, large=large, approximation=sentence)


def _ridge(model: Model) -> Model:
    return _scaling(model, "kernel.large_rrblup", "is solved iteratively, and its variances come from Monte Carlo REML")


def _transformed(variant: str, label: str, name: str) -> Model:
    """The line of an rrBLUP on transformed values."""
    description = f"rrBLUP on the {name} of the values"
    return _ridge(Model("kernel.rrblup", f"{label} rrBLUP", "values", description, variant, positive=True))


def _on_scale(classes: str, model: Model) -> Model:
    """The line of a model of ordered classes, on one of the trait's scales."""
    size = {"full": "full", "three": "3-class", "two": "2-class"}[classes]
    label, description = f"{model.label} {size}", f"{model.description}, {size} scale"
    return replace(model, label=label, description=description, variant=classes, classes=classes)


def _support_vectors(module: str, label: str, kind: str, description: str, random: bool = True) -> Model:
    """The line of a support vector model, which works on standardised markers and gives no probability."""
    model = Model(f"svm.{module}", label, kind, description, random=random, probabilities=False)
    return replace(model, kernels=("additive", "standardised"))


_ORDINAL = Model(
    "threshold.ordinal", "Ordinal", "classes", "Bayesian probit threshold model", random=True, most_lines=10_000
)
_SVC = _support_vectors("svc", "SVC", "classes", "Support vector classifier, radial kernel")

MODELS = {
    "rrblup": _ridge(Model("kernel.rrblup", "rrBLUP", "values", "Ridge regression on all markers, REML")),
    "rrblup-sqrt": _transformed("sqrt", "Sqrt", "square root"),
    "rrblup-log": _transformed("log", "Log", "logarithm"),
    "rrblup-boxcox": _transformed("boxcox", "Box-Cox", "Box-Cox transform"),
    "poisson": Model(
        "glm.poisson",
        "Poisson",
        "values",
        "Lasso Poisson regression",
        most_lines=20_000,
        random=True,
        positive=True,
    ),
    "svr": _support_vectors("svr", "SVR", "values", "Support vector regression, radial kernel"),
    "ordinal-full": _on_scale("full", _ORDINAL),
    "ordinal-3": _on_scale("three", _ORDINAL),
    "ordinal-2": _on_scale("two", _ORDINAL),
    "svc-full": _on_scale("full", _SVC),
    "svc-3": _on_scale("three", _SVC),
    "svc-2": _on_scale("two", _SVC),
    "threshold-gxe": Model(
        "threshold.gxe",
        "Threshold G×E",
        "values",
        "Threshold model on plots",
        most_lines=6_000,
        most_plots=100_000,
        random=True,
        plots=True,
        classes="full",
        probabilities=False,
    ),
    "logistic-stepwise": Model(
        "glm.logistic_stepwise", "Stepwise logistic", "decisions", "Markers enter by significance", most_lines=50_000
    ),
    "logistic-all": Model("glm.logistic_all", "Full logistic", "decisions", "Unpenalised logistic regression"),
    "logistic-ridge": Model("glm.logistic_ridge", "Ridge logistic", "decisions", "Penalty by inner CV", random=True),
    "neural-net": Model("neural_net", "Neural net", "decisions", "Two hidden layers", random=True),
    "random-forest": Model(
        "trees.random_forest",
        "Random forest",
        "decisions",
        "Bagged classification trees",
        random=True,
        most_lines=MOST_LINES,
    ),
    "xgboost": Model("trees.boosting", "XGBoost", "decisions", "Gradient-boosted trees", most_lines=50_000),
    "svm-linear": _support_vectors(
        "linear", "Linear SVM", "decisions", "Support vector classifier, linear kernel", random=False
    ),
    "naive-bayes": Model("naive_bayes", "Naive Bayes", "decisions", "Categorical naive Bayes", most_lines=MOST_LINES),
    "knn": Model("knn", "k-NN", "decisions", "Vote of the nearest lines", most_lines=30_000),
    "rkhs": _scaling(
        Model("kernel.rkhs", "RKHS", "values", "Several kernels with REML weights"),
        "kernel.large_rkhs",
        "takes its kernels' shares from a sample, and past 6,000 relates distant lines through 2,000 landmark lines",
    ),
    "stack": _scaling(
        Model("kernel.stack", "Stack", "values", "Kernel, tree and large-marker models combined", random=True),
        "kernel.large_stack",
        "has two members and fewer trees, and past 6,000 relates distant lines through 2,000 landmark lines",
    ),
}


def _module(name: str, large: bool = False) -> ModuleType:
    return import_module(f"threshline.models.{MODELS[name].large if large else MODELS[name].module}")


def check_size(lines: int, plots: int, names: Iterable[str]) -> None:
    """Refuse more training lines, or plots of them, than any study or one of these models can take."""
    if lines > MOST_LINES:
        raise InputError(
            f"{lines:,} training lines are more than the limit of {MOST_LINES:,}.\n"
            "Leave out the oldest years, or make a set of each population."
        )
    able = [name for name, model in MODELS.items() if lines <= model.most_lines and plots <= model.most_plots]
    if unable := [name for name in names if name not in able]:
        limits = ", ".join(f'"{name}" ({_limit(MODELS[name])})' for name in unable)
        size = f"{lines:,} training lines" + f" in {plots:,} plots" * any(MODELS[name].plots for name in unable)
        raise InputError(
            f"{size} are past the limit of {limits}.\nTrain on fewer lines, or take a model that can learn from so "
            f"many: {', '.join(name for name in able if not MODELS[name].variant)}."
        )


def _limit(model: Model) -> str:
    return f"{model.most_lines:,} lines" + f", {model.most_plots:,} plots" * model.plots


def parameters_type(name: str) -> type[Section]:
    """The class that declares a model's parameters. This imports the model."""
    return _module(name).Parameters


def parameters(name: str, given: object, place: str = "") -> Section:
    """A model's defaults under the user's choices, or an InputError that lists the faults at `place` in the config."""
    from threshline.config.schema import decode  # a fit job does without jsonschema

    place = place or f"parameters.{name}"
    try:
        return decode(given, parameters_type(name), place)
    except msgspec.ValidationError as error:  # values that are each right, and do not go together
        raise InputError(f"{place}: {error}.") from None


@dataclass(frozen=True)
class Fitted:
    """A model that has learned, and predicts any lines with the training lines' markers."""

    name: str
    state: object
    large: bool = False  # the state is that of the model's form for many lines

    def predict(self, lines: Lines) -> Prediction:
        found: Prediction = _module(self.name, self.large).predict(self.state, lines)
        return replace(found, diagnostics={**found.diagnostics, "approximate": 1.0}) if self.large else found

    def to_arrays(self) -> dict[str, Array]:
        """The state as plain arrays, without the training lines."""
        arrays = states.to_arrays(self.state, _state_type(self.name, self.large), without=[Lines])
        return arrays | {"large": np.array(True)} if self.large else arrays

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, Array], training_lines: Lines) -> "Fitted":
        """The reverse of `to_arrays`, given the lines that were fitted, in the same order and with their families.

        Arrays that are not a state of this model raise a ValueError.
        """
        large = "large" in arrays
        return cls(name, states.from_arrays(arrays, _state_type(name, large), given={Lines: training_lines}), large)


def _state_type(name: str, large: bool) -> type:
    """What the model's `fit` is declared to return."""
    return get_type_hints(_module(name, large).fit)["return"]


def fit(name: str, training: Training, parameters: Mapping[str, object] | Section | None = None) -> Fitted:
    """Fit a model, with its default for each parameter that is not given."""
    check_size(len(training.lines), len(training.plots or ()), [name])
    plain = msgspec.to_builtins(
        parameters or {}, enc_hook=lambda number: number.tolist()
    )  # a grid search gives NumPy's
    try:
        checked = msgspec.convert(plain, parameters_type(name), strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"parameters.{name}: {error}.") from None
    trait = Trait(training.trait.better, training.trait.scale, training.trait.classes)  # no state names a user's file
    large = MODELS[name].approximates(len(training.lines))
    training = replace(training, trait=trait, variant=MODELS[name].variant)
    return Fitted(name, _module(name, large).fit(training, checked), large)
