"""Looks for faults with generated programs. The search itself is in harness/src/fuzz."""
