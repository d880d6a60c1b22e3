"""What bare `pilot` says: where to begin, or where things stand."""

from pathlib import Path

from pilot.base.paths import record_file

_BEGIN = """Pilot builds an app from a description, one reviewed and checked task at a time.

  pilot new "A tool that ..."   build a new app
  pilot init                    work on the code in this folder
  pilot fix                     debug this folder until its tests pass
  pilot replay --demo           watch a recorded build; it needs no model
  pilot doctor                  check git, the sandbox and the model
"""
_GO_ON = """This is a Pilot project.

  pilot status          where it stands
  pilot resume          go on from where it stopped
  pilot change "..."    add to it, or change it
  pilot run             start the app
  pilot log             its history; `pilot undo` takes back the last task
"""


def welcome() -> None:
    here = Path.cwd()
    print(_GO_ON if any(record_file(folder).is_file() for folder in (here, *here.parents)) else _BEGIN)
    print("`pilot --help` lists every command.")
