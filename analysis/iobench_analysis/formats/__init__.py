"""Results as tables, and to and from the formats of other tools."""
