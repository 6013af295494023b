"""The headings of pi's three kinds of summary."""

from afterfold.ledger.transcript import SummaryKind

GOAL = "## Goal"
CONSTRAINTS = "## Constraints & Preferences"
PROGRESS = "## Progress"
DONE = "### Done"
IN_PROGRESS = "### In Progress"
BLOCKED = "### Blocked"
DECISIONS = "## Key Decisions"
NEXT_STEPS = "## Next Steps"
CONTEXT = "## Critical Context"
REQUEST = "## Original Request"
PROGRESS_SO_FAR = "## Progress So Far"
NEEDED_CONTEXT = "## Context Needed to Continue"

_BRANCH = (GOAL, CONSTRAINTS, PROGRESS, DONE, IN_PROGRESS, BLOCKED, DECISIONS, NEXT_STEPS)
HEADINGS: dict[SummaryKind, tuple[str, ...]] = {
    "history": (*_BRANCH, CONTEXT),
    "prefix": (REQUEST, PROGRESS_SO_FAR, NEEDED_CONTEXT),
    "branch": _BRANCH,
}
