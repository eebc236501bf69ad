"""A role's MCP tools. The CEO service holds the connections, so these only pass requests to it."""

from functools import partial
from typing import Any

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.connections import FREE, function_name, mcp_tools_of
from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform.bus import Bus
from kingclaw.platform.text import clip
from kingclaw.sdk import ToolContext
from proto import subjects
from proto.actions import MCP_CALL, ActionRequest, CallMcpTool, ListMcpTools, McpResult, McpTools
from proto.erasure import SecretRemoved
from proto.work import Assignment
from services.agents.actions import NEEDS_APPROVAL
from services.agents.toolbox import Tool

_LISTING_SECONDS = 600


class Arguments(msgspec.Struct):
    """Whatever object the model wrote. Its schema is the server's."""

    arguments: dict[str, Any]


def mcp_tools(company: Company, role: str) -> dict[str, Tool]:
    return {
        function_name(name): Tool(
            description=name,
            arguments=Arguments,
            run=partial(_call, name),
            offered=lambda flow: flow.mode == "live",
            request=None if use == FREE else partial(_request, name, use),
        )
        for name, use in mcp_tools_of(role, company.config.mcp)
    }


async def described(
    functions: list[dict[str, Any]], bus: Bus, company: Company, assignment: Assignment
) -> list[dict[str, Any]]:
    """With each MCP tool as its server describes it. Such a schema is seldom a strict one."""
    ours = {
        function_name(name): (name, use) for name, use in mcp_tools_of(assignment.role, company.config.mcp)
    }
    if not any(function["name"] in ours for function in functions):
        return functions
    listed = await bus.request(
        subjects.CEO_MCP_TOOLS, ListMcpTools(assignment.task), McpTools, _LISTING_SECONDS
    )

    def describe(function: str) -> dict[str, Any] | None:
        name, use = ours[function]
        if (tool := listed.tools.get(name)) is None:
            return None  # the CEO service was started with other files
        description = tool.description if use == FREE else f"{tool.description} {NEEDS_APPROVAL}"
        schema = {"properties": {}, **tool.schema}
        return {"name": function, "description": description, "parameters": schema, "strict": False}

    return [*filter(None, (describe(f["name"]) if f["name"] in ours else f for f in functions))]


def check_arguments(function: str, arguments: dict[str, Any], functions: list[dict[str, Any]]) -> None:
    """So that the chairman is not asked to approve a call that its server would refuse."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    schema: dict[str, Any] = next((each["parameters"] for each in functions if each["name"] == function), {})
    try:
        # Without a registry of its own, it would fetch any address in a `$ref`.
        validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        error = best_match(validator.iter_errors(arguments))
    except Exception:  # a broken schema can raise anything, and is no fault of the call's
        return
    if error:
        raise BadInput(
            f"the arguments of {function} are not valid: {clip(error.message, 300)} at {error.json_path}"
        )


async def _call(name: str, context: ToolContext, arguments: dict[str, Any]) -> dict[str, Any]:
    request = CallMcpTool(context.assignment.task, name, arguments)
    seconds = context.company.limits.tool_seconds + 1  # the task's own limit comes first
    result = await context.bus.request(subjects.CEO_MCP_CALL, request, McpResult, seconds)
    if result.blanked:
        context.record(SecretRemoved(name))
    if result.is_error:
        raise KingClawError(f"{name} reported an error: {result.text[:2000]}")
    return {"text": result.text} | ({"characters_left_out": result.left_out} if result.left_out else {})


def _request(name: str, kind: Any, call: Any) -> ActionRequest:
    return ActionRequest(kind, MCP_CALL, {"tool": name, "arguments": call.arguments})
