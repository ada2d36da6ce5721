"""The end of the page: diagnostics, what was left out, the files, and provenance."""

import platform
import tomllib
from collections import defaultdict
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import msgspec
import pandas as pd
import yaml

from threshline.config.traits import Trait
from threshline.report.attachments import WORKBOOK
from threshline.report.cautions import repeats_changed
from threshline.report.elements import Element, Links, Listing, Text, series, table
from threshline.report.labels import SCHEME_LABELS, label, significant
from threshline.report.run_results import FIT, SAMPLER, RunResults
from threshline.wording import count

PACKAGES = ["threshline", "snakemake", "numpy", "scipy", "pandas", "numba", "scikit-learn", "statsmodels"]
PACKAGES += ["xgboost", "xgboost-cpu", "matplotlib"]
_SAMPLER_HEADINGS = {"rhat": "R-hat", "ess": "effective_sample_size", "mc_error": "Monte Carlo error"}


def diagnostics(run: RunResults) -> list[Element]:
    """The field model's variances, the sampler's convergence, and what the other fits estimated and tuned."""
    components = run.without_constant_labels(run["variance_components.tsv"])
    elements = table(
        "Variance components", components, "variance_components.tsv", formats={"estimate": significant}, collapsed=True
    )
    if len(fits := run.sampled):
        short = fits[fits["short"]].sort_values("rhat", ascending=False, kind="stable")
        verdict = f"The sampler reached its targets for R-hat and Monte Carlo error in all {count(len(fits), 'fit')}."
        if len(short):
            verdict = (
                f"In {len(short):,} of {count(len(fits), 'fit')} the sampler stopped before reaching its target for "
                "R-hat or Monte Carlo error. For longer chains, raise the model's max_iterations (or iterations, if "
                "you set it) under parameters."
            )
        worst = fits.groupby(["trait", "model"]).agg(
            fits=("short", "size"),
            short_of_target=("short", "sum"),
            **{"worst R-hat": ("rhat", "max"), "worst Monte Carlo error": ("mc_error", "max")},
            least_effective_sample_size=("ess", "min"),
            median_iterations=("iterations", "median"),
            most_iterations=("iterations", "max"),
        )
        caption = (
            "R-hat near 1 says that independent chains agree. The Monte Carlo error is the standard error of a class "
            "probability. Iterations are those of one chain."
        )
        elements += [Text(verdict, warning=len(short) > 0)]
        elements += table("Convergence", run.without_constant_labels(worst.reset_index()), "diagnostics.tsv", caption)
        short = run.without_constant_labels(short[FIT + SAMPLER].drop(columns="on_target")).rename(
            columns=_SAMPLER_HEADINGS
        )
        elements += table("Fits short of their target", short, "diagnostics.tsv", most=100, collapsed=True)
    if len(rows := run["diagnostics.tsv"]):
        rows = rows[~rows["quantity"].isin(SAMPLER)].groupby(["trait", "model", "quantity"], sort=False)["value"]
        spread = run.without_constant_labels(
            rows.agg(fits="count", least="min", median="median", most="max").reset_index()
        )
        formats = dict.fromkeys(["least", "median", "most"], significant)
        elements += table(
            "What the fits estimated and tuned", spread, "diagnostics.tsv", formats=formats, collapsed=True
        )
    return elements


def left_out(run: RunResults) -> list[Element]:
    """What the study configures and this run did not make."""
    words: dict[str, Callable[[str], str]] = {"models": label, "schemes": SCHEME_LABELS.__getitem__}
    lines = [
        f"{kind.capitalize()} configured but not run: {', '.join(map(words.get(kind, str), names))}."
        for kind, names in run.study.left_out.items()
        if names
    ]
    lines += filter(None, [repeats_changed(run)])
    return [Text(line, warning=True) for line in lines]


def files(run: RunResults) -> list[Element]:
    """Links to the tables, and why some figures are not among the results."""
    reasons = defaultdict(list)
    for path, reason in run.omitted.items():
        reasons[reason].append(path)
    rows = pd.DataFrame([(why, ", ".join(paths)) for why, paths in reasons.items()], columns=["reason", "not_made"])
    tables = [name for name in run.files if name != WORKBOOK and not name.startswith("figures/")]
    return [
        Links(sorted(tables, key=lambda name: ("selection" not in name, name))),
        *table("Figures and tables that this run cannot make", rows, "", collapsed=True),
    ]


def provenance(run: RunResults) -> list[Element]:
    """Where the decisions came from, and the seed, versions, files and config."""
    origins = defaultdict(list)
    for name, trait in run.study.traits.items():
        if run.study.schemes or trait.decisions or trait.values:
            origins[_origin_of_decisions(trait)].append(run.names[name])
    elements: list[Element] = [Text(f"For {series(names, len(names))}, {origin}") for origin, names in origins.items()]
    versions = series((f"{name} {version}" for name, version in _versions().items()), len(PACKAGES))
    elements.append(Text(f"Seed {run.study.seed}. Made with {versions}."))
    elements += table("Input files", run["inputs.tsv"], "inputs.tsv")
    # A download's address may hold a key, and the checksums say which file it was.
    config = _with_defaults(msgspec.structs.asdict(run.study) | {"downloads": None})
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**6)
    return [*elements, Listing("The configuration, with its defaults filled in", text)]


def _with_defaults(value: object) -> object:
    """A part of the config as plain data, with every key that has a value, be it the default."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {key: _with_defaults(own) for key, own in value.items() if own is not None}
    return list(map(_with_defaults, value)) if isinstance(value, list | tuple) else value


def _origin_of_decisions(trait: Trait) -> str:
    """The end of a sentence that says which of a trait's decisions and line values were given, and where."""
    origin = "derived from the field value and the rule"
    if given := trait.decisions:
        origin = f"given in the column “{given.column}” of {given.file}, or {origin} where that has none"
    sentence = f"the decision that marker models learn and are judged by was {origin}."
    if given := trait.values:
        sentence += f" Field values were given in the column “{given.column}” of {given.file}."
    return sentence


def _versions() -> dict[str, str]:
    """The version of Python, and of each of `PACKAGES` that is installed."""
    found = {name: package.version for name in PACKAGES for package in metadata.distributions(name=name)}
    if (project := Path(__file__).parents[3] / "pyproject.toml").is_file():  # a checkout need not be installed
        found = {"threshline": ""} | found | {"threshline": tomllib.loads(project.read_text())["project"]["version"]}
    return found | {"Python": platform.python_version()}
