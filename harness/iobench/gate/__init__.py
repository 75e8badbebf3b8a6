"""Runs the regression gate. `iobench_analysis.gate` judges what it measures.

`sides` finds base and head, through `git`; `settings` and `workloads` decide what to measure;
`builds` builds them; `rounds` and `cases` measure; and `run` joins these.
"""
