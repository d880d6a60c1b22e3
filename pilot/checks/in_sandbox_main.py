"""The inner end of `in_sandbox`: runs one check from inside the sandbox, and prints its result."""

import os
import sys
from contextlib import closing

from pilot.base.data import digest
from pilot.checks.browser.chromium import Chromium
from pilot.checks.environment import CheckEnv
from pilot.checks.errands import carry_out
from pilot.checks.in_sandbox import Report, SandboxedCheck
from pilot.checks.upgrade import NewFile, place
from pilot.checks.verdict import judge
from pilot.schema.settings import Settings
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox


def main() -> None:
    job = SandboxedCheck.model_validate_json(sys.stdin.buffer.read())
    variables = dict(os.environ)
    os.environ["XDG_CACHE_HOME"] = str(job.scratch)

    def keep_image(image: bytes) -> str:
        job.image(digest(image)).write_bytes(image)
        return digest(image)

    # Whatever this process starts is already confined, and in the working copy.
    shell = Shell(job.root, Sandbox.choose(job.root, Settings(sandbox="off"), Grants()))
    env = CheckEnv(shell, job.stack, job.timeout, job.scratch, variables)

    def put(path: str, content: bytes) -> None:
        place(job.root, NewFile(path=os.path.normpath(path), content=content))

    with closing(Chromium(job.browser, network=False)) as chromium:
        verdict = judge(env, "", "", lambda: carry_out(env, job.errand, chromium, put))
    report = Report(result=verdict.kept(keep_image), seen=verdict.seen, timed_out=verdict.timed_out)
    sys.stdout.buffer.write(report.model_dump_json().encode())
