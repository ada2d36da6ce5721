"""The jobs that validate the list itself: one that makes it again for each fold, and one that scores them all."""

from typing import Any

from msgspec.structs import replace

from threshline.config.choices import LIST_FOLDS
from threshline.config.files import PhenotypeFile
from threshline.config.study import Study, Validation
from threshline.config.traits import Trait
from threshline.plan.evaluation import Evaluation
from threshline.plan.study import FoldCounts, StudyPlan


def remade_lists(plan: StudyPlan) -> dict[str, tuple[str, str]]:
    """Each fold's file, with its set and scheme. A fold that the data cannot give is a file without a list."""
    return {
        plan.work("lists", scheme, name, f"fold-{fold}.npz"): (name, scheme)
        for name, schemes in plan.chosen.list_schemes.items()
        for scheme in schemes
        for fold in range(1, (len(_test_sets(plan, name, scheme)) or LIST_FOLDS) + 1)
        if plan.selects
    }


def _test_sets(plan: StudyPlan, name: str, scheme: str) -> list[str]:
    """Those that `validation.forward` predicts from this set, if they share its files. They replace its years."""
    tests = [pair.test for pair in plan.chosen.validation.forward if scheme == "forward" and pair.train == name]
    return [test for test in tests if plan.source_of[test] == plan.source_of[name]]


def stored_evaluations(plan: StudyPlan) -> list[Evaluation]:
    """Those whose predictions validate a named model's list."""
    return [] if plan.joint else [own for own in plan.evaluations if own.sets[-1] in plan.modelled_sets]


def remaking_inputs(plan: StudyPlan, name: str) -> dict[str, str | list[str]]:
    named = not plan.joint and name in plan.modelled_sets
    kernel = ["additive.npy"] * named
    return {
        "phenotypes": plan.of_source(name, "phenotypes.json"),
        "records": [plan.of_source(name, file) for file in ("records.tsv", "lines.tsv")],
        "data": plan.per_trait("sets", "trait_data.npz", [name]),
        "trials": plan.per_trait("sets", "trials.tsv", [name]),
        "panel": plan.markers_of(name, "index.npz", "codes.npy", "reference.npz", *kernel) * (named or plan.joint),
        "relatives": [plan.of_source(name, "relatives.npz")] * (plan.joint and plan.configured.has_relatives),
        "calls": plan.markers_of(name, "calls/index.npz", "calls/codes.npy") * named,
        "recommendations": plan.per_trait("recommendations", "recommendation.tsv", [name]) * named,
    }


def for_remaking(plan: StudyPlan, set_name: str, scheme: str, fold: int) -> dict[str, Any]:
    """The joint model's estimates do not depend on the rule, so a new rule repeats none of its folds."""
    study = plan.configured
    traits = {
        name: Trait(own.better, own.scale) if plan.joint else Trait(own.better, own.scale, own.classes, keep=own.keep)
        for name, own in study.traits.items()
    }
    needed = Study(PhenotypeFile(), traits, seed=study.seed, residuals=study.residuals)
    if not plan.joint:
        folds = Validation(study.validation.folds)
        needed = replace(needed, deregress=study.deregress, parameters=study.parameters, validation=folds)
    test = tests[fold - 1] if (tests := _test_sets(plan, set_name, scheme)) else None
    return {"study": needed, "traits": list(plan.chosen.traits), "joint": plan.joint, "test": test}


def scoring_inputs(plan: StudyPlan, folds: FoldCounts) -> dict[str, str | list[str]]:
    stored = [own for own in stored_evaluations(plan) if plan.fits(own, folds)]
    return {
        "selection": f"{plan.folder}/selection.tsv",
        "remade": list(remade_lists(plan)),
        "stored": [file for own in stored for file in _stored_files(plan, own).values()],
    }


def for_scoring(plan: StudyPlan) -> dict[str, Any]:
    stored = [{"set": own.sets[-1], **_stored_files(plan, own)} for own in stored_evaluations(plan)]
    return {"remade": remade_lists(plan), "stored": stored}


def _stored_files(plan: StudyPlan, evaluation: Evaluation) -> dict[str, str]:
    return {
        "model": f"{plan.folder}/models/{evaluation.sets[-1]}/{evaluation.trait}.npz",
        "predictions": plan.work("scores", evaluation.folder, "predictions.tsv.gz"),
        "hidden": plan.datasets(evaluation)[-1],
    }
