"""Which programs, given which arguments, destroy something that a snapshot of the project cannot bring back."""

import re
from collections.abc import Sequence

_ALWAYS = {
    "runs with another user's rights": "sudo doas su pkexec run0",
    "ends processes by name, which may be anybody's": "pkill killall killall5 skill",
    "overwrites disks or files beyond recovery": "mkfs mke2fs mkswap wipefs fdisk sfdisk parted blkdiscard shred",
    "shuts the machine down": "shutdown reboot halt poweroff",
    "drops a database": "dropdb dropuser",
}
_SUBCOMMANDS = {
    "publishes to the outside world": """
        npm publish, npm unpublish, npm deprecate, pnpm publish, yarn publish, yarn npm publish, bun publish,
        twine upload, uv publish, poetry publish, hatch publish, flit publish, pdm publish, cargo publish, cargo yank,
        gem push, gem yank, mvn deploy, gradle publish, gradlew publish, dotnet nuget push, docker push, podman push,
        gh release create, gh repo create, gh pr merge, netlify deploy, vercel deploy, firebase deploy, fly deploy,
        wrangler deploy""",
    "deletes or replaces things outside the project": """
        gh repo delete, gh release delete, docker system prune, docker volume rm, docker volume prune, kubectl delete,
        docker container prune, helm uninstall, terraform destroy, terraform apply, tofu destroy, tofu apply,
        pulumi destroy, aws s3 rm, aws s3 rb, systemctl stop, systemctl disable, systemctl kill, systemctl reboot,
        systemctl poweroff, apt remove, apt purge, apt-get remove, apt-get purge, brew uninstall""",
    "drops a database": """
        prisma migrate reset, rails db:drop, rails db:reset, rake db:drop, rake db:reset, manage.py flush,
        manage.py reset_db, django-admin flush, artisan migrate:fresh, artisan db:wipe, mysqladmin drop""",
}
_DATABASE_CLIENTS = frozenset({"psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongo", "mongosh", "redis-cli"})
_DROPS_DATA = re.compile(
    r"\bdrop\s+(database|schema|table)\b|\btruncate\s+\w|\bdelete\s+from\s+[\w.\"`]+\s*(;|$)"
    r"|\bflush(all|db)\b|\.drop(Database)?\(",
    re.IGNORECASE | re.MULTILINE,
)
_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"})
_DISCARDS = "throws away uncommitted work"
_REWRITES = "rewrites or removes git history"


def has_option(arguments: Sequence[str], letters: str, *names: str) -> bool:
    """Finds `-f` in `-xfd`, and `--hard` in the abbreviation `--ha`."""
    for word in arguments:
        if word == "--":
            break
        if word.startswith("--"):
            if len(word) > 3 and any(name.startswith(word.partition("=")[0]) for name in names):
                return True
        elif word.startswith("-") and set(word[1:]) & set(letters):
            return True
    return False


def operands(arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if not word.startswith("-")]


def harm_of(program: str, arguments: Sequence[str], text_in: str) -> str | None:
    """Completes the sentence "This command ..."."""
    if program == "git":
        return _harm_of_git(list(arguments))
    for harm, programs in _ALWAYS.items():
        if program.partition(".")[0] in programs.split() and not program.endswith((".sh", ".py", ".js")):
            return harm
    if program in _DATABASE_CLIENTS and ":memory:" not in arguments:
        return "drops a database or its data" if _DROPS_DATA.search("\n".join((*arguments, text_in))) else None
    if program == "fuser" and has_option(arguments, "k", "--kill"):
        return "ends processes that it did not start"
    if program == "crontab" and has_option(arguments, "r"):
        return "removes the user's scheduled jobs"
    if program.startswith("docker") and "down" in arguments and has_option(arguments, "v", "--volumes"):
        return "deletes the containers' volumes"
    return None if "--dry-run" in arguments or "--help" in arguments else _harm_of_subcommand(program, arguments)


def _harm_of_subcommand(program: str, arguments: Sequence[str]) -> str | None:
    # The subcommand is the first operand, unless that may be the value of an option, or Maven's `clean`.
    starts = []
    for position, word in enumerate(arguments):
        if not word.startswith("-"):
            starts.append(position)
            if word in ("run", "test") or not (word == "clean" or (position and arguments[position - 1][:1] == "-")):
                break
    for harm, phrases in _SUBCOMMANDS.items():
        for name, *words in map(str.split, phrases.split(",")):
            if name == program and any(list(arguments[start : start + len(words)]) == words for start in starts):
                return harm
    return None


def _harm_of_git(arguments: list[str]) -> str | None:
    while arguments and arguments[0].startswith("-"):
        if arguments[0] == "-c" and "".join(arguments[1:2]).startswith("alias."):
            return "hides what it does behind a git alias"
        del arguments[: 2 if arguments[0] in _GIT_OPTIONS_WITH_VALUE else 1]
    if not arguments or "--help" in arguments:
        return None
    name, *rest = arguments
    first = next(iter(operands(rest)), "")
    dry_run = has_option(rest, "n", "--dry-run")
    match name:
        case "push" if not dry_run:
            return "publishes commits, and can overwrite other people's"
        case "clean" if not dry_run:
            return "deletes untracked files"
        case "reset" if has_option(rest, "", "--hard", "--merge", "--keep"):
            return _DISCARDS
        case "reset" if "--" not in rest and re.search(r"[~^]|@\{|^[0-9a-f]{7,}$|^origin/|^(main|master)$", first):
            return _REWRITES
        case "checkout" if has_option(rest, "fB", "--force") or _checks_out_files(rest):
            return _DISCARDS
        case "switch" if has_option(rest, "fC", "--force", "--discard-changes", "--force-create"):
            return _DISCARDS
        case "restore" if has_option(rest, "W", "--worktree") or not has_option(rest, "S", "--staged"):
            return _DISCARDS
        case "stash" if first not in ("list", "show", "create"):
            return "takes uncommitted work out of the project, or drops it"
        case "rm" if not (dry_run or "--cached" in rest) and (has_option(rest, "f", "--force") or first in (".", "*")):
            return _DISCARDS
        case "read-tree" | "checkout-index" if has_option(rest, "uf", "--reset", "--force"):
            return _DISCARDS
        case "merge" | "cherry-pick" | "revert" | "am" if "--abort" in rest:
            return _DISCARDS
        case "worktree" | "submodule" if first in ("remove", "deinit"):
            return _DISCARDS
        case "rebase" | "filter-branch" | "filter-repo" | "update-ref" | "prune":
            return _REWRITES
        case "commit" | "pull" | "gc" if any(re.match(r"--amend$|--rebase(?!=false)|--prune", word) for word in rest):
            return _REWRITES
        case "branch" | "tag" if has_option(rest, "dDfMC", "--delete", "--force"):
            return _REWRITES
        case "reflog" if first in ("expire", "delete", "drop"):
            return _REWRITES
    return None


def _checks_out_files(arguments: list[str]) -> bool:
    """A lone word is taken for a branch unless it looks like a path."""
    if has_option(arguments, "bt", "--orphan", "--track", "--detach"):
        return False
    named = operands(arguments)
    return "--" in arguments or len(named) > 1 or any(re.search(r"^[.:]|\*|/$|\.[A-Za-z]", word) for word in named)
