"""Tells what a search of a test's schedules found: who stopped where, and who waits for what."""

from collections.abc import Iterator
from pathlib import Path

from iobench.conform.runner import Access, Finished, Position, Scene, Search, Unfinished
from iobench.library.stacks import shorten, telling_place, titled
from iobench_analysis.results.text import counted

OUTSIDERS = {
    "thread": "a thread that Zig's std did not start",
    "child_process": "a child process",
    "signal": "a signal handler",
    "peer": "another program or a device",
    "call": "a call that blocks without std.Io",
    "file_times": "the times of files",
    "system_clock": "a clock that it reads without std.Io",
}
_WAITS = {
    "futex": "waits for a lock, a condition or another futex",
    "sleep": "sleeps",
    "group": "waits for its group",
    "shutdown": "waits for the other tasks to end",
    "descriptors": "waits for a socket or a pipe",
    "file_lock": "waits for a lock on a file",
    "helper": "waits for another program",
    "late": "is late",
}


class Story:
    def __init__(self, event: Finished, search: Search, sources: Path) -> None:
        self._event, self._search, self._sources = event, search, sources

    def stacks(self) -> list[str]:
        """Of a race, a hang or a finding."""
        lines = [line for access in self._search.race for line in self._access(access)]
        for exhibit in self._search.exhibits:
            lines += titled(exhibit.title, self._frames(exhibit.stack))
        for task in self._search.unfinished:
            who = _name(task.at.task) + f" (and {task.alike:,} more)" * bool(task.alike)
            lines += titled(f"{who} {self._state(task)}", self._frames(task.at.stack))
        if more := self._search.unlisted:
            lines.append(f"and {counted(more, 'more task')}")
        return lines

    def steps(self) -> list[str]:
        search = self._search
        if not search.departures:
            return []
        lines = [self._scene(scene) for scene in search.story]
        if more := search.departures - len(search.story):
            lines.append(f"The schedule goes on in this way, {counted(more, 'more time')}.")
        elif self._event.outcome != "timeout" and not search.race and not search.exhibits:
            lines.append(f"Then {_name(search.last_task)} fails.")
        return [f"{number}. {line[0].upper()}{line[1:]}" for number, line in enumerate(lines, 1)]

    def _access(self, access: Access) -> Iterator[str]:
        verb = ("writes" if access.is_write else "reads") + " atomically" * access.is_atomic
        return titled(f"{_name(access.task)} {verb} at", self._frames(access.stack))

    def _state(self, task: Unfinished) -> str:
        if not task.at.has_started:
            return "has not started, and was spawned at"
        if task.awaited is not None:
            return f"waits for {_name(task.awaited)} to end at"
        origin = self._place(task.origin)
        spawned = f"(spawned at {origin}) " if origin else ""
        return f"{spawned}{_WAITS.get(task.cause or '', 'could go on')} at"

    def _scene(self, scene: Scene) -> str:
        who, where, value = _name(scene.at.task), self._where(scene.at), scene.value
        if scene.next and scene.next.task == scene.at.task:
            return f"{who} keeps running {where}."
        delay = f"{(value - (scene.kind == 'stray')) / 1000:g} ms"
        what = {
            "run": "is stopped" if not scene.had_stopped else "waits" if where else "ends",
            "late": f"is held up for {delay}",
            "eager": "runs the function of an `async` itself",
            "read": f"reads only {counted(value, 'byte')}",
            "empty": "reads no bytes, before the end,",
            "write": f"writes only {counted(value, 'byte')}",
            "stray": f"wakes for no reason after {delay}",
            "wake": f"passes over the oldest {counted(value, 'waiter')} in a wake",
            "single": "gets one result though there are more",
            "fail": f"gets error.{scene.failure}",
            "hangup": "finds that the peer has closed the connection",
            "cancel": "is canceled",
            "teardown": "waits, while the test is canceled,",
            "expire": "waits until its time is up, while no other task runs,",
            "stall": "reads a clock that has jumped by 100 s",
        }[scene.kind]
        then = f", and {self._resumes(scene.next)}" if scene.next else ""
        return f"{who} {what} {where}".rstrip() + f"{then}."

    def _resumes(self, position: Position) -> str:
        who, place = _name(position.task), self._place(position.stack)
        if not position.has_started:
            return f"{who} starts" + f" (spawned at {place})" * bool(place)
        return f"{who} goes on" + f" from {place}" * bool(place)

    def _where(self, position: Position) -> str:
        place = self._place(position.stack)
        if not position.has_started:
            return "before it starts" + f" (spawned at {place})" * bool(place)
        return f"at {place}" if place else ""

    def _place(self, stack: int) -> str | None:
        return telling_place(self._event.search_stacks[stack], self._sources)

    def _frames(self, stack: int) -> tuple[str, ...]:
        return shorten(self._event.search_stacks[stack], self._sources)


def replay_warning(search: Search) -> str | None:
    if search.replays or not search.schedule:
        return None
    if search.outside:
        return f"A replay may differ, because the test depends on {outsiders(search)}."
    if search.needs_real_time:
        return "A replay may differ, because the test needs real time."
    return "A replay may differ: the test depends on something that std.Io does not give it."


def outsiders(search: Search) -> str:
    return " and ".join(OUTSIDERS[name] for name in search.outside)


def _name(task: int) -> str:
    return f"task {task}" if task else "the test"
