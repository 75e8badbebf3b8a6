"""Runs scenarios on runtimes. `session` is the library entry; `run` is one `iobench bench`."""
