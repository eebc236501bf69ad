"""Every subject with its types, and the JSON Schemas made from them."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from proto import actions, budgets, cron, memory, proposals, quiet_hours, requests, sign_ins, subjects
from proto.events import BODIES, Body, Event

ROLE = "ROLE"  # stands for any role's name

# The request and the reply. Any request may get an `ErrorReply` instead.
Types = tuple[type[msgspec.Struct], type[msgspec.Struct]]
REQUESTS: dict[str, Types] = {
    subjects.agent_spawn(ROLE): (requests.AgentSpawn, requests.Accepted),
    subjects.agent_send(ROLE): (requests.AgentSend, requests.Answer),
    subjects.CEO_RUN: (requests.Run, requests.Accepted),
    subjects.CEO_SPAWN: (requests.Spawn, requests.Accepted),
    subjects.CEO_SEND: (requests.Send, requests.Accepted),
    subjects.CEO_DISCUSS: (requests.Discuss, requests.Accepted),
    subjects.CEO_CHAT: (requests.Chat, requests.Accepted),
    subjects.CEO_PROPOSE_PROFILE: (requests.ProposeProfile, requests.Done),
    subjects.CEO_CANCEL: (requests.Cancel, requests.Accepted),
    subjects.CEO_CANCEL_TASK: (requests.CancelTask, requests.Accepted),
    subjects.CEO_RELAY: (requests.Relay, requests.Accepted),
    subjects.CEO_SUPERSEDE: (requests.Supersede, requests.Accepted),
    subjects.CEO_MCP_TOOLS: (actions.ListMcpTools, actions.McpTools),
    subjects.CEO_MCP_CALL: (actions.CallMcpTool, actions.McpResult),
    subjects.CRON_ADD: (cron.AddJob, cron.Job),
    subjects.CRON_EDIT: (cron.EditJob, cron.Job),
    subjects.CRON_REMOVE: (cron.RemoveJob, cron.Job),
    subjects.CRON_RUN: (cron.RunJob, cron.Run),
    subjects.CRON_LIST: (cron.ListJobs, cron.Jobs),
    subjects.CRON_RUNS: (cron.ListRuns, cron.Runs),
    subjects.APPROVE: (requests.Approve, requests.Accepted),
    subjects.REVISE: (requests.Revise, requests.Accepted),
    subjects.REJECT: (requests.Reject, requests.Accepted),
    subjects.RETRY: (requests.Retry, requests.Accepted),
    subjects.DISMISS: (requests.Dismiss, requests.Accepted),
    subjects.RESUME: (requests.Resume, requests.Accepted),
    subjects.STEER: (requests.Steer, requests.Accepted),
    subjects.PAUSE: (requests.Pause, requests.Done),
    subjects.UNPAUSE: (requests.Unpause, requests.Done),
    subjects.RAISE_BUDGET: (budgets.RaiseBudget, budgets.Changes),
    subjects.SET_BUDGET: (budgets.SetBudget, budgets.Changes),
    subjects.SET_QUIET_HOURS: (quiet_hours.SetQuietHours, quiet_hours.QuietHours),
    subjects.CONFIRM_PROFILE: (requests.ConfirmProfile, requests.Done),
    subjects.ANSWER_PROPOSAL: (proposals.AnswerProposal, proposals.Answered),
    subjects.ALLOW_SIGN_IN: (sign_ins.AllowSignIn, requests.Done),
    subjects.REVOKE_SIGN_INS: (sign_ins.RevokeSignIns, sign_ins.Revoked),
    subjects.REMEMBER: (memory.Remember, memory.Changes),
    subjects.SAVE_RULE: (memory.SaveRule, memory.RuleSaved),
    subjects.REWORD_PROFILE: (requests.RewordProfile, requests.Done),
    subjects.FIND: (memory.Find, memory.Found),
    subjects.MEMORY_SEARCH: (memory.Search, memory.Found),
    subjects.MEMORY_GET: (memory.Get, memory.Page),
    subjects.MEMORY_RECALL: (memory.Recall, memory.Page),
    subjects.MEMORY_WRITE: (memory.Write, memory.Changed),
    subjects.MEMORY_DRAFT_RULE: (memory.DraftRule, memory.Draft),
    subjects.MEMORY_CONSOLIDATE: (memory.Consolidate, memory.Page),
    subjects.MEMORY_BACKLOG: (memory.Backlog, memory.Roles),
    subjects.MEMORY_EMBED: (memory.Embed, memory.Embedded),
}


def schemas(of_teams: Mapping[str, Types] | None = None) -> dict[str, dict[str, Any]]:
    """By subject: `request`, `reply` and `error`, or for an event `message`. Each stands alone."""
    found = {
        subject: {"request": _schema(request), "reply": _schema(reply), "error": _schema(requests.ErrorReply)}
        for subject, (request, reply) in {**REQUESTS, **(of_teams or {})}.items()
    }
    for name, body in sorted(BODIES.items()):
        found[subjects.event(name)] = {"message": _schema(_envelope(body))}
    return found


def _envelope(body: type[Body]) -> type[msgspec.Struct]:
    fields = {field.name: field.type for field in msgspec.structs.fields(Event)}
    fields |= {"type": Literal[body.TYPE], "data": body | None}  # None if it outgrew a NATS message
    return msgspec.defstruct("Event", [*fields.items()])


def _schema(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(kind)}
