"""Where a flow stands, and what the chairman can do next."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import CommandScope
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.parts import Document, Paragraph, Section
from kingclaw.lib.words import Words
from kingclaw.present import actions, brief, documents, overview
from kingclaw.present.figures import unchecked_line
from kingclaw.present.plain import plain_text
from kingclaw.views.approval_jobs import would_replace
from kingclaw.views.attachments import read_attachment
from kingclaw.views.damage import refusal
from proto.attachments import Attachment, attachments_of
from proto.views import Approval, Flow
from proto.work import Packet


async def show_outcome(scope: CommandScope, flow: Flow) -> None:
    terminal, words = scope.terminal, scope.terminal.words
    pending = flow.pending
    if flow.damage:
        show_damage(terminal, flow)
        return
    if pending and flow.packet:
        await show_packet(scope, flow, flow.packet, pending[-1], whole=False)
    elif flow.result and not (flow.packet and flow.result.content in flow.packet.sections.values()):
        terminal.document(documents.result_document(flow, terminal.company, terminal.company.today))
        await show_files(scope, attachments_of(flow.result.content))
    if not pending or flow.escalation:
        status = words(f"status.{flow.status}")
        terminal.heading(words("terminal.flow", id=flow.id, title=status))
    if flow.reason:
        terminal.line(flow.reason)
    show_unsettled(terminal, flow.approvals)
    if flow.escalation:
        terminal.line(documents.escalation(flow, flow.escalation, words), "yellow")
        terminal.commands(
            {
                "resume": f'tasks flow resume {flow.id} --note "{words("terminal.note")}"',
                "cancel": f"tasks flow cancel {flow.id}",
            }
        )
    elif flow.packet and not flow.is_open:
        terminal.commands({"whole": f"approvals show {flow.approvals[-1].id}"})
    elif flow.status == "running":
        terminal.commands({"follow": f"tasks flow show {flow.id}"})


def show_damage(terminal: Terminal, flow: Flow) -> None:
    terminal.heading(
        terminal.words("terminal.flow", id=flow.id, title=terminal.words(f"status.{flow.status}"))
    )
    terminal.line(terminal.words("terminal.damaged", reason=flow.damage), "red")
    if flow.is_open:
        terminal.commands({"cancel": f"tasks flow cancel {flow.id}"})


async def show_packet(
    scope: CommandScope, flow: Flow, packet: Packet, approval: Approval, *, whole: bool
) -> None:
    terminal, company, words = scope.terminal, scope.terminal.company, scope.terminal.words
    replaced = await would_replace(flow, approval, scope.link.log, company)
    asks = words("packet.asks", kind=words(f"kind.{approval.kind}"))
    lines = actions.consequence(packet, company, replaced, checked=approval.checked)
    decision = Section(asks, [*map(Paragraph, lines)])
    doubts = documents.restored(approval, company)
    if whole:
        document = documents.packet_document(packet, company, company.today, whole=True)
        if approval.status == "pending":
            document = document._replace(
                warnings=doubts + document.warnings, sections=[*document.sections, decision]
            )
    else:
        draft = brief.draft(packet, company, company.today, decision, doubts)
        fitted = brief.fitted(draft, lambda each: len(plain_text(_document(each, words), words)), words)
        document = _document(fitted, words)
    terminal.document(document)
    await show_files(scope, attachments_of(*packet.sections.values()))
    terminal.line()
    if approval.status != "pending":
        show_decision(terminal, approval)
        return
    commands = {
        "approve": f"approvals approve {approval.id}",
        "revise": f'approvals revise {approval.id} --note "{words("terminal.note")}"',
        "reject": f"approvals reject {approval.id}",
    }
    if not approval.can_revise:
        del commands["revise"]
    terminal.commands(commands | ({} if whole else {"whole": f"approvals show {approval.id}"}))


async def show_files(scope: CommandScope, files: Sequence[Attachment]) -> None:
    """A terminal cannot show them, so they go to a temporary folder that only he can open."""
    if not files:
        return
    terminal, folder = scope.terminal, Path(tempfile.mkdtemp(prefix="kingclaw-"))
    for file in files:
        try:
            (folder / file.name).write_bytes(await read_attachment(scope.link.log, file))
            terminal.line(terminal.words("attachments.saved", path=folder / file.name))
        except BadInput:
            terminal.line(terminal.words("attachments.gone", name=file.name), "yellow")


def _document(short: brief.Brief, words: Words) -> Document:
    footer = "\n".join(filter(None, [unchecked_line(short.unchecked, words, short=True), short.footer]))
    sections = [*short.facts, *short.quoted]
    return Document(short.title, short.warnings, sections, footer, opening=tuple(short.conclusions))


def show_decision(terminal: Terminal, approval: Approval) -> None:
    words = terminal.words
    title = words("mark.aside", text=approval.title, aside=approval.id)
    state = "action.state_refused" if approval.action == "refused" else f"status.{approval.status}"
    terminal.heading(words(state) + words("mark.colon") + title)
    terminal.parts([*map(Paragraph, actions.outcome(approval, terminal.company))])


def show_unsettled(terminal: Terminal, approvals: list[Approval]) -> None:
    for each in approvals:
        if each.in_trouble:
            terminal.line(overview.unsettled([each], terminal.words)[0], "red")
            verbs = ("show", "dismiss") if each.checked else ("show", "retry", "dismiss")
            terminal.commands({f"action_{verb}": f"approvals {verb} {each.id}" for verb in verbs})


def raise_if_failed(flow: Flow) -> None:
    """A step that failed is an error. A reviewer's objection is a result, although it stops the flow too."""
    if flow.status == "damaged":
        raise refusal(flow)
    if flow.escalation and flow.escalation.cause == "failed":
        raise KingClawError(f"step {flow.escalation.step} of flow {flow.id} failed: {flow.escalation.reason}")
    if flow.failed:
        raise KingClawError(f"flow {flow.id} failed: {flow.reason}")
