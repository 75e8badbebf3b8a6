"""Runs the tests of a Zig library on runtimes. `run.run_tests` is the entry."""
