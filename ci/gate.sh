#!/usr/bin/env bash
# Runs iobench's regression gate in any CI system. docs/gate.md#running-the-gate-in-ci has examples.
#
#   GATE_BASE=origin/main ci/gate.sh [OPTION...]    options go to `iobench gate`
#   ci/gate.sh merge FILE...                        one verdict from the shards' results
#
#   GATE_BASE       the git ref or runtime to compare with
#   GATE_HEAD       what is judged (the working tree)
#   GATE_SHARD      K/N
#   GATE_ARGUMENTS  more arguments, one a line
#   GATE_OUT        the folder for the results and the Markdown (results/gate)
#   GATE_SUMMARY    a file to which the Markdown is appended too
#   GATE_UNDECIDED  what an undecided gate does to the job: pass or fail (pass)
#   IOBENCH         the command (iobench)
#
# Branch names are chosen by strangers, so everything arrives in variables, and stays quoted.
set -euo pipefail

refuse() {
    printf 'gate.sh: %s\n' "$1" >&2
    exit 2
}

undecided=${GATE_UNDECIDED:-pass}
[[ $undecided == pass || $undecided == fail ]] || refuse 'GATE_UNDECIDED must be pass or fail.'

shard=
last=()
if [[ ${1:-} == merge ]]; then
    shift
    name=gate
    arguments=(merge)
    operands=(-- "$@")
else
    [[ -n ${GATE_BASE:-} ]] || refuse 'Set GATE_BASE to what to compare with, such as origin/main.'
    shard=${GATE_SHARD:-1/1}
    [[ $shard =~ ^[0-9]+/[0-9]+$ ]] || refuse 'GATE_SHARD must be K/N, such as 2/4.'
    [[ $shard != 1/1 ]] || shard=
    name=gate${shard:+-${shard/\//-of-}}
    arguments=(gate "--base=$GATE_BASE" "--head=${GATE_HEAD:-.}" "--shard=${shard:-1/1}")
    operands=("$@")
    while IFS=$' \t\r' read -r line; do
        # What follows `--` is for the user's program, and so must come last.
        if [[ $line == -- || ${#last[@]} -gt 0 ]]; then
            [[ -z $line ]] || last+=("$line")
        else
            [[ -z $line ]] || arguments+=("$line")
        fi
    done <<<"${GATE_ARGUMENTS:-}"
fi

out=${GATE_OUT:-results/gate}
mkdir -p -- "$out"
markdown=$out/$name.md
: >"$markdown"

status=0
"${IOBENCH:-iobench}" "${arguments[@]}" "--out=$out/$name.jsonl" "--markdown=$markdown" \
    "${operands[@]}" "${last[@]}" || status=$?

# A program that dies also exits with 1, but it leaves no verdict.
if [[ ! -s $markdown ]]; then
    printf '### No verdict\n\niobench stopped with status %d. The log says why.\n' \
        "$status" >"$markdown"
    status=2
elif [[ -n $shard ]] && ((status == 1 || status == 3)); then
    status=0 # The verdict is the merge's to give.
elif [[ $undecided == pass ]] && ((status == 3)); then
    # GitHub shows this line on the pull request. Elsewhere it is a warning in the log.
    echo '::warning title=Undecided iobench gate::The gate ran out of time, and a slowdown is' \
        'not ruled out. The summary names the workloads.'
    status=0
fi
[[ -z ${GATE_SUMMARY:-} ]] || cat -- "$markdown" >>"$GATE_SUMMARY"
exit "$status"
