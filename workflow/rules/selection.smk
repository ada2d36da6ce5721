rule select_jointly:
    """The lists and the saved model of one set, from one model of all its trials and traits."""
    input:
        phenotypes=lambda w: plan[w].of_source(w.set, "phenotypes.json"),
        lines=lambda w: plan[w].of_source(w.set, "lines.tsv"),
        data=lambda w: plan[w].per_trait("sets", "trait_data.npz", [w.set]),
        line_values=lambda w: plan[w].per_trait("sets", "line_values.tsv", [w.set]),
        line_by_trial=lambda w: plan[w].per_trait("sets", "line_by_trial.tsv", [w.set]),
        calls=lambda w: plan[w].markers_of(w.set, "calls/index.npz", "calls/codes.npy"),
        panel=lambda w: plan[w].markers_of(w.set, "index.npz", "codes.npy", "reference.npz"),
        relatives=lambda w: plan[w].of_source(w.set, "relatives.npz") if plan[w].configured.has_relatives else [],
        audit=ancient(AUDITED),
        receipt=receipt("select_jointly"),
    output:
        selection=f"{WORK}/joint/{{set}}/selection.tsv",
        selection_overall=f"{WORK}/joint/{{set}}/selection_overall.tsv",
        line_by_trial=f"{WORK}/joint/{{set}}/line_by_trial.tsv",
        marker_effects=f"{WORK}/joint/{{set}}/marker_effects.tsv.gz",
        genetic_correlations=f"{WORK}/joint/{{set}}/genetic_correlations.tsv",
        joint_variances=f"{WORK}/joint/{{set}}/joint_variances.tsv",
        model="results/{study}/models/{set}.npz",
    log:
        f"{LOGS}/select_jointly/{{set}}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **needs("select_jointly"),
    params:
        settings=settings("select_jointly"),
    script:
        "../../scripts/select_jointly.py"


rule write_relationship:
    """The genomic relationship matrix of one set's lines."""
    input:
        panel=lambda w: plan[w].markers_of(w.set, "index.npz", "codes.npy", "additive.npy"),
        selection=f"{WORK}/joint/{{set}}/selection.tsv",
        receipt=receipt("write_relationship"),
    output:
        matrix="results/{study}/relationships/{set}.tsv.gz",
    log:
        f"{LOGS}/write_relationship/{{set}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("write_relationship"),
    params:
        settings=settings("write_relationship"),
    script:
        "../../scripts/write_relationship.py"


rule select_lines:
    """The selection list and the saved model, from the model that validated best."""
    input:
        phenotypes=lambda w: plan[w].of_source(w.set, "phenotypes.json"),
        lines=lambda w: plan[w].of_source(w.set, "lines.tsv"),
        dataset=f"{WORK}/sets/{{set}}/{{trait}}/dataset.npz",
        calls=lambda w: plan[w].of_source(w.set, "calls/index.npz"),
        call_codes=lambda w: plan[w].of_source(w.set, "calls/codes.npy"),
        panel=lambda w: plan[w].of_panel([w.set], "index.npz"),
        codes=lambda w: plan[w].of_panel([w.set], "codes.npy"),
        kernel=lambda w: plan[w].of_panel([w.set], "additive.npy"),
        reference=lambda w: plan[w].of_panel([w.set], "reference.npz"),
        predictions=f"{WORK}/scores/cv/{{set}}/{{trait}}/predictions.tsv.gz",
        recommendation=f"{WORK}/recommendations/{{set}}/{{trait}}/recommendation.tsv",
        receipt=receipt("select_lines"),
    output:
        selection=f"{WORK}/selections/{{set}}/{{trait}}/selection.tsv",
        working=f"{WORK}/selections/{{set}}/{{trait}}/list.tsv",
        model="results/{study}/models/{set}/{trait}.npz",
    log:
        f"{LOGS}/select_lines/{{set}}/{{trait}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("select_lines"),
    params:
        settings=settings("select_lines"),
    script:
        "../../scripts/select_lines.py"


rule select_on_field:
    """The selection list of a set without marker models."""
    input:
        phenotypes=lambda w: plan[w].of_source(w.set, "phenotypes.json"),
        lines=lambda w: plan[w].of_source(w.set, "lines.tsv"),
        dataset=f"{WORK}/sets/{{set}}/{{trait}}/dataset.npz",
        receipt=receipt("select_on_field"),
    output:
        selection=f"{WORK}/field-selections/{{set}}/{{trait}}/selection.tsv",
        working=f"{WORK}/field-selections/{{set}}/{{trait}}/list.tsv",
    log:
        f"{LOGS}/select_on_field/{{set}}/{{trait}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("select_on_field"),
    params:
        settings=settings("select_on_field"),
    script:
        "../../scripts/select_on_field.py"


rule combine_traits:
    """One decision for each line of a set, from its traits' separate lists."""
    input:
        lists=lambda w: plan[w].lists(w.set, "list.tsv"),
        receipt=receipt("combine_traits"),
    output:
        overall=f"{WORK}/overall/{{set}}/selection_overall.tsv",
        rule="results/{study}/models/{set}/rule.json",
    log:
        f"{LOGS}/combine_traits/{{set}}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("combine_traits"),
    params:
        settings=settings("combine_traits"),
    script:
        "../../scripts/combine_traits.py"


rule write_workbook:
    """The selection lists, and the trials behind them, as a spreadsheet."""
    input:
        unpack(lambda w: plan[w].workbook_tables),
        receipt=receipt("write_workbook"),
    output:
        workbook="results/{study}/selection.xlsx",
    log:
        f"{LOGS}/write_workbook.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("write_workbook"),
    params:
        settings=settings("write_workbook"),
    script:
        "../../scripts/write_workbook.py"


rule list_models:
    """The saved models of this run, for `threshline predict`."""
    input:
        lambda w: [f"{plan[w].folder}/models/{own['file']}" for kind in plan[w].saved_models.values() for own in kind],
        present=PRESENT,
    output:
        index="results/{study}/models/index.json",
    log:
        f"{LOGS}/list_models.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("list_models"),
    params:
        settings=settings("list_models"),
    script:
        "../../scripts/list_models.py"
