"""What `iobench doctor` checks. Each module but `check` examines a few topics."""
