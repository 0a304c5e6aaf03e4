#!/bin/sh
# One night under cron; keep this file beside contract.yaml. Cron mails whatever a job prints, so
# this prints only when a person is needed (status 4) or the night failed.
set -eu
cd "$(dirname "$0")"
PATH="$PWD/.venv/bin:$PATH"

# tickets.env, readable by its owner alone, sets TICKET=jira:RISK-12, JIRA_URL and JIRA_TOKEN.
if [ -f tickets.env ]; then
    set -a
    . ./tickets.env
    set +a
fi

status=0
said=$(faircmp nightly contract.yaml --history history --quiet ${TICKET:+--attach "$TICKET"} 2>&1) ||
    status=$?
if [ "$status" -ne 0 ]; then
    printf '%s\n' "$said"
fi
printf '%s status %s\n%s\n' "$(date -u +%FT%TZ)" "$status" "$said" >>nightly.log
exit "$status"
