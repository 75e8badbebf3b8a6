#!/usr/bin/env bash
# Prints the commit that the action compares with when it is given no base: the newest commit of
# the target branch that the judged code contains. Any other would count that branch's own changes.
#
#   GATE_HEAD  what is judged
#   PROPOSED   the last commit of the pull request
#   TARGET     the target branch as the event names it, which may be older than the merge's parent
set -euo pipefail

head=${GATE_HEAD:-.}
[[ $head != . ]] || head=HEAD

# A shallow clone hides a commit's parents from rev-parse, but not from cat-file.
mapfile -t parents < <(git cat-file commit "$head" 2>/dev/null | sed -n '/^$/q; s/^parent //p')
if [[ -n $PROPOSED && ${parents[1]:-} == "$PROPOSED" ]]; then
    echo "${parents[0]}"
else
    git merge-base "$head" "$TARGET" 2>/dev/null || echo "$TARGET"
fi
