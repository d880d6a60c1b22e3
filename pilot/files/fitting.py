"""Lays old changes on files that have changed since, hunk by hunk where they do not fit whole."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pilot.files.file import Change, File, Reader
from pilot.files.hunks import Hunk, hunks_of, keep, split
from pilot.files.merge import Conflict, merge


class Fit(NamedTuple):
    applied: list[Change]
    """To the files as they are."""
    left_out: list[Change]
    """Between versions of the old files: the hunks that do not fit, and no others."""


def fitted(changes: Sequence[Change], read: Reader) -> Fit:
    fit = Fit([], [])
    for change in changes:
        present = read(change.path)
        try:
            merged = merge(change.before, present, change.after)
        except Conflict:
            merged, fitting = _what_fits(change, present)
            fit.left_out.append(Change(change.path, keep(change, fitting).after, change.after))
        if merged != present:
            fit.applied.append(Change(change.path, present, merged))
    return fit


def _what_fits(change: Change, present: File | None) -> tuple[File | None, list[Hunk]]:
    merged, fitting = present, list[Hunk]()
    for hunk in (part for whole in hunks_of(change) for part in split(whole)):
        with suppress(Conflict):
            merged = merge(change.before, present, keep(change, [*fitting, hunk]).after)
            fitting.append(hunk)
    return merged, fitting
