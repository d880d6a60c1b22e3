"""The inner end of `in_sandbox`: runs one check from inside the sandbox, and prints its result."""

import os
import sys

from pilot.checks.in_sandbox import SandboxedCheck
from pilot.checks.runner import Checker
from pilot.schema.settings import Settings
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox


def main() -> None:
    job = SandboxedCheck.model_validate_json(sys.stdin.buffer.read())
    variables = dict(os.environ)
    os.environ["XDG_CACHE_HOME"] = str(job.scratch)

    def keep_image(image: bytes) -> str:
        job.screenshot.write_bytes(image)
        return job.screenshot.name

    # Whatever this process starts is already confined.
    shell = Shell(job.root, Sandbox.choose(job.root, Settings(sandbox="off"), Grants()))
    with Checker(
        shell,
        job.stack,
        timeout=job.timeout,
        variables=variables,
        keep_image=keep_image,
        browser=job.browser,
        network=False,
        sign_in=job.sign_in,
    ) as checker:
        sys.stdout.buffer.write(checker.run(job.check).model_dump_json().encode())
