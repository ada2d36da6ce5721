"""A simulated study in which every model fits one fold, for the costs of the models that are no default."""

import sys
from pathlib import Path

import yaml

from threshline.models.registry import MODELS
from timing.process import THRESHLINE, call, measure


def fit_every_model(folder: Path, lines: int, markers: int) -> None:
    """Models that differ only in their variant are fitted once, in the last variant, which is the slowest."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "config.yaml").exists():
        measure(call("simulated", "write_study", lines, markers, 4, 0, 0), folder)
    config = yaml.safe_load((folder / "config.yaml").read_text())
    models = list({model.module: name for name, model in MODELS.items() if lines <= model.most_lines}.values())
    config["studies"]["trial"] |= {"models": models, "validation": {"repeats": 1}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    fits = [f"results/trial/work/fits/cv/all/score/{model}/fold-1.repeats-1-1.npz" for model in models]
    if measure([*THRESHLINE, "run", "config.yaml", *fits, "--cores", 1], folder).failed:
        sys.exit("A fit failed.")
