"""Profiles that a release wrote must open, whole, in every later one. Never rewrite these files."""
import json
from pathlib import Path

import pytest

from harness import phprof, report
from reports import trace_events

PROFILES = sorted(Path(__file__).parent.glob("*.phprof"))


def recorded(profile):
    """What the views showed when the profile was written. Later releases may add fields."""
    return json.loads(profile.with_suffix(".json").read_text())


def within(expected, found):
    if isinstance(expected, dict):
        return {key: within(value, found[key]) for key, value in expected.items()}
    if isinstance(expected, list) and len(expected) == len(found):
        return [within(*pair) for pair in zip(expected, found)]
    return found


@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.name)
def test_every_figure_is_still_there(profile):
    expected = recorded(profile)
    phprof("merge", profile, "-o", "again.phprof")
    for path in (profile, "again.phprof"):
        found = {view: {"traceEvents": trace_events(path)} if view == "trace"
                 else report(path, "--view", view) for view in expected}
        assert within(expected, found) == expected
