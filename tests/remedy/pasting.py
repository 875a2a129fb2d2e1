"""What a user does with a remedy."""

import yaml

from budget.config import load_config


def merged(settings, more):
    """The settings with `more` merged in, key by key."""
    if not (isinstance(settings, dict) and isinstance(more, dict)):
        return more
    return {**settings, **{key: merged(settings.get(key), value) for key, value in more.items()}}


def written(folder, settings, overrides=None):
    """The Config of a budget.yaml that holds these settings."""
    (folder / "budget.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return load_config(folder / "budget.yaml", overrides)


def kinds(remedy):
    return [step.kind for step in remedy.steps]


def assert_kept(remedy, report, within=0.0):
    """The report after pasting passes, with each figure that was promised."""
    assert remedy.is_enough and report.ok, report.failures
    used = {(each.name, each.memory, each.growth): each.used for each in report.limits}
    for promise in remedy.limits:
        figure = used[promise.name, promise.memory, promise.growth]
        assert abs(promise.after - figure) <= within * abs(figure), (promise, figure)
