"""A project's files as detection reads them, with the root of the workspace that it may be a member of."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pilot.files.file import File, Reader
from pilot.shell.sandbox.workspaces import Ecosystem, is_member, member_patterns, text_reader, workspace_root

_NODE_SIGNS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json",),
}


@dataclass(frozen=True)
class ProjectFiles:
    read: Reader
    paths: frozenset[str]
    folder: Path | None = None
    """Without it, nothing above the project is looked at."""

    def text(self, path: str) -> str:
        file = self.read(path) if path in self.paths else None
        return file.data.decode("utf-8-sig", "replace") if file else ""

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        try:
            value = tomllib.loads(self.text(path)) if path.endswith(".toml") else json.loads(self.text(path))
            for key in keys:
                value = value[key]
        except (ValueError, LookupError, TypeError):
            return {}
        return value if isinstance(value, dict) else {}

    def workspace(self, ecosystem: Ecosystem) -> "ProjectFiles | None":
        """The files that lie directly in the workspace's root, as they are on disk."""
        root = self.folder and workspace_root(self.folder, ecosystem)
        if root is None:
            return None
        read, names = text_reader(root), frozenset(each.name for each in root.iterdir())
        return ProjectFiles(lambda name: File(read(name).encode()), names, root)

    def members(self, ecosystem: Ecosystem) -> list[str]:
        """Their manifests, where this is the root of a workspace."""
        patterns = member_patterns(ecosystem, self.text)
        name = "/package.json" if ecosystem == "node" else "/pyproject.toml"
        manifests = sorted(path for path in self.paths if path.endswith(name))
        return [path for path in manifests if is_member(PurePosixPath(path).parent.as_posix(), patterns)]

    def scripts(self, manifest: str = "package.json") -> dict[str, str]:
        """Without the `test` that `npm init` writes."""
        scripts = {name: str(script) for name, script in self.table(manifest, "scripts").items()}
        return {name: script for name, script in scripts.items() if "no test specified" not in script}

    def node_managers(self) -> list[str]:
        """The likeliest first. There are several where their lock files lie side by side."""
        root = self.workspace("node") or self
        declared = str(root.table("package.json").get("packageManager", "")).partition("@")[0]
        signed = [manager for manager, signs in _NODE_SIGNS.items() if root.paths.intersection(signs)]
        return [declared] if declared in _NODE_SIGNS else signed or ["npm"]

    def in_every_member(self, manager: str, script: str) -> str:
        """The command that runs a script wherever a member has it, or "" if none has."""
        if not any(script in self.scripts(manifest) for manifest in self.members("node")):
            return ""
        yarn = "yarn workspaces foreach -A run" if ".yarnrc.yml" in self.paths else "yarn workspaces run"
        return {
            "pnpm": f"pnpm -r --no-bail run {script}",
            "npm": f"npm run {script} --workspaces --if-present",
            "yarn": f"{yarn} {script}",
            "bun": f"bun run --filter '*' {script}",
        }[manager]
