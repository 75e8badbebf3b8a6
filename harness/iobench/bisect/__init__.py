"""Finds the commit that caused a regression. docs/bisect.md explains the method.

`search` decides what to ask, and knows no build. `probe` answers it with the gate or with `cases`,
and `journal` keeps the answers for a second start. `wording` says what was found.
"""
