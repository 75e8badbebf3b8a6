"""Finds the commit that caused a regression. docs/bisect.md explains the method.

`search` decides what to ask, and knows no build. `workloads` and `cases` answer it with the gate,
and `journal` keeps the answers for a second start. `wording` says what was found.
"""
