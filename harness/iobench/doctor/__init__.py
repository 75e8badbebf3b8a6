"""What `iobench doctor` checks. `examine` joins the other modules, each of a few topics."""
