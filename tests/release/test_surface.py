import json

from tests.release.surface import SNAPSHOT, surface


def test_what_is_public_stays(pilot):
    promised, offered = set(json.loads(SNAPSHOT.read_text())), surface(pilot)
    assert sorted(promised - offered) == [], "These were public, and must keep working."
    assert sorted(offered - promised) == [], "These are new. To promise them: python -m tests.release.surface"
