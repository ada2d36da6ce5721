"""How steps are packed into cluster jobs."""

import numpy as np
import pytest

from threshline.plan.groups import SIZES, Kind, Packing, Step
from threshline.plan.resources import NODE, minutes

FITS = Kind.of("fit_model", {"study": "trial", "scheme": "cv", "model": "rrblup", "first": "1", "last": "10"})


def step(seconds, name="fit", attempt=1, repeats=10):
    seconds *= 2 ** (attempt - 1)
    return Step(name, seconds, minutes(seconds, attempt), attempt, repeats)


@pytest.mark.parametrize("limit", [3, 30, 240])
@pytest.mark.parametrize("attempt", [1, 2, 3])
def test_every_step_is_in_one_job_that_keeps_to_the_limit_and_covers_its_work(limit, attempt):
    rng, packing = np.random.default_rng(limit), Packing(limit, {})
    lengths = np.ceil(np.exp(rng.uniform(0, np.log(60 * limit - NODE.seconds), 300))).astype(int)
    steps = [step(int(length), f"fit-{number}", attempt) for number, length in enumerate(lengths)]
    groups = packing.pack(FITS, steps)
    assert not any(map(packing.refusal, steps))
    assert sorted(own.name for group in groups for own in group) == sorted(own.name for own in steps)
    for group in groups:
        first_attempt = NODE.seconds + sum(own.seconds for own in group) / 2 ** (attempt - 1)
        assert first_attempt <= 60 * packing.minutes(group) <= 60 * limit


def test_short_steps_fill_a_job_by_number_and_long_ones_by_time():
    def sizes(seconds, components):
        groups = Packing(240, components).pack(FITS, [step(seconds, f"fit-{number}") for number in range(70)])
        return [len(group) for group in groups]

    assert sizes(2, {}) == [SIZES["quick_fits"], 10]
    assert sizes(2, {"quick_fits": 35, "slow_fits": 1}) == [35, 35]
    assert sizes(1700, {}) == [2] * 35
    assert sizes(9000, {}) == [1] * 70


def test_a_job_on_several_cores_asks_for_less_but_never_for_less_than_its_longest_step():
    packing, group = Packing(240, {}), [step(1800), step(600), step(600), step(600)]
    assert packing.minutes(group) == 61
    assert 30 < packing.minutes(group, cores=4) < 40


def test_a_fit_beyond_the_limit_is_refused_with_a_split_that_fits():
    packing = Packing(240, {})
    assert "`--config repeats_per_job=4`" in packing.refusal(step(30_000))
    assert "`--config max_job_minutes=501`" in packing.refusal(step(30_000))
    assert not packing.refusal(step(12_000, repeats=4))
    assert not Packing(501, {}).refusal(step(30_000))
    assert "repeats_per_job" not in packing.refusal(step(30_000, repeats=1))


def test_a_time_that_the_user_sets_is_the_request():
    packing, overruled = Packing(240, {}), Step("fit", seconds=30_000, minutes=200)
    assert not packing.refusal(overruled)
    assert packing.minutes([overruled]) == 200


def test_a_users_time_that_equals_the_floor_does_not_take_a_group_past_the_limit():
    packing, short = Packing(240, {}), [step(2, f"fit-{number}") for number in range(59)]
    (group,) = packing.pack(FITS, [*short, Step("long", seconds=900, minutes=5)])
    assert packing.minutes(group) == 7
