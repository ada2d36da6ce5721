from msgspec import to_builtins


rule fetch_file:
    """A published file, as a target or in a dry run. A run fetches its studies' files before it plans the jobs."""
    output:
        f"{DOWNLOADS}/{{name}}",
    log:
        f"{DOWNLOADS}/logs/{{name}}.log",
    wildcard_constraints:
        name=one_of(plan.absent_downloads),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("fetch_file"),
    params:
        settings=lambda w: to_builtins(plan.downloads[w.name]),
    script:
        "../../scripts/fetch_file.py"


rule simulate_trial:
    """The demo's simulated plots and markers, with the true genetic values."""
    output:
        plots=f"{SIMULATED}/{{design}}/plots.csv",
        markers=f"{SIMULATED}/{{design}}/markers.csv",
        truth=f"{SIMULATED}/{{design}}/truth.csv",
    log:
        f"{SIMULATED}/{{design}}/simulate.log",
    wildcard_constraints:
        design="season|blocks|augmented",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("simulate_trial"),
    params:
        code=plan.code("simulate_trial"),
    script:
        "../../scripts/simulate_trial.py"


rule read_phenotypes:
    """Read and check the plots or line values of all the sets that share these files."""
    input:
        files=by_contents(lambda w: plan[w].files(w.source, ("phenotypes", "check_plots"))),
        receipt=receipt("read_phenotypes"),
    output:
        index=f"{WORK}/sources/{{source}}/phenotypes.json",
        findings=f"{WORK}/sources/{{source}}/findings.tsv",
        tables=[f"{WORK}/sources/{{source}}/{name}.tsv" for name in ("records", "lines", "given", "counts")],
    log:
        f"{LOGS}/read_phenotypes/{{source}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("read_phenotypes"),
    params:
        settings=settings("read_phenotypes"),
    script:
        "../../scripts/read_phenotypes.py"


rule read_genotypes:
    """Store a genotype file's calls as bytes."""
    input:
        files=by_contents(lambda w: plan[w].files(w.source, ("genotypes",))),
        phenotypes=f"{WORK}/sources/{{source}}/phenotypes.json",
        receipt=receipt("read_genotypes"),
    output:
        calls=f"{WORK}/sources/{{source}}/calls/index.npz",
        codes=f"{WORK}/sources/{{source}}/calls/codes.npy",
    log:
        f"{LOGS}/read_genotypes/{{source}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("read_genotypes"),
    params:
        settings=settings("read_genotypes"),
    script:
        "../../scripts/read_genotypes.py"


rule read_relatives:
    """Read and check the pedigree, the hybrids' parents and the relationship matrix."""
    input:
        files=by_contents(lambda w: plan[w].files(w.source, ("pedigree", "relationship"))),
        phenotypes=f"{WORK}/sources/{{source}}/phenotypes.json",
        receipt=receipt("read_relatives"),
    output:
        relatives=f"{WORK}/sources/{{source}}/relatives.npz",
        findings=f"{WORK}/sources/{{source}}/relatives.tsv",
    log:
        f"{LOGS}/read_relatives/{{source}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("read_relatives"),
    params:
        settings=settings("read_relatives"),
    script:
        "../../scripts/read_relatives.py"
