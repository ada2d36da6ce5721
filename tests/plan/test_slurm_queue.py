"""Reasons for waiting that the test cluster cannot give, since it has no accounting database."""

from math import inf

import pytest

from threshline.plan import slurm_queue


@pytest.fixture
def looks(monkeypatch):
    """What is said, given up and cancelled while `squeue` prints these listings in turn."""

    def run(*listings):
        said, given_up, cancelled, answers = [], {}, [], iter(listings)

        def slurm(program, *words):
            if program == "scancel":
                return cancelled.extend(words)
            return next(answers) if program == "squeue" else "short*|1-12:30:00\nlong|infinite\ntiny|2:00\n"

        monkeypatch.setattr(slurm_queue, "_slurm", slurm)
        slurm_queue.partition_minutes.cache_clear()
        queue = slurm_queue.Queue("run", said.append, given_up.__setitem__)
        for _ in listings:
            queue.look()
        assert cancelled == list(given_up)
        return said, given_up

    return run


def test_a_limit_on_all_of_ones_jobs_is_told_once_and_waited_out(looks):
    listing = "\n".join(f"{job}|short|5:00|1000M|QOSMaxCpuPerUserLimit" for job in range(1, 8))
    (said,), given_up = looks(listing, listing, listing)
    assert said.startswith("SLURM jobs 1, 2, 3, 4, 5 and 2 more are waiting")
    assert said.endswith("QOSMaxCpuPerUserLimit (a limit of your quality of service).")
    assert not given_up


@pytest.mark.parametrize(
    ("names", "minutes"), [("tiny", 2), ("", 2190), ("tiny,short", 2190), ("tiny,long", inf), ("unknown", inf)]
)
def test_the_time_limit_is_that_of_the_longest_partition_named_or_of_the_default_one(looks, names, minutes):
    looks()
    assert slurm_queue.partition_minutes(names) == minutes


def test_a_reason_that_passes_is_not_told(looks):
    assert looks("1|short|5:00|1000M|InvalidAccount", "") == ([], {})


def test_a_job_with_another_partition_to_go_to_is_left_in_the_queue(looks):
    said, given_up = looks(*["1|short,long|4:00:00|1000M|PartitionTimeLimit"] * 2)
    assert "the partition allows less time" in said[0]
    assert not given_up


@pytest.mark.parametrize(
    ("reason", "told"),
    [
        ("PartitionTimeLimit", "2880 minutes, and partition short allows 2190"),
        ("QOSMaxWallDurationPerJobLimit", "max_job_minutes"),
        ("AssocMaxWallDurationPerJobLimit", "max_job_minutes"),
        ("QOSMaxMemoryPerJob", "64G of memory"),
    ],
)
def test_a_job_larger_than_any_may_be_is_cancelled(looks, reason, told):
    assert told in looks(*[f"7|short|2-00:00:00|64G|{reason}"] * 2)[1]["7"]
