"""The approximations by which a large study was fitted."""

from threshline.report.run_results import RunResults


def approximations(run: RunResults) -> list[str]:
    """A paragraph for each: the joint model's, then those that the data checks record."""
    sizes = run["joint_variances.tsv"].reindex(columns=["set", "lines", "reference_lines"]).drop_duplicates()
    found = [
        f"In the set {name}: "
        * (len(run.study.sets) > 1)
        + "The variances, the errors, the interaction between relatives and the non-additive part of the marker "
        f"kernels rest on {reference:,.0f} of the {lines:,.0f} lines (Nyström's method). Additive marker effects, "
        "families and pedigree use every line."
        for name, lines, reference in sizes[sizes["lines"] > sizes["reference_lines"]].to_numpy()
    ]
    found += run.findings("approximation")["detail"].unique().tolist()
    return [f"Approximation. {text}" for text in found]
