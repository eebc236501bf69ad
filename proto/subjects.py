"""NATS subjects. `proto.requests` has the JSON of each."""

CEO_RUN = "kingclaw.ceo.run"
CEO_SPAWN = "kingclaw.ceo.spawn"
CEO_SEND = "kingclaw.ceo.send"
CEO_DISCUSS = "kingclaw.ceo.discuss"
CEO_CHAT = "kingclaw.ceo.chat"
CEO_PROPOSE_PROFILE = "kingclaw.ceo.propose_profile"
CEO_CANCEL = "kingclaw.ceo.cancel"
CEO_CANCEL_TASK = "kingclaw.ceo.cancel_task"
CEO_RELAY = "kingclaw.ceo.relay"
CEO_SUPERSEDE = "kingclaw.ceo.supersede"
CEO_MCP_TOOLS = "kingclaw.ceo.mcp_tools"
CEO_MCP_CALL = "kingclaw.ceo.mcp_call"

CRON_ADD = "kingclaw.cron.add"
CRON_EDIT = "kingclaw.cron.edit"
CRON_REMOVE = "kingclaw.cron.remove"
CRON_RUN = "kingclaw.cron.run"
CRON_LIST = "kingclaw.cron.list"
CRON_RUNS = "kingclaw.cron.runs"

APPROVE = "kingclaw.chairman.approve"
REVISE = "kingclaw.chairman.revise"
REJECT = "kingclaw.chairman.reject"
RETRY = "kingclaw.chairman.retry"
DISMISS = "kingclaw.chairman.dismiss"
RESUME = "kingclaw.chairman.resume"
STEER = "kingclaw.chairman.steer"
PAUSE = "kingclaw.chairman.pause"
UNPAUSE = "kingclaw.chairman.unpause"
RAISE_BUDGET = "kingclaw.chairman.raise_budget"
SET_BUDGET = "kingclaw.chairman.set_budget"
SET_QUIET_HOURS = "kingclaw.chairman.set_quiet_hours"
REMEMBER = "kingclaw.chairman.remember"
SAVE_RULE = "kingclaw.chairman.save_rule"
REWORD_PROFILE = "kingclaw.chairman.reword_profile"
FIND = "kingclaw.chairman.find"
CONFIRM_PROFILE = "kingclaw.chairman.confirm_profile"
ANSWER_PROPOSAL = "kingclaw.chairman.answer_proposal"
ALLOW_SIGN_IN = "kingclaw.chairman.allow_sign_in"
REVOKE_SIGN_INS = "kingclaw.chairman.revoke_sign_ins"

MEMORY_SEARCH = "kingclaw.memory.search"
MEMORY_GET = "kingclaw.memory.get"
MEMORY_RECALL = "kingclaw.memory.recall"
MEMORY_WRITE = "kingclaw.memory.write"
MEMORY_DRAFT_RULE = "kingclaw.memory.draft_rule"
MEMORY_CONSOLIDATE = "kingclaw.memory.consolidate"
MEMORY_BACKLOG = "kingclaw.memory.backlog"
MEMORY_EMBED = "kingclaw.memory.embed"

# All that memory answers is safe to ask twice, so a replica that is frozen holds nobody up.
RESENT = frozenset(
    [
        REMEMBER,
        SAVE_RULE,
        FIND,
        MEMORY_SEARCH,
        MEMORY_GET,
        MEMORY_RECALL,
        MEMORY_WRITE,
        MEMORY_DRAFT_RULE,
        MEMORY_CONSOLIDATE,
        MEMORY_BACKLOG,
        MEMORY_EMBED,
    ]
)

ANY = "any"  # the wake-up of every commit
EVENTS = "kingclaw.events.>"
EVENTS_STREAM = "KINGCLAW_EVENTS"

CEO_SERVICE = "kingclaw-ceo"
SCHEDULER_SERVICE = "kingclaw-scheduler"
MEMORY_SERVICE = "kingclaw-memory"


def chairman(request: str) -> str:
    """Of a request that a team adds."""
    return f"kingclaw.chairman.{request}"


def agent_service(role: str) -> str:
    return f"kingclaw-agent-{role}"


def agent_spawn(role: str) -> str:
    return f"kingclaw.agent.{role}.spawn"


def agent_send(role: str) -> str:
    return f"kingclaw.agent.{role}.send"


def event(event_type: str) -> str:
    return f"kingclaw.events.{event_type}"


def wake(topic: str) -> str:
    """An empty hint that the log has news. The topic is an event type, `ANY`, `work` or `halted`."""
    return f"kingclaw.wake.{topic}"


def work(role: str) -> str:
    return f"work.{role}"


def halted(flow: str) -> str:
    """The flow has ended, or needs the chairman."""
    return f"halted.{flow}"
