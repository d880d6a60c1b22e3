from collections import Counter
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


@pytest.fixture
def diffs(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from reviews import shuffled_diffs

    return shuffled_diffs()


def test_each_project_has_as_many_sound_changes_as_faulty_ones(diffs):
    sound, faulty = (Counter(diff.project for diff in diffs if diff.group == group) for group in ("sound", "faulty"))
    assert sound == faulty
    assert sound.total() == 10
    assert len({diff.request for diff in diffs}) == 20


def test_every_change_is_small_and_well_formed(diffs):
    for diff in diffs:
        assert 20 <= diff.changed_lines <= 80, diff.name
        assert any(path.startswith("test_") for path in diff.after.keys() - diff.before.keys()), diff.name
        assert bool(diff.fault) == (diff.corrected != diff.after) == (diff.group == "faulty"), diff.name
        for source in [*diff.before.values(), *diff.after.values(), *diff.corrected.values(), diff.hidden]:
            compile(source, diff.name, "exec")
