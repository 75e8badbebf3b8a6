"""Runs the regression gate. `iobench_analysis.gate` judges what it measures.

`sides` finds base and head, through `git`; `settings` and `workloads` decide what to measure;
`builds` builds them; `rounds` and `cases` measure; `explain` profiles the regressions; and `run`
joins these.
"""
