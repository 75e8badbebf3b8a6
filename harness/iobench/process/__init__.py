"""Starts, limits and ends the processes that are measured, and talks to them."""
