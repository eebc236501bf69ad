"""Actions: what an approval sets off outside the company, and how a role asks for one."""

from typing import Annotated, Any, Literal

from proto.base import Record, Strict, Text, doc
from proto.plan import ApprovalKind

# `failed` was refused or reported as an error. `unknown` may or may not have happened.
# Only a checked action ends as `refused` or `handed_over`. If one has `failed`, it surely did not happen.
Outcome = Literal["done", "failed", "unknown", "cancelled", "refused", "handed_over"]
ActionStatus = Literal["due", "attempting", Outcome]
UNDER_WAY = ("due", "attempting")
TROUBLE = ("failed", "unknown")
# What a role that asked is told.
Reply = Literal[Outcome, "rejected", "sent_back", "not_reviewed"]

REQUEST = "request"  # the one section of a packet that a role asked for
MCP_CALL = "mcp_call"  # its type, if it holds an MCP `tool` and its `arguments`


class Proposal(Strict, frozen=True):
    """The arguments of a tool that needs approval. They are what is reviewed, shown and sent."""

    summary: Annotated[Text, doc("For the chairman: what this does and why, in one or two sentences.")]


class ActionRequest(Record, frozen=True):
    kind: ApprovalKind
    type: str  # the tool's name, or MCP_CALL
    content: dict[str, Any]

    @property
    def route(self) -> str:
        """Its key among a flow's connectors."""
        return mcp_route(self.kind, self.content["tool"]) if self.type == MCP_CALL else self.kind


def mcp_route(kind: str, tool: str) -> str:
    return f"{kind}:{tool}"


class ListMcpTools(Strict, frozen=True):
    task: str


class McpTool(Record, frozen=True):
    description: str
    schema: dict[str, Any]


class McpTools(Record, frozen=True):
    tools: dict[str, McpTool]  # by `server.tool`


class CallMcpTool(Strict, frozen=True):
    task: str
    tool: str
    arguments: dict[str, Any]


class McpResult(Record, frozen=True):
    text: str
    is_error: bool = False
    left_out: int = 0  # characters past the limit
    blanked: bool = False  # it held a secret
