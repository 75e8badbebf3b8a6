"""Reads what people type and save: quantities, names, text and TOML."""
