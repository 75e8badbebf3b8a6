"""The JSON Schema of one line of a results file. Run this module to print it."""

import json
from typing import Any

from pydantic import TypeAdapter

from iobench_analysis.results.records import FORMAT, Record


def json_schema() -> dict[str, Any]:
    generated = TypeAdapter(Record).json_schema()
    definitions = generated["$defs"]
    # The models give these defaults for the writer's convenience; a file must spell them out.
    for name, required in (("Run", ["kind", "format"]), ("Sample", ["kind"]), ("Case", ["kind"])):
        definitions[name]["required"] = required + definitions[name].get("required", [])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One line of an iobench results file, format {FORMAT}",
        "oneOf": generated["anyOf"],
        "$defs": _without_titles(definitions),
    }


def _without_titles(schema: Any) -> Any:
    """pydantic's titles only repeat the names of the fields."""
    if isinstance(schema, dict):
        return {key: _without_titles(value) for key, value in schema.items() if key != "title"}
    return [_without_titles(item) for item in schema] if isinstance(schema, list) else schema


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
