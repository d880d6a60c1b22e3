"""Runs checks, each in a working copy of its own, and believes only exit codes and what it sees."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Self

from pilot.base.errors import Refused
from pilot.checks.browser.chromium import Browsers
from pilot.checks.environment import CheckEnv, FaultyExample, Finding, Unrunnable
from pilot.checks.errands import Errand, carry_out, plays_of
from pilot.checks.in_sandbox import run_in_sandbox
from pilot.checks.player import Play
from pilot.checks.results.evidence import ending
from pilot.checks.results.remedies import install_remedy, is_shut_out
from pilot.checks.script import expand, has_upgrade, with_sign_in
from pilot.checks.script.steps import can_fail
from pilot.checks.server import is_cut_off
from pilot.checks.suite.runner import run_suite
from pilot.checks.sweep.tour import Tour
from pilot.checks.trial import Trial
from pilot.checks.upgrade import NewFile, difference
from pilot.checks.verdict import Verdict, judge
from pilot.copies.copies import Copies
from pilot.copies.copy import Copy
from pilot.copies.source import Source
from pilot.schema.checks import Check, Result, ShellCheck, Stack, SuiteCheck
from pilot.schema.examples import BrowserAction, Setup
from pilot.schema.pages import Seen
from pilot.shell.sandbox.workspaces import workspace_roots


class Checker:
    """Any thread may run a check. `source.read` and `keep_image` are called only by the thread that asked for it.

    `previous` is the version on which an example's steps before `upgrade` run. Without it they run on `source`.
    """

    def __init__(
        self,
        copies: Copies,
        source: Source,
        stack: Stack,
        *,
        timeout: float,
        variables: Mapping[str, str] = {},
        keep_image: Callable[[bytes], str],
        browsers: Browsers | None = None,
        sign_in: Sequence[BrowserAction] = (),
        setups: Sequence[Setup] = (),
        previous: Source | None = None,
    ) -> None:
        self._copies = copies
        self._source = source
        self._stack = stack
        self._timeout = timeout
        self._variables = variables
        self._keep_image = keep_image
        self._browsers = browsers or Browsers(None, network=copies.shell.sandbox.access.network)
        self._setups = with_sign_in(setups, sign_in)
        self._previous = previous

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._browsers.close()

    def run(self, check: Check, only: Sequence[str] = ()) -> Result:
        """`only` narrows a suite to these test ids or test files, where its runner allows."""
        return self._result(check, self._run_once(check, only))

    def _run_once(self, check: Check, only: Sequence[str] = ()) -> Verdict:
        with self._lease(check) as copy:
            return self._judge(copy, check, only)

    def _result(self, check: Check, verdict: Verdict) -> Result:
        """An example that ran out of time gets a second run, in a fresh copy, before anyone hears of it."""
        return (self._run_once(check) if verdict.timed_out else verdict).kept(self._keep_image)

    def run_all(
        self, checks: Sequence[Check], only: Sequence[str] = (), *, workers: int = 0
    ) -> Generator[Result, None, None]:
        """Yields the results in order. Closing the iterator, or an interrupt, stops whatever still runs.

        Examples run side by side, one for each core. A suite or a command may count on a port, so it runs alone.
        """
        workers = workers or _cores()
        waiting, unreported = deque(checks), deque(checks)
        started: deque[Future[Verdict]] = deque()
        running: dict[Future[Verdict], tuple[Check, Copy, ExitStack]] = {}

        def has_room(check: Check) -> bool:
            together = [check, *(other for other, _, _ in running.values())]
            return not running or (len(together) <= workers and all(each.is_example for each in together))

        with ExitStack() as leases, ThreadPoolExecutor(workers) as pool:
            try:
                while waiting or started:
                    while waiting and has_room(waiting[0]):
                        check, lease = waiting.popleft(), leases.enter_context(ExitStack())
                        copy = lease.enter_context(self._lease(check))
                        narrowed = only if isinstance(check.how, SuiteCheck) else ()
                        started.append(pool.submit(self._judge, copy, check, narrowed))
                        running[started[-1]] = check, copy, lease
                    for ended in wait(running, return_when=FIRST_COMPLETED).done:
                        running.pop(ended)[2].close()
                    while started and started[0] not in running:
                        yield self._result(unreported.popleft(), started.popleft().result())
            finally:
                for _, copy, _ in running.values():
                    copy.shell.close()

    def look(self, errand: Trial | Tour) -> Seen:
        """On empty data, as an example runs."""
        with self._copies.lease(self._source, without=self._stack.data_paths) as copy, self._setting(copy) as env:
            verdict = judge(env, "", "", lambda: self._carry_out(env, copy, errand))
        result = verdict.kept(self._keep_image)
        return verdict.seen or Seen(gaps=(result.remedy or result.summary,))

    def install(self, copy: Copy | None = None) -> Result:
        """Pass a copy that was leased with `installing`, to ask it afterwards for the lock files that were written."""
        with ExitStack() as stack:
            leased = copy or stack.enter_context(self._copies.lease(self._source, installing=True))
            env = stack.enter_context(self._setting(leased))
            return judge(env, "install", "Install the dependencies", lambda: _install(env, leased)).result

    def _lease(self, check: Check) -> AbstractContextManager[Copy]:
        """An example starts without the app's data."""
        source = self._source
        if self._previous and self._new_version_for(check):
            source = replace(source, tree=self._previous.tree, read=self._previous.read)
        return self._copies.lease(source, without=self._stack.data_paths if check.is_example else ())

    def _new_version_for(self, check: Check) -> tuple[NewFile, ...]:
        how = check.how
        return () if isinstance(how, ShellCheck | SuiteCheck) or not has_upgrade(how) else self._new_version

    @cached_property
    def _new_version(self) -> tuple[NewFile, ...]:
        """First asked for when a lease is taken, and so by the thread that may read."""
        return difference(self._previous, self._source, self._stack.data_paths) if self._previous else ()

    @contextmanager
    def _setting(self, copy: Copy) -> Iterator[CheckEnv]:
        with copy.shell.scratch() as scratch:
            yield CheckEnv(copy.shell, self._stack, self._timeout, scratch, self._variables)

    def _judge(self, copy: Copy, check: Check, only: Sequence[str]) -> Verdict:
        with self._setting(copy) as env:
            return judge(env, check.id, check.title, lambda: self._examine(env, copy, check, only))

    def _examine(self, env: CheckEnv, copy: Copy, check: Check, only: Sequence[str]) -> Finding:
        how = check.how
        if isinstance(how, ShellCheck | SuiteCheck):
            if not how.command.strip():
                return Finding(False, "the check has no command")
            return run_suite(env, how, only)
        if not self._stack.run.strip():
            return Finding(False, "the app has no run command")
        try:
            steps = expand(how, self._setups)
        except Refused as error:
            raise FaultyExample(str(error)) from error
        if not any(can_fail(each.step) for each in steps):
            raise FaultyExample("it has no steps")
        play = Play(kind=how.kind, steps=tuple(steps), new_version=self._new_version_for(check))
        return self._carry_out(env, copy, play)

    def _carry_out(self, env: CheckEnv, copy: Copy, errand: Errand) -> Finding:
        if any(play.needs_loopback for play in plays_of(errand)) and is_cut_off(env.shell):
            return run_in_sandbox(env, errand, self._browsers.setting)
        with self._browsers.borrowed() as chromium:
            return carry_out(env, errand, chromium, copy.put)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _install(env: CheckEnv, copy: Copy) -> Finding:
    if not env.stack.install.strip():
        return Finding(True, "nothing to install")
    outcome = env.shell.run(env.stack.install, timeout=env.timeout, variables=env.variables)
    if outcome.ok:
        copy.keep_install()
        return Finding(True, "installed")
    if (env.shell.activated or workspace_roots(env.shell.project)) and is_shut_out(outcome.output):
        raise Unrunnable(f"The dependencies lie outside the project, so run `{env.stack.install}` yourself.")
    sections = {"Ran": f"$ {env.stack.install}", "Got": f"It {ending(outcome)}.", "Output": outcome.output}
    return Finding(False, f"the install {ending(outcome)}", sections, remedy=install_remedy(outcome.output))
