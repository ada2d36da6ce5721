"""Each model with the fastest peer that we know for it; and the wheat paper's models with the R that it used."""

from typing import NamedTuple


class Comparison(NamedTuple):
    case: str
    model: str
    program: str  # R, python or janusx
    peer: str  # its name in peers.R or peers.py
    label: str

    @property
    def name(self) -> str:
        return f"{self.case}/{self.model}"


SCALES = ("full", "3", "2")
SVMS = ["svr", *(f"svc-{scale}" for scale in SCALES)]
ORDINALS = [f"ordinal-{scale}" for scale in SCALES]
RRBLUPS = ["rrblup", "rrblup-sqrt", "rrblup-log", "rrblup-boxcox"]
IN_SCIKIT_LEARN = {
    "logistic-ridge": "ridge",
    "neural-net": "net",
    "random-forest": "forest",
    "svm-linear": "svm",
    "naive-bayes": "bayes",
    "knn": "knn",
}

COMPARISONS = [
    Comparison("wheat", "rrblup", "janusx", "janusx", "JanusX"),
    Comparison("wheat", "poisson", "R", "glmnet_poisson", "`cv.glmnet`"),
    *(Comparison("wheat", model, "R", "kernlab_kernel", "kernlab") for model in SVMS),
    *(Comparison("wheat", model, "R", "bglr_kernel", "BGLR") for model in ORDINALS),
    *(Comparison("paper", model, "R", "mixed_solve_markers", "`mixed.solve`") for model in RRBLUPS),
    Comparison("paper", "poisson", "R", "glmnet_poisson", "`cv.glmnet`"),
    *(Comparison("paper", model, "R", "caret_markers", "caret") for model in SVMS),
    *(Comparison("paper", model, "R", "bglr_markers", "BGLR's Bayesian lasso") for model in ORDINALS),
    Comparison("soybean", "logistic-stepwise", "R", "glm_stepwise", "`step` on `glm`"),
    Comparison("soybean", "logistic-all", "R", "glm_all", "`glm`"),
    *(Comparison("soybean", model, "python", peer, "scikit-learn") for model, peer in IN_SCIKIT_LEARN.items()),
    Comparison("plots", "threshold-gxe", "R", "bglr_plots", "BGLR"),
    Comparison("field", "check-blup", "R", "lme4_check_blup", "lme4"),
    *(Comparison("field", model, "R", "lme4_mixed", "lme4") for model in ("mixed-common", "mixed")),
    Comparison("augmented", "augmented", "R", "lme4_augmented", "`lm` and lme4"),
]
