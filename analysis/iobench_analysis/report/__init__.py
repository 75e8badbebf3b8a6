"""Turns results into a static site and Markdown files. `build.write_report` is the way in."""
