"""Finds what a mistyped name was probably meant to be."""

import difflib
from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice most like `word`, whatever their letter case. There must be one."""
    folded = {choice.casefold(): choice for choice in choices}
    return folded[difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0)[0]]
