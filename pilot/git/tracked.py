"""Which of a project's paths git tracks."""

from bisect import bisect_left
from collections.abc import Iterable


class Tracked:
    """Holds each tracked file, and each folder above one, spelled with a slash at its end."""

    def __init__(self, files: Iterable[str]) -> None:
        self._files = sorted(files)

    def __contains__(self, path: object) -> bool:
        assert isinstance(path, str)
        place = bisect_left(self._files, path)
        nearest = self._files[place] if place < len(self._files) else ""
        return nearest.startswith(path) if path.endswith("/") else nearest == path
