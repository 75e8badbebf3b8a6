"""The forms that fio's output takes. The files are fio 3.33's own, cut down to the keys used."""

from pathlib import Path

import pytest

from iobench.fixtures.fio import read_output
from iobench.process.failure import Failure


def output(name):
    return (Path(__file__).with_name("fio_output") / name).read_text()


def test_a_plain_result():
    metrics = read_output(output("read.txt"))
    assert (metrics["bytes"], metrics["ops"], metrics["wall_ns"]) == (2**26, 128, 33_500_000)


def test_notes_before_and_after_the_json_are_passed_over():
    metrics = read_output(output("note_first.txt") + "fio: a late {remark}\n")
    assert (metrics["bytes"], metrics["wall_ns"]) == (2**24, 22_500_000)


@pytest.mark.parametrize(
    ("text", "outcome", "cause"),
    [
        (output("job_failed.txt"), "unsupported", "Operation not supported"),
        ("fio: engine nope not loadable\nfio: failed to load engine\n", "unsupported", "nope"),
        ("", "crash", "it printed nothing"),
        (output("read.txt")[:100], "crash", "cannot be read"),
        ('{"jobs": []}', "crash", "cannot be read"),
    ],
)
def test_a_failure_gives_its_cause_and_no_figure(text, outcome, cause):
    with pytest.raises(Failure, match=cause) as raised:
        read_output(text)
    assert raised.value.outcome == outcome
