report: "../report/workflow.rst"


rule write_report:
    """One page that opens offline: the finding, then the evidence. Also the finding alone, for the terminal."""
    input:
        results=lambda w: plan[w].results,
        present=PRESENT,
        receipt=receipt("write_report"),
    output:
        page=report(
            "results/{study}/report.html",
            caption="../report/report.rst",
            category="{study}",
            subcategory="Report",
            labels={"title": "The finding and its evidence"},
        ),
        finding="results/{study}/finding.txt",
    log:
        f"{LOGS}/write_report.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("write_report"),
    params:
        settings=settings("write_report"),
    script:
        "../../scripts/write_report.py"
