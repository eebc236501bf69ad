"""Where a flow stands, and what the chairman can do next."""

from kingclaw.channels.terminal import Terminal
from kingclaw.errors import KingClawError
from kingclaw.lib.parts import Paragraph
from kingclaw.present import actions, documents, overview
from kingclaw.views.damage import refusal
from proto.views import Approval, Flow
from proto.work import Packet


def show_outcome(terminal: Terminal, flow: Flow) -> None:
    words = terminal.words
    pending = flow.pending
    if flow.damage:
        show_damage(terminal, flow)
        return
    if pending and flow.packet:
        show_packet(terminal, flow.packet, pending[-1], whole=False)
    elif flow.result and not (flow.packet and flow.result.content in flow.packet.sections.values()):
        terminal.document(documents.result_document(flow, terminal.company, terminal.company.today))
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


def show_packet(terminal: Terminal, packet: Packet, approval: Approval, *, whole: bool) -> None:
    words = terminal.words
    terminal.document(
        documents.packet_document(packet, terminal.company, terminal.company.today, whole=whole)
    )
    terminal.line()
    if approval.status != "pending":
        show_decision(terminal, approval)
        return
    for warning in documents.restored(approval, terminal.company):
        terminal.line(f"⚠ {warning}", "yellow")
    terminal.heading(words("packet.asks", kind=words(f"kind.{approval.kind}")))
    terminal.line("\n".join(actions.consequence(packet, terminal.company)))
    commands = {
        "approve": f"approvals approve {approval.id}",
        "revise": f'approvals revise {approval.id} --note "{words("terminal.note")}"',
        "reject": f"approvals reject {approval.id}",
    }
    terminal.commands(commands | ({} if whole else {"whole": f"approvals show {approval.id}"}))


def show_decision(terminal: Terminal, approval: Approval) -> None:
    words = terminal.words
    title = words("mark.aside", text=approval.title, aside=approval.id)
    terminal.heading(words(f"status.{approval.status}") + words("mark.colon") + title)
    terminal.parts([*map(Paragraph, actions.outcome(approval, terminal.company))])


def show_unsettled(terminal: Terminal, approvals: list[Approval]) -> None:
    for each in approvals:
        if each.in_trouble:
            terminal.line(overview.unsettled([each], terminal.words)[0], "red")
            terminal.commands(
                {f"action_{verb}": f"approvals {verb} {each.id}" for verb in ("show", "retry", "dismiss")}
            )


def raise_if_failed(flow: Flow) -> None:
    """A step that failed is an error. A reviewer's objection is a result, although it stops the flow too."""
    if flow.status == "damaged":
        raise refusal(flow)
    if flow.escalation and flow.escalation.cause == "failed":
        raise KingClawError(f"step {flow.escalation.step} of flow {flow.id} failed: {flow.escalation.reason}")
    if flow.failed:
        raise KingClawError(f"flow {flow.id} failed: {flow.reason}")
