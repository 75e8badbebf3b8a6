"""The io_uring features that the direct-I/O engine and fio must have alike."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from iobench.bench.scenario import Params, Scenario

FIO_OPTIONS = {
    "iopoll": "hipri",
    "sqpoll": "sqthread_poll",
    "fixedbufs": "fixedbufs",
    "fixedfiles": "registerfiles",
}
"""By the name of the scenarios' parameter."""

_REFUSED = "refused: "


@dataclass(frozen=True)
class Features:
    """What is really used."""

    used: frozenset[str] = frozenset()
    refused: Mapping[str, str] = field(default_factory=dict)
    """The reason and the remedy for each that was dropped."""

    @staticmethod
    def reported(details: Mapping[str, str]) -> "Features":
        said = {name: details.get(name, "off") for name in FIO_OPTIONS}
        return Features(
            frozenset(name for name, status in said.items() if status == "on"),
            {name: s.removeprefix(_REFUSED) for name, s in said.items() if s.startswith(_REFUSED)},
        )

    @staticmethod
    def demanded(params: Params) -> "Features":
        return Features(frozenset(name for name in FIO_OPTIONS if params.get(name) == "on"))

    def in_fio(self) -> "Features":
        """What fio uses when given these. Under sqthread_poll it overrules registerfiles=0."""
        if "sqpoll" not in self.used:
            return self
        refused = {name: why for name, why in self.refused.items() if name != "fixedfiles"}
        return Features(self.used | {"fixedfiles"}, refused)

    def assignments(self, params: Params) -> list[str]:
        """Parameters that hold the engine to exactly these."""
        names = (name for name in FIO_OPTIONS if name in params)
        return [f"{name}={'on' if name in self.used else 'off'}" for name in names]

    def details(self) -> dict[str, JsonValue]:
        used: dict[str, JsonValue] = {name: name in self.used for name in FIO_OPTIONS}
        return used | {f"{name}_refused": why for name, why in self.refused.items()}

    def remark(self, params: Params) -> str:
        """Names what was dropped, unless the workload itself rules it out."""
        return " ".join(
            f"direct and fio go without {name}: {why}."
            for name, why in self.refused.items()
            if name != "iopoll" or params["cache"] == "direct"
        )


def is_feature_variant(scenario: Scenario, params: Params, held: Collection[str]) -> bool:
    """Whether a profile's sweep changed a feature, which means nothing to a `std.Io` runtime."""
    return scenario.fio and any(
        param.name in FIO_OPTIONS and param.name not in held and params[param.name] != param.default
        for param in scenario.params
    )
