"""Judges a gate's results. docs/gate.md explains the rules.

A verdict is a function of the results file alone, so `iobench gate` and `iobench merge` agree.
`sequential` holds the statistics. `assessment` judges one workload, with `failures` if it does not
run; `cases` judges the conformance cases; and `verdict` joins what they find.
"""
