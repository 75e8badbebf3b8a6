"""What a page or a command's output is made of, and a writer for each place where it is shown.

All text in `model` is plain. Only `html`, `markdown` and `terminal` know any markup, and they
escape everything. Each leaves out what it cannot show, such as a plot in the terminal.
"""
