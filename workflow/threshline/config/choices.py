"""The command line's `models=`, `traits=`, `sets=` and `schemes=`: they only choose among what is configured."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import asdict, replace

from threshline.config.repeats import MOST_REPEATS
from threshline.config.study import Config, Study
from threshline.errors import InputError
from threshline.wording import abridged

KINDS = ("sets", "traits", "models", "schemes")
LIST_FOLDS = 3  # of each scheme that makes the list again, since each fold costs as much as the list itself


class Trouble(Struct, frozen=True):
    """Why a run goes on without a set that it was asked for."""

    cause: str
    phenotypes_readable: bool


class ChosenStudy(Study, frozen=True, kw_only=True):
    """A complete study, narrowed to what one run makes of it."""

    name: str
    schemes: list[str]  # of the marker models
    list_schemes: dict[str, list[str]] = {}  # by set, those that make its list again
    left_out: dict[str, list[str]]  # for each of KINDS, what is configured but not chosen
    configured_repeats: int
    troubles: dict[str, Trouble] = {}  # by set; these are left out too

    @property
    def described_sets(self) -> list[str]:
        """The chosen sets, and those in trouble whose phenotypes can still be set beside a paper's."""
        return [*self.sets, *(name for name, trouble in self.troubles.items() if trouble.phenotypes_readable)]

    @property
    def repeats(self) -> int:
        """The most that any fit is repeated."""
        return self.validation.repeats or MOST_REPEATS


def choose(config: Config) -> dict[str, ChosenStudy]:
    """Each study narrowed to the choices. A study of which nothing is chosen is dropped."""
    patterns = _choices(config)
    for kind, wanted in patterns.items():
        offered = list(dict.fromkeys(name for study in config.studies.values() for name in _offers(study)[kind]))
        for pattern in wanted:
            if not any(fnmatchcase(name, pattern) for name in offered):
                raise InputError(f"{kind}={pattern} matches nothing. The config has: {', '.join(offered) or 'none'}.")
    narrowed = {name: _narrow(name, study, patterns, config.repeats) for name, study in config.studies.items()}
    chosen = {name: study for name, study in narrowed.items() if all(_has(study, kind) for kind in patterns)}
    if not chosen:
        asked = " ".join(f"{kind}={','.join(wanted)}" for kind, wanted in patterns.items())
        raise InputError(f"No study has anything to run with {asked}. Forward validation needs both of its sets.")
    return chosen


def without_sets(config: Config, name: str, troubles: Mapping[str, Trouble]) -> ChosenStudy | None:
    """One study narrowed to the choices, less these sets; None if nothing is left of it."""
    patterns, study = _choices(config), config.studies[name]
    sets = [own for own in _narrow(name, study, patterns, config.repeats).sets if own not in troubles]
    rest = _narrow(name, study, patterns | {"sets": sets}, config.repeats)
    return replace(rest, troubles=dict(troubles)) if all(_has(rest, kind) for kind in ("sets", *patterns)) else None


def missing_text(study: ChosenStudy) -> str:
    """Which sets the run went without and why, a sentence for each cause; empty if it has all that was asked for."""
    total, sentences = len(study.sets) + len(study.troubles), []
    for cause in dict.fromkeys(trouble.cause for trouble in study.troubles.values()):
        sets = [name for name, trouble in study.troubles.items() if trouble.cause == cause]
        sentences.append(f"It lacks {len(sets)} of its {total} sets ({abridged(sets, 2)}), because {cause}.")
    return " ".join(sentences).replace("It lacks", "This run lacks", 1)


def _choices(config: Config) -> dict[str, list[str]]:
    return {kind: _patterns(given) for kind in KINDS if (given := getattr(config, kind)) is not None}


def _has(study: ChosenStudy, kind: str) -> bool:
    return bool(getattr(study, kind) or (kind == "schemes" and study.list_schemes))


def _patterns(given: str | list[str]) -> list[str]:
    return [pattern.strip() for pattern in (given.split(",") if isinstance(given, str) else given)]


def _offers(study: Study) -> dict[str, list[str]]:
    """For each of KINDS, the names that the study has."""
    of_lists = [scheme for name in study.sets for scheme in _list_schemes(study, name)]
    schemes = list(dict.fromkeys([*_model_schemes(study), *of_lists]))
    return {"sets": list(study.sets), "traits": list(study.traits), "models": study.models, "schemes": schemes}


def _model_schemes(study: Study) -> list[str]:
    fitted = [study.sets[name].phenotypes for name in study.fitted_sets if study.models]
    possible = {
        "cv": fitted,
        "family": any(file.family for file in fitted),
        "forward": fitted and (study.validation.forward or any(file.year for file in fitted)),
    }
    return [scheme for scheme, present in possible.items() if present]


def _list_schemes(study: Study, name: str) -> list[str]:
    """Those that make a set's list again. Under the others, a named model's list has that model's predictions."""
    own, joint = study.sets[name], study.selection.model == "joint"
    predicts = joint and (own.fit or study.has_relatives)
    given = any(trait.values or trait.decisions for trait in study.traits.values())  # which no hidden plot changes
    wide = any(isinstance(trait.column, list) for trait in study.traits.values())  # a column for each trial
    possible = {
        "trials": study.has_plots and (own.phenotypes.environment or wide) and not given,
        "cv": predicts,
        "family": predicts and own.phenotypes.family,
        "forward": joint and (own.phenotypes.year or any(pair.train == name for pair in study.validation.forward)),
    }
    return [scheme for scheme, present in possible.items() if present]


def _narrow(name: str, configured: Study, patterns: Mapping[str, list[str]], repeats: int | None) -> ChosenStudy:
    offers = _offers(configured)
    if configured.downloads and "schemes" not in patterns:  # a published study hides trials only when asked to
        offers["schemes"] = [scheme for scheme in offers["schemes"] if scheme != "trials"]
    kept = {
        kind: [offer for offer in offers[kind] if any(fnmatchcase(offer, one) for one in patterns.get(kind, ["*"]))]
        for kind in KINDS
    }
    pairs = [pair for pair in configured.validation.forward if {pair.train, pair.test} <= set(kept["sets"])]
    study = replace(
        configured,
        sets={key: configured.sets[key] for key in kept["sets"]},
        traits={key: configured.traits[key] for key in kept["traits"]},
        models=kept["models"],
        validation=replace(configured.validation, forward=pairs, repeats=repeats or configured.validation.repeats),
    )
    of_lists = {key: [own for own in _list_schemes(study, key) if own in kept["schemes"]] for key in study.sets}
    wanted = set(kept["schemes"]) - ({"forward"} if configured.validation.forward and not pairs else set())
    if study.selection.model != "joint" and any(of_lists.values()):
        wanted.add("cv")  # it chooses the model of the list
    of_models = [scheme for scheme in _model_schemes(study) if scheme in wanted]
    kept["schemes"] = [*of_models, *(scheme for own in of_lists.values() for scheme in own)]
    if not of_models:
        kept["models"] = []
    return ChosenStudy(
        **asdict(replace(study, models=kept["models"])),
        name=name,
        schemes=of_models,
        list_schemes={key: own for key, own in of_lists.items() if own},
        left_out={kind: [offer for offer in offers[kind] if offer not in kept[kind]] for kind in KINDS},
        configured_repeats=configured.validation.repeats or MOST_REPEATS,
    )
