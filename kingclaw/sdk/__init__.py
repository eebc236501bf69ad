"""All that a team or a tool may import from the core, besides `kingclaw.lib` and `proto`."""

from kingclaw.channels.terminal import Terminal
from kingclaw.company.action_checks import ActionCheck
from kingclaw.company.company import Company
from kingclaw.company.connections import Address, Seconds, Variable, require_program
from kingclaw.company.extensions import (
    ApprovalJob,
    ApprovalNotes,
    Need,
    Parameter,
    Situation,
    Supplies,
    TeamSettings,
)
from kingclaw.company.job_rules import AlertKind, Guard
from kingclaw.company.outputs import (
    CheckTool,
    Conclusion,
    Content,
    DeliverableType,
    Drawing,
    Highlights,
    OutputType,
    Submission,
)
from kingclaw.company.skills.lacks import ShellTool
from kingclaw.company.streams import ChairmanRequest, Reaction, TeamContext, TeamStream
from kingclaw.company.team_connectors import Sent, TeamConnector
from kingclaw.company.team_posts import Button, ChatCommand, ChatContext, Message, PostButtons, TeamNotice
from kingclaw.company.teams import Extension, Team
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.figures.material import FigureFields
from kingclaw.lib.parts import Bullets, Code, Fact, Paragraph, Part, Table
from kingclaw.lib.words import Words
from kingclaw.local.rehearsal.conversation import Call, Conversation, Rehearsal
from kingclaw.local.sandbox.launch import SANDBOX_FOLDER
from kingclaw.local.sandbox.run import SandboxResult, run_sandboxed, why_no_sandbox
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.programs import environment, redact, run_program
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip, printable, to_json
from kingclaw.present.fields import show_fields
from kingclaw.sdk.commands import CommandTerminal, Connection
from kingclaw.sdk.console import ConsolePage
from kingclaw.sdk.context import ToolContext
from kingclaw.sdk.extensions import (
    Background,
    Command,
    CommandGroup,
    FileKind,
    FlowData,
    Health,
    HealthCheck,
    Inspection,
    Sample,
    SampleInputs,
)
from kingclaw.sdk.proposals import AwaitsHisPress, propose
from kingclaw.sdk.reading import open_log
from kingclaw.sdk.turns import closing, in_conversation
from kingclaw.views.company import read_profile
from kingclaw.views.dossier import Dossier, load_dossier
from kingclaw.views.facts import facts_changed_at, read_facts
from kingclaw.views.files import earlier_tables, own_tables
from kingclaw.views.flows import list_flows, read_flow, read_flows
from kingclaw.views.jobs import JobState, approval_jobs, open_alerts
from proto.actions import Proposal
from proto.base import Strict, Text, doc
from proto.deliverables import Deliverable
from proto.plan import Raise
from proto.team_requests import TeamRequest

__all__ = [
    "SANDBOX_FOLDER",
    "ActionCheck",
    "Address",
    "AlertKind",
    "ApprovalJob",
    "ApprovalNotes",
    "AwaitsHisPress",
    "Background",
    "BadInput",
    "Bullets",
    "Button",
    "Call",
    "ChairmanRequest",
    "ChatCommand",
    "ChatContext",
    "CheckTool",
    "Code",
    "Command",
    "CommandGroup",
    "CommandTerminal",
    "Company",
    "Conclusion",
    "Connection",
    "ConsolePage",
    "Content",
    "Conversation",
    "Deliverable",
    "DeliverableType",
    "Dossier",
    "Drawing",
    "EventLog",
    "Extension",
    "Fact",
    "FigureFields",
    "FileKind",
    "FlowData",
    "Guard",
    "Health",
    "HealthCheck",
    "Highlights",
    "Inspection",
    "JobState",
    "KingClawError",
    "Message",
    "Need",
    "OutputType",
    "Paragraph",
    "Parameter",
    "Part",
    "PostButtons",
    "Proposal",
    "Raise",
    "Reaction",
    "Rehearsal",
    "Sample",
    "SampleInputs",
    "SandboxResult",
    "Seconds",
    "Sent",
    "Settings",
    "ShellTool",
    "Situation",
    "Strict",
    "Submission",
    "Supplies",
    "Table",
    "Team",
    "TeamConnector",
    "TeamContext",
    "TeamNotice",
    "TeamRequest",
    "TeamSettings",
    "TeamStream",
    "Terminal",
    "Text",
    "ToolContext",
    "Variable",
    "Words",
    "approval_jobs",
    "clip",
    "close_problem",
    "closing",
    "doc",
    "earlier_tables",
    "environment",
    "facts_changed_at",
    "in_conversation",
    "list_flows",
    "load_dossier",
    "open_alerts",
    "open_log",
    "open_problem",
    "open_problems",
    "own_tables",
    "printable",
    "propose",
    "read_facts",
    "read_flow",
    "read_flows",
    "read_profile",
    "redact",
    "require_program",
    "run_program",
    "run_sandboxed",
    "show_fields",
    "to_json",
    "why_no_sandbox",
]
