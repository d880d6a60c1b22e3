"""Which language runtimes and package managers commands can use."""

import re
from concurrent.futures import ThreadPoolExecutor

from pilot.shell.runner import Shell

_PROGRAMS = "python3 pip uv poetry node npm pnpm yarn bun deno go rustc cargo java mvn gradle dotnet ruby bundle php \
composer gcc g++ clang make cmake"
_VERSION_ARGUMENT = {"go": "version", "java": "-version"}
_VERSION = re.compile(r"\d+(?:\.\d+)+|(?<=version \")\d+")
_SECONDS = 15
# Corepack's stand-ins for pnpm and yarn, and Go's own launcher, would otherwise download the real thing.
_NO_DOWNLOADS = {"COREPACK_ENABLE_NETWORK": "0", "GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}


def installed(shell: Shell) -> dict[str, str]:
    """Each one that really runs, with its version. A version manager's shim with nothing behind it is left out."""

    def version(program: str) -> str | None:
        argv = [program, _VERSION_ARGUMENT.get(program, "--version")]
        outcome = shell.run(argv, timeout=_SECONDS, variables=_NO_DOWNLOADS)
        found = _VERSION.search(outcome.output)
        return found.group() if found and outcome.ok else None

    present = [program for program in _PROGRAMS.split() if shell.which(program)]
    with ThreadPoolExecutor(max_workers=8) as pool:
        return {program: found for program, found in zip(present, pool.map(version, present), strict=True) if found}
