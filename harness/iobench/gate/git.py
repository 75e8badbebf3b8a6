"""Reads commits out of the user's repository, and writes nothing into it."""

import hashlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from iobench.build.cache import cached_folder
from iobench.build.zon import to_zon
from iobench.host.locations import cache_dir
from iobench.inputs.nearest import nearest
from iobench_analysis.errors import InputError
from iobench_analysis.results.scratch import scratch_folder
from iobench_analysis.results.text import one_line

# The export must be whole, must leave no file beside the real index, and must run no hook.
_PLAIN = ("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false")
_PLAIN_OPTIONS = [word for each in (*_PLAIN, "core.hooksPath=/dev/null") for word in ("-c", each)]
# A hook has these set, and they would lead git in a submodule back to the outer repository.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_SUBMODULE_MODE = "160000"
_DEPENDENCY_PATH = re.compile(rb'(\.path\s*=\s*)"([^"\\\n]*)"')


class Commit(NamedTuple):
    id: str
    parents: Sequence[str]
    subject: str


@dataclass(frozen=True)
class Repository:
    root: Path

    @staticmethod
    def around(folder: Path) -> "Repository":
        """Raises InputError, with git's reason, if `folder` is in none."""
        return Repository(Path(Repository(folder)._git("rev-parse", "--show-toplevel")).resolve())

    def commit(self, ref: str) -> str | None:
        """None if `ref` names none. Any other failure of git raises InputError."""
        if ref.startswith("-"):  # Before git 2.30, nothing tells `rev-parse` that it is no option.
            return None
        verify = ("rev-parse", "--verify", "--quiet")
        if not (name := self._git(*verify, ref, may_miss=True)):
            return None
        return self._git(*verify, f"{name}^{{commit}}", may_miss=True) or None

    def why_unknown(self, ref: str) -> str:
        """What to do about a ref that names no commit."""
        if self.commit(f"origin/{ref}"):
            return f"The clone has {f'origin/{ref}'!r}. Give that name instead."
        if self._git("rev-parse", "--is-shallow-repository") == "true":
            fetch = "git fetch --unshallow origin"
            if not {"~", "^"} & set(ref):
                name = ref.removeprefix("origin/")
                fetch = shlex.join(["git", "fetch", "--depth=1", "origin", name])
                fetch += "`, and then give `FETCH_HEAD"
            return (
                f"This clone is shallow, so it may lack that commit. Fetch it with `{fetch}`. "
                "With actions/checkout, set `fetch-depth: 0`."
            )
        names = self._git("for-each-ref", "--count=2000", "--format=%(refname:short)").split()
        return f"The nearest ref is {nearest(ref, [*names, 'HEAD'])!r}."

    def line_of_descent(self, oldest: str, newest: str) -> list[Commit]:
        """From one to the other, each a parent of the next. Empty if there is no such line.

        It follows first parents where it can, so a merged branch counts as one commit.
        """
        between = self._commits("--ancestry-path", f"{oldest}..{newest}")
        if newest not in between:
            return []
        between |= self._commits("--max-count=1", oldest)
        line = [between[newest]]
        while line[-1].id != oldest:
            line.append(next(between[each] for each in line[-1].parents if each in between))
        return line[::-1]

    def _commits(self, *selection: str) -> dict[str, Commit]:
        rows = self._git("rev-list", "--format=%x00%H %P%x00%s", *selection, "--").split("\0")[1:]
        found = {}
        for ids, subject in zip(rows[::2], rows[1::2], strict=True):
            own, *parents = ids.split()
            text = os.fsencode(subject.partition("\n")[0]).decode(errors="replace")
            found[own] = Commit(own, parents, text)
        return found

    def describe_working_tree(self) -> str | None:
        head = self.commit("HEAD")
        changed = self._git("status", "--porcelain", "--untracked-files=no")
        return head and short(head) + ("-dirty" if changed else "")

    def export(self, commit: str) -> Path:
        """The commit's files, in iobench's cache. Unlike `git archive`, it leaves none out."""
        tree = self._git("rev-parse", f"{commit}^{{tree}}")
        parts = [*self._parts(commit)]
        # The same tree is another export once a submodule has been initialised.
        places = hashlib.sha256(repr([each.root for each, _ in parts]).encode()).hexdigest()[:8]

        def fill(folder: Path) -> None:
            for repository, pinned in parts:
                repository._check_out(pinned, folder / repository.root.relative_to(self.root))
            for path in [*folder.rglob("*")]:
                _redirect_paths(path, folder, self.root)

        return cached_folder(f"trees/{tree}-{places}", fill)

    def _check_out(self, commit: str, folder: Path) -> None:
        with scratch_folder(cache_dir()) as scratch:
            index = f"{scratch}/index"
            self._git("read-tree", commit, index=index)
            self._git("checkout-index", "--all", f"--prefix={folder}/", index=index)

    def _parts(self, commit: str) -> Iterator[tuple["Repository", str]]:
        """This repository and each submodule that is initialised, with the commit to export."""
        yield self, commit
        for path, pinned in self._submodules(commit):
            inner = Repository(self.root / path)
            if not (inner.root / ".git").exists():
                continue  # Not in use here. If the build needs it, the compiler says so.
            if inner.commit(pinned) is None:
                fetch = shlex.join(["git", "-C", path, "fetch", "origin", pinned])
                raise InputError(
                    f"{short(commit)} needs commit {short(pinned)} of the submodule {path}, "
                    f"which this clone lacks. Fetch it with `{fetch}`."
                )
            yield from inner._parts(pinned)

    def _submodules(self, commit: str) -> Iterator[tuple[str, str]]:
        for entry in self._git("ls-tree", "-r", "-z", commit).split("\0"):
            fields, _, path = entry.partition("\t")
            if fields.startswith(_SUBMODULE_MODE):
                yield path, fields.split()[2]

    def _git(self, *arguments: str, index: str | None = None, may_miss: bool = False) -> str:
        """With `may_miss`, status 1 is an empty answer."""
        env = {key: value for key, value in os.environ.items() if key not in _LOCATING}
        command = ["git", "--no-optional-locks", *_PLAIN_OPTIONS, "-C", str(self.root), *arguments]
        try:
            done = subprocess.run(
                command,
                env=env | ({"GIT_INDEX_FILE": index} if index else {}),
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except FileNotFoundError as error:
            raise InputError("git is not installed, or is not on PATH.") from error
        if done.returncode not in (0, may_miss):
            reason = one_line(done.stderr.decode(errors="replace"), 500)
            reason = reason or f"it ended with status {done.returncode}"
            raise InputError(f"`git {arguments[0]}` failed in {self.root}: {reason}")
        return os.fsdecode(done.stdout).removesuffix("\n")


def _redirect_paths(file: Path, copy: Path, root: Path) -> None:
    """Redirects a link, or the dependencies of a package file, if it leads out of the copy.

    A path such as `../iobench` then leads where it does from the working tree. One that comes back
    into the repository leads into the copy.
    """

    def redirected(text: str) -> str:
        inner = Path(os.path.normpath(file.parent.relative_to(copy) / text))
        if not inner.is_absolute() and inner.parts[:1] != ("..",):
            return text
        place = Path(os.path.realpath(root / inner))
        place = copy / place.relative_to(root) if place.is_relative_to(root) else place
        return os.path.relpath(place, file.parent)

    def dependency(match: re.Match[bytes]) -> bytes:
        old = os.fsdecode(match[2])
        return match[0] if (new := redirected(old)) == old else match[1] + to_zon(new).encode()

    if file.is_symlink():
        target = redirected(str(file.readlink()))
        file.unlink()
        file.symlink_to(target)
    elif file.name == "build.zig.zon" and file.is_file():
        file.write_bytes(_DEPENDENCY_PATH.sub(dependency, file.read_bytes()))


def short(commit: str) -> str:
    return commit[:12]
