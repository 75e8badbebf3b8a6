"""Reads a TOML file that a person wrote."""

import re
import tomllib
from pathlib import Path
from typing import Any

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
