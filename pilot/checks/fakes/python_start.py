"""Runs as `sitecustomize` in the app's Python, which may be an old one. It needs only the standard library."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120 - pathlib would slow every start


def _process_number() -> int:
    """Counts the example's processes, so that none repeats the random numbers of another."""
    with open(f"{_FOLDER}/starts", "ab", buffering=0) as starts:  # noqa: PTH123
        starts.write(b".")
        return starts.tell()


def _seed_random(seed: str) -> None:
    """`secrets`, `uuid4` and `SystemRandom` ask the system, and stay as they are."""
    import random

    module: Any = random
    real_seed = random.Random.seed
    seeds = random.Random()

    def seed_from_example(self: random.Random, a: Any = None, version: int = 2) -> None:
        real_seed(self, seeds.getrandbits(128) if a is None else a, version)

    def begin() -> None:
        seeds.seed(f"{seed}/{_process_number()}")
        module.seed()

    module.Random.seed = seed_from_example
    module.seed = module._inst.seed
    begin()
    os.register_at_fork(after_in_child=begin)


class _Clock:
    """Bound methods take the place of built-in functions: like those, they can be kept as a class's attribute."""

    def __init__(self, real: dict[str, Any]) -> None:
        self._real, self._offset = real, 0.0

    def time(self) -> float:
        try:
            with open(f"{_FOLDER}/offset", "rb", buffering=0) as file:  # noqa: PTH123
                self._offset = float(file.read())
        except (OSError, ValueError, NameError):
            # The process is ending, or has no file to spare.
            pass
        return float(self._real["time"]() + self._offset)

    def time_ns(self) -> int:
        return int(self.time() * 1e9)

    def localtime(self, seconds: float | None = None) -> Any:
        return self._real["localtime"](self.time() if seconds is None else seconds)

    def gmtime(self, seconds: float | None = None) -> Any:
        return self._real["gmtime"](self.time() if seconds is None else seconds)

    def ctime(self, seconds: float | None = None) -> Any:
        return self.asctime(self.localtime(seconds))

    def asctime(self, moment: Any = None) -> Any:
        return self._real["asctime"](moment or self.localtime())

    def strftime(self, form: str, moment: Any = None) -> Any:
        return self._real["strftime"](form, moment or self.localtime())


def _move_clock() -> None:
    import datetime
    import gc
    import time

    clock = _Clock(dict(vars(time)))
    for name in ("time", "time_ns", "localtime", "gmtime", "ctime", "asctime", "strftime"):
        setattr(time, name, getattr(clock, name))

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(clock.time(), tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)  # noqa: UP017

    def today(cls: Any) -> Any:
        return cls.fromtimestamp(clock.time())

    # The classes are changed in place. Database drivers and validators would not take a subclass for the real thing.
    for kind, method in ((datetime.datetime, now), (datetime.datetime, utcnow), (datetime.date, today)):
        gc.get_referents(vars(kind))[0][method.__name__] = classmethod(method)
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


def _run_the_hidden_sitecustomize() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != _FOLDER])
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    if os.environ.get("PILOT_FAKE_SEED"):
        _seed_random(os.environ["PILOT_FAKE_SEED"])
    if os.environ.get("PILOT_FAKE_CLOCK"):
        _move_clock()
    _run_the_hidden_sitecustomize()
