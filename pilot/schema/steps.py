"""What the views and the moves know of a step. It is stored with each step, so they need not know its name."""

from enum import StrEnum


class Trait(StrEnum):
    ROUTINE = "routine"  # The log folds it away.
    STARTS_UNIT = "starts_unit"  # It begins what `undo` takes back: a task, or a turn of a chat.
    PASSIVE = "passive"  # `undo` looks past it.
    FOUNDS = "founds"  # It begins an app from nothing, so it cannot be undone.
    ASKS = "asks"  # To run it again is to be asked its marker's question again.
    DRAFTS = "drafts"  # It proposes changes to the files.
    ADMITS = "admits"  # It lets a proposal into the files.
    APPLIES = "applies"  # It writes edits that the user has brought.
    COMMITS = "commits"
    REVISES = "revises"  # It belongs to a revision, which `undo` takes back whole.


# No agent takes these steps. Pilot adds them to note what has happened to the folder.
HAND_EDIT, GIT_CHANGE, INTERRUPTED, RETURN = "hand_edit", "git_change", "interrupted", "return"
MOVES = REWIND, SWITCH, UNDO, REVISION = "rewind", "switch", "undo", "revision"
NOTICE_TRAITS: dict[str, tuple[Trait, ...]] = {
    HAND_EDIT: (Trait.PASSIVE,),
    GIT_CHANGE: (Trait.PASSIVE,),
    INTERRUPTED: (Trait.PASSIVE, Trait.ROUTINE),
    RETURN: (Trait.PASSIVE, Trait.ROUTINE),
    UNDO: (Trait.PASSIVE,),
    REVISION: (Trait.REVISES,),
}
