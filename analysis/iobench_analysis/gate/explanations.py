"""Why a gate's regressions happened: the field `explanations` of its `run` record.

They are stored so that `iobench merge` can show them. No verdict depends on them.
"""

from collections.abc import Sequence

from pydantic import BaseModel, TypeAdapter, ValidationError

from iobench_analysis.results.records import Run


class Explanation(BaseModel):
    title: str
    lines: list[str]


def with_explanations(run: Run, explanations: Sequence[Explanation]) -> Run:
    return run.model_copy(update={"explanations": [each.model_dump() for each in explanations]})


def explanations_of(run: Run) -> list[Explanation]:
    fields = (run.model_extra or {}).get("explanations", [])
    try:
        return TypeAdapter(list[Explanation]).validate_python(fields)
    except ValidationError:
        return [Explanation(title="No explanation", lines=["The stored one is damaged."])]
