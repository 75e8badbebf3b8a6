"""Says where a runtime's time goes, and how two differ. docs/profile.md shows the output.

`costs` and `stacks` hold what was collected. `functions` finds what grew in the stacks,
`explanation` puts all of it into words, `sheet` into a table, and `flame` draws it.
"""
