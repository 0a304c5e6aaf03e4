#!/bin/sh
# One night on a machine that keeps nothing. The ledger, the frozen model and the history live on
# the branch faircmp-state, because a CI cache may be dropped at any time. The contract must say
#
#   design: {ledger: state/faircmp-ledger}
#
# Run it in the contract's folder. Its arguments go to `faircmp nightly`.
set -eu
branch=faircmp-state
export GIT_AUTHOR_NAME=faircmp GIT_AUTHOR_EMAIL=faircmp@example.invalid
export GIT_COMMITTER_NAME=faircmp GIT_COMMITTER_EMAIL=faircmp@example.invalid

if ! grep -q 'state/faircmp-ledger' contract.yaml; then
    echo "contract.yaml must set design.ledger to state/faircmp-ledger, or the ledger is lost." >&2
    exit 2
fi
# A missing branch is an error: an empty ledger would forget which test rows were opened.
git fetch --quiet origin "$branch"
git worktree prune
git worktree add --quiet --detach state FETCH_HEAD

status=0
faircmp nightly contract.yaml --history state/history --quiet "$@" || status=$?

# Saved whatever the status: the history knows what was announced and what a ticket is owed.
cd state
git add --all --force -- . ':(exclude,glob)**/evidence/**' ':(exclude,glob)**/.lock'
if ! git diff --cached --quiet; then
    git commit --quiet --message "Night of $(date -u +%F)"
    # Fails if someone pushed meanwhile. A ledger's entries are numbered, and cannot be merged.
    git push --quiet origin "HEAD:refs/heads/$branch" || {
        echo "This night was not saved. If nobody pushed meanwhile, let this job push to" \
            "$branch without a review or a status check." >&2
        exit 1
    }
fi
exit "$status"
