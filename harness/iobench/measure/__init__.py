"""Decides which workloads to run, and takes their samples."""
