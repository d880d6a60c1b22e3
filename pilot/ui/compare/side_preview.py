"""One side's app, running for as long as the comparison is watched."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from pilot.checks.server import Server
from pilot.comparison.bench import bench_for
from pilot.comparison.sides import Side
from pilot.context.app import previewing
from pilot.context.session import Session
from pilot.schema.settings import Settings
from pilot.store.record import Record
from pilot.timeline.scratch import unstored_scan
from pilot.ui.review.preview import Preview


class SidePreview(Preview):
    # A hidden tab asks about once a minute.
    unwatched_seconds = 3 * 60

    def __init__(
        self, root: Path, settings: Settings, side: Side, letter: str, allowed: Collection[str], page_origin: str
    ) -> None:
        # Cookies go by host and not by port, so under one name the two apps would sign each other out.
        self.host = f"{letter}.localhost"
        self._side, self._allowed = side, set(allowed)
        super().__init__(root, settings, side.state.stack, side.tree, page_origin)

    @contextmanager
    def _serving(self, session: Session) -> Iterator[Server]:
        session.allowed |= self._allowed
        scan = unstored_scan(self.root, session.project.worktree.inherited_rules)
        with (
            bench_for(session, self._side, scan) as bench,
            previewing(session, self.stack, bench.copies, bench.source) as server,
        ):
            yield server

    def _is_on_show(self, record: Record) -> bool:
        """A step's files never change."""
        return True
