"""Reads a TOML file that a person wrote, and checks it against a model."""

import re
import tomllib
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from iobench.inputs.nearest import nearest
from iobench.inputs.textfile import read_text
from iobench_analysis.errors import InputError

# What TOML forbids though it can mean only one thing: `True`, and the no-break spaces of text
# copied from a web page. Strings and comments are matched first, so that they stay as they are.
_SLIP = re.compile(
    r"""(?P<kept> "{3}(?:[^\\]|\\.)*?(?:"{3,5}|\Z) | '{3}.*?(?:'{3,5}|\Z)
               | "(?:[^"\\\n]|\\.)*"? | '[^'\n]*'? | \#[^\n]* )
      | \u00a0
      | = [ \t\u00a0]* (?:True|TRUE|False|FALSE) \b""",
    re.VERBOSE | re.DOTALL,
)


class WrongKeyError(ValueError):
    """For a validator of a table. Its arguments are one of the table's keys, and what is wrong."""


class Table(BaseModel):
    """Its keys may have any letter case, and `-` or `_` between their words."""

    model_config = ConfigDict(frozen=True)
    separator: ClassVar[str] = "_"
    """The one that messages use."""

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError("is not a table")
        folded = {}
        for key, value in table.items():
            name = key.strip().lower().replace("-", "_")
            if name not in cls.model_fields:
                raise WrongKeyError(key, f"is not a known key. {cls.hint(name)}")
            if name in folded:
                raise WrongKeyError(key, "is given twice")
            folded[name] = value
        return folded

    @classmethod
    def hint(cls, unknown: str) -> str:
        known = [name.replace("_", cls.separator) for name in cls.model_fields]
        return f"The nearest is {nearest(unknown, known)!r}; all are: {', '.join(known)}"


T = TypeVar("T", bound=Table)


def checked(model: type[T], table: object, file: str, prefix: str = "") -> T:
    """`file` names the file in error messages, and `prefix` is the table's own dotted key."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(f"In the {file}, {_explain(error, prefix, model.separator)}.") from None


def _explain(error: ValidationError, prefix: str, separator: str) -> str:
    first = error.errors()[0]
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    key = f"{prefix}{''.join(steps)}".lstrip(".").replace("_", separator)
    if isinstance(cause := first.get("ctx", {}).get("error"), WrongKeyError):
        return f"{f'{key}.{cause.args[0]}'.lstrip('.')!r} {cause.args[1]}"
    if first["type"] == "missing":
        return f"{key!r} is missing"
    if first["type"] == "list_type":
        return f"{key!r} must be written as [[{key}]]"
    if first["type"] == "dict_type":
        return f"{key!r} must be a table, as in [{key}]"
    value = "" if isinstance(first["input"], dict) else f" = {repr(first['input'])[:60]}"
    problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{key!r}{value} {problem.removeprefix('String ')}"


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """`what` names the kind of file in error messages, such as "manifest"."""
    text = _SLIP.sub(_mend_slip, read_text(path, what))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"The {what} {path} is nested too deeply.") from None
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        raise InputError(
            f"The {what} {path} is not valid TOML: {error}. The line is {line[:200]!r}."
        ) from None


def _mend_slip(match: re.Match[str]) -> str:
    return match["kept"] or match[0].lower().replace("\u00a0", " ")
