"""Runs the conformance suite on runtimes. `suite.prepare_runs` is the entry."""
