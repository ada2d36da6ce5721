"""The peers, each in an environment of its own under benchmarks/work/."""

import shutil
import subprocess
import sys
from pathlib import Path

from timing import WORK

R_PACKAGES = ["BGLR", "lme4", "glmnet", "kernlab"]
JANUSX = "janusx==1.0.27"


def rscript(given: Path | None) -> Path:
    prefix = given or WORK / "r"
    if not given and not (prefix / "installed").exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if conda is None:
            sys.exit("R comes from conda-forge. Install micromamba, mamba or conda, or name an environment with --r.")
        packages = ["r-base=4.5", "r-jsonlite", *(f"r-{name.lower()}" for name in R_PACKAGES)]
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([conda, "create", "--yes", "--quiet", "--prefix", prefix, *channel, *packages], check=True)
        (prefix / "installed").touch()
    return prefix / "bin" / "Rscript"


def janusx_python(given: Path | None) -> Path:
    prefix = given or WORK / "janusx"
    if not given and not (prefix / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", prefix], check=True)
        subprocess.run([prefix / "bin" / "pip", "install", "--quiet", JANUSX, "scikit-learn"], check=True)
        (prefix / "installed").touch()
    return prefix / "bin" / "python"
