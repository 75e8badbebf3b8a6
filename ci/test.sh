#!/usr/bin/env bash
# Runs a library's tests on every runtime, in any CI system. See docs/testing-a-library.md#in-ci.
#
#   TEST_PATH       the Zig file, or the package's folder
#   TEST_ARGUMENTS  more arguments for `iobench test`, one a line
#   TEST_SHARD      K/N, for job K of a matrix: each searches other schedules (1/1)
#   TEST_OUT        the folder for the results and the JUnit XML
#   TEST_SUMMARY    a Markdown file to which the matrix is appended
#   IOBENCH         the command (iobench)
set -euo pipefail

arguments=()
while IFS=$' \t\r' read -r line; do
    [[ -z $line ]] || arguments+=("$line")
done <<<"${TEST_ARGUMENTS:-}"

out=${TEST_OUT:?Set TEST_OUT to a folder for the results.}
mkdir -p -- "$out"
status=0
"${IOBENCH:-iobench}" test "--out=$out/test.jsonl" "--junit=$out/test.xml" \
    "--shard=${TEST_SHARD:-1/1}" "${arguments[@]}" -- "${TEST_PATH:-.}" | tee "$out/test.txt" || status=$?

if [[ -n ${TEST_SUMMARY:-} ]]; then
    {
        printf '### iobench test ended with status %d\n\n' "$status"
        # An indented block is text, whatever the tests are called. GitHub takes at most 1 MiB.
        head -c 500000 -- "$out/test.txt" | sed 's/^/    /'
    } >>"$TEST_SUMMARY"
fi
exit "$status"
