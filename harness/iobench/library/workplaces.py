"""The private copies of a library in which its tests run.

With one job, a test finds what the tests before it left, as under `zig test`. A test that runs
again finds what it found the first time. With several jobs, each test finds the library unchanged.
"""

from pathlib import Path

from iobench.conform.runner import Turn
from iobench.fixtures.originals import Originals, TooLargeError, list_originals
from iobench.fixtures.workplace import Workplace
from iobench.host.locations import cache_dir
from iobench.library.settings import LibrarySettings
from iobench_analysis.errors import InputError


class Workplaces:
    """Gives each try of a test its copy."""

    def __init__(self, library: Path, scratch: Path, settings: LibrarySettings) -> None:
        """Raises InputError if the library is too large."""
        self._library, self._scratch, self._settings = library, scratch, settings
        self._places: dict[int, Workplace] = {}
        self._originals: dict[tuple[Path, Path], Originals] = {}
        self._last_test: str | None = None
        try:
            list_originals([library], {}, [scratch, cache_dir()])
        except TooLargeError as error:
            advice = "--in-place lets the tests use, and change, the folder itself."
            raise InputError(f"{error} {advice}") from error

    def start_over(self) -> None:
        self._last_test = None

    def prepare(self, installed: Path, folder: Path, turn: Turn, is_search: bool) -> Workplace:
        """`installed` becomes `zig-out`, and the test runs in the copy of `folder`."""
        settings = self._settings
        if turn.job not in self._places:
            self._places[turn.job] = Workplace(self._scratch / str(turn.job))
        place = self._places[turn.job]
        if settings.jobs != 1 or self._last_test is None:
            place.reset(self._list(installed, folder))
        elif turn.case == self._last_test:
            place.roll_back()
        elif is_search or settings.repeat > 1 or settings.expect or settings.write_expect:
            place.checkpoint()  # Only with these does the runner try a test again.
        self._last_test = turn.case
        return place

    def _list(self, installed: Path, folder: Path) -> Originals:
        if (installed, folder) not in self._originals:
            replaced = {self._library / "zig-out": installed} if installed.is_dir() else {}
            self._originals[installed, folder] = list_originals(
                [self._library, folder], replaced, [self._scratch, cache_dir()]
            )
        return self._originals[installed, folder]
