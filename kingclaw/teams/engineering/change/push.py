"""Pushes an approved change to a new branch, in the CEO service.

The commit is made again from the very patch that he was given, and goes only if it has the packet's id.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parseaddr
from pathlib import Path

import msgspec

from kingclaw.sdk import BadInput, Company, Content, Sent, TeamContext, Words
from kingclaw.teams.engineering.change.base import tip_of
from kingclaw.teams.engineering.change.patches import patch_name
from kingclaw.teams.engineering.change.records import NamedCommit
from kingclaw.teams.engineering.settings import EngineeringSettings, Repository
from kingclaw.teams.engineering.workspace.commits import Commit
from kingclaw.teams.engineering.workspace.fetching import FETCH_SECONDS, fetch_branch
from kingclaw.teams.engineering.workspace.git import GitFailed, Remote, git, remote_of, scratch_repository

SECONDS = 900
_REJECTED = re.compile(rb"^!\t.*\t(\[(?:remote )?rejected\].*)", re.M)


def commit_of(parent: str, message: str, seconds: int) -> Commit:
    subject, _, body = message.strip().partition("\n")
    lines = [subject, *(["", *body.strip().splitlines()] if body else [])]
    return Commit(parent, "".join(f"{line.rstrip()}\n" for line in lines), seconds=seconds)


def branch_of(commit: NamedCommit, message: str) -> str:
    words = re.findall(r"[a-z0-9]{1,20}", message.strip().partition("\n")[0].lower())[:4]
    return "kingclaw/" + "-".join([*words, commit.id[:7]])


def place_of(commit: NamedCommit, message: str, company: Company) -> str:
    repository = _repository(commit, company)
    if commit.zip or not (repository.source and repository.push):
        return ""
    return f"{repository.source.removeprefix('https://')} → {branch_of(commit, message)}"


def destination(content: Content, company: Company) -> str:
    return place_of(msgspec.convert(content["commit"], NamedCommit), content["commit_message"], company)


async def push(content: Content, files: Mapping[str, bytes], context: TeamContext) -> Sent:
    named, message = msgspec.convert(content["commit"], NamedCommit), content["commit_message"]
    remote = remote_of(_repository(named, context.company), context.settings)
    words, branch = context.company.words, branch_of(named, message)
    refspec = f"{named.id}:refs/heads/{branch}"
    # With nothing after the colon, the far end makes the branch only if it has none. So nothing is forced.
    arguments = "--porcelain", f"--force-with-lease=refs/heads/{branch}:", remote.address, refspec
    async with scratch_repository() as folder:
        try:
            tip = await tip_of(folder, remote, named.base_branch)
            done = "\n".join([words("change.pushed", commit=named.id[:7]), *_moved(named, tip, words)])
            if existing := await tip_of(folder, remote, branch):
                if existing == named.id:  # an attempt whose outcome was lost
                    return "done", done
                raise BadInput(words("change.branch_exists", branch=branch))
            await _fetch_parent(folder, remote, named, tip, words)
            commit = commit_of(named.parent, message, named.seconds)
            if await _apply(folder, commit, files[patch_name(named.id)]) != named.id:
                raise BadInput(words("change.other_commit"))
            # A token that cannot write is refused here, where it is sure that nothing has left.
            await git(folder, "push", "--dry-run", *arguments, remote=remote, seconds=60)
        except GitFailed as error:
            raise BadInput(words("change.not_pushed", cause=str(error))) from None
        try:
            await git(folder, "push", *arguments, remote=remote)
        except GitFailed as error:
            if rejected := _REJECTED.search(error.output):
                cause = rejected[1].decode(errors="replace")
                why = "no_parent" if "shallow update" in cause else "rejected"
                return "failed", words(f"change.{why}", commit=named.parent[:7], cause=f"{cause} {error}")
            with suppress(GitFailed):
                if await tip_of(folder, remote, branch) == named.id:
                    return "done", done
            return "unknown", str(error)
    return "done", done


def _repository(commit: NamedCommit, company: Company) -> Repository:
    return company.settings_of(EngineeringSettings).repositories.get(commit.repository, Repository())


def _moved(named: NamedCommit, tip: str, words: Words) -> list[str]:
    if tip == named.parent:
        return []
    return [words("change.moved" if tip else "change.base_gone", branch=named.base_branch, commit=tip[:7])]


async def _fetch_parent(git_dir: Path, remote: Remote, named: NamedCommit, tip: str, words: Words) -> None:
    if tip == named.parent and await fetch_branch(git_dir, remote, named.base_branch) == tip:
        return
    options = "--quiet", "--depth=1", "--no-tags", remote.address, named.parent
    try:
        await git(git_dir, "fetch", *options, remote=remote, seconds=FETCH_SECONDS)
    except GitFailed as error:
        raise BadInput(words("change.no_parent", commit=named.parent[:7], cause=str(error))) from None


async def _apply(git_dir: Path, commit: Commit, patch: bytes) -> str:
    """In the index alone, so nothing is checked out."""
    await git(git_dir, "read-tree", commit.parent or "")
    await git(git_dir, "apply", "--cached", "--whitespace=nowarn", stdin=patch)
    tree = (await git(git_dir, "write-tree")).decode().strip()
    name, email = parseaddr(commit.author)
    signature = {"NAME": name, "EMAIL": email, "DATE": f"@{commit.seconds} +0000"}
    people = {f"GIT_{who}_{key}": signature[key] for who in ("AUTHOR", "COMMITTER") for key in signature}
    message = commit.message.encode()
    made = await git(git_dir, "commit-tree", "-p", commit.parent or "", tree, stdin=message, variables=people)
    return made.decode().strip()
