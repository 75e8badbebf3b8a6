"""Results files: their records, and reading, writing and redacting them."""
