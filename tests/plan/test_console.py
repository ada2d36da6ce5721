import logging
from types import SimpleNamespace

from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_threshline.console import Console


def shown(capsys, records):
    console = Console(SimpleNamespace(dryrun=False, verbose=False, stdout=False), None)
    for fields in [{"event": LogEvent.RESOURCES_INFO, "msg": "cores"}, *records]:
        console.emit(logging.makeLogRecord({"levelno": logging.INFO} | fields))
    console.close()
    return list(filter(None, capsys.readouterr().err.splitlines()))


def test_ten_thousand_jobs_take_twenty_lines(capsys):
    progress = ({"event": LogEvent.PROGRESS, "done": done, "total": 10_000, "msg": "done"} for done in range(1, 10_001))
    assert len(shown(capsys, progress)) == 20


def test_a_warning_is_shown_once_and_an_error_that_no_job_explains_is_kept(capsys):
    warning, error = {"levelno": logging.WARNING, "msg": "warning"}, {"levelno": logging.ERROR, "msg": "error"}
    assert shown(capsys, [warning, warning, error]) == ["warning", "error"]


def test_a_hundred_jobs_with_one_cause_give_it_once_after_the_findings(capsys, tmp_path):
    logs = [tmp_path / f"{fold}.log" for fold in range(100)]
    for log in logs:
        log.write_text(f"Traceback\n\nfit_model failed (log: {log}):\nThe cause.\n")
    records = [{"event": LogEvent.JOB_ERROR, "rule_name": "fit_model", "log": [str(log)]} for log in logs]
    records += [{"ending": "The finding.", "causes": []}, {"levelno": logging.ERROR, "msg": "WorkflowError"}]
    assert shown(capsys, records) == [
        f"fit_model has failed (log: {logs[0]}).",
        "The finding.",
        f"fit_model failed (log: {logs[0]}), as did 99 more:",
        "The cause.",
    ]


def test_a_step_that_ctrl_c_interrupts_is_no_failure(capsys, tmp_path):
    (log := tmp_path / "fit.log").write_text(f"\nfit_model failed (log: {log}):\nKeyboardInterrupt:\n")
    records = [{"msg": "Terminating processes on user request, this might take some time."}]
    records += [{"event": LogEvent.JOB_ERROR, "levelno": logging.ERROR, "rule_name": "fit_model", "log": [str(log)]}]
    records += [{"levelno": logging.ERROR, "msg": "WorkflowError"}]
    assert shown(capsys, records) == ["Stopping, once the steps under way have ended.", "The run was stopped."]
