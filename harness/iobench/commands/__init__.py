"""One module for each command, with its options and its printing. `_name` modules are shared."""
