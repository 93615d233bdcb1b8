"""A session's subscription, running as it does behind the app."""

import contextlib
from unittest import mock

from kafkatui.model.problem import Code, problem_of


@contextlib.contextmanager
def no_bug_in_any_lane():
    """A lane outlives its own bugs, so without this a test would not notice them."""
    bugs = []

    def noting(error):
        problem = problem_of(error)
        if problem.code is Code.INTERNAL:
            bugs.append(error)
        return problem

    with mock.patch("kafkatui.session.subscription.problem_of", noting):
        yield
    if bugs:
        raise bugs[0]


@contextlib.contextmanager
def running(subscription, focus):
    subscription.look_at(focus)
    with no_bug_in_any_lane():
        subscription.start()
        try:
            yield subscription
        finally:
            subscription.stop()
