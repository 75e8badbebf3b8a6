"""The bisection's search, on histories whose true levels are known."""

import random

import pytest

from iobench.bisect.search import Search, Step

THRESHOLD = 0.03


class History:
    """`levels` has None for a commit that does not build."""

    def __init__(self, levels, lies_once=None):
        self.levels, self.lies_once, self.built = levels, lies_once, set()

    def level(self, commit, between, attempt):
        self.built.add(commit)
        if commit == self.lies_once and attempt == 0:
            return self.levels[-1] - self.levels[commit]
        return self.levels[commit]

    def confirm(self, before, after):
        rise = self.levels[after] - self.levels[before]
        return rise if rise > THRESHOLD else None

    def spans(self):
        whole = Step(0, len(self.levels) - 1, self.levels[-1])
        return [(step.before, step.after) for step in Search(self, whole).steps()]


@pytest.mark.parametrize("culprit", range(1, 62))
def test_one_step_is_found_in_six_builds(culprit):
    history = History([0] * culprit + [0.5] * (62 - culprit))
    assert history.spans() == [(culprit - 1, culprit)]
    assert len(history.built) <= 6


def test_commits_that_do_not_build_widen_the_answer_only_when_they_touch_the_culprit():
    rng = random.Random(1)
    for _ in range(300):
        culprit = rng.randrange(1, 20)
        levels = [0.5 * (commit >= culprit) for commit in range(20)]
        for commit in rng.sample(range(1, 19), rng.randrange(12)):
            levels[commit] = None
        before = max(n for n in range(culprit) if levels[n] is not None)
        after = min(n for n in range(culprit, 20) if levels[n] is not None)
        assert History(levels).spans() == [(before, after)]


@pytest.mark.parametrize("lie", [15, 7, 11])
def test_a_wrong_turn_is_taken_back(lie):
    assert History([0] * 10 + [0.5] * 21, lies_once=lie).spans() == [(9, 10)]


def test_several_steps_are_all_named():
    levels = [0] * 5 + [0.2] * 9 + [0.5] * 9 + [0.7] * 4
    assert History(levels).spans() == [(4, 5), (13, 14), (22, 23)]


def test_a_cost_that_crept_in_gives_ranges_and_blames_no_commit():
    spans = History([commit * 0.004 for commit in range(33)]).spans()
    assert spans
    assert all((after - before) * 0.004 > THRESHOLD for before, after in spans)


def test_a_step_that_was_partly_won_back_is_still_the_answer():
    assert History([0] * 3 + [1.5] * 20 + [0.6] * 9).spans() == [(2, 3)]
