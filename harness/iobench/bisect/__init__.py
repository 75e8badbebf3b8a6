"""Finds the commit that caused a regression. docs/bisect.md explains the method.

`search` decides what to ask, and knows no build. `timing` and `cases` answer it with the gate,
`journal` keeps their answers for a second start, `wording` says what was found, and `run` joins them.
"""
