"""What is posted when a budget is spent, or changed."""

from msgspec.structs import replace

from kingclaw.channels.chat.budgets import held_reply
from kingclaw.company.company import Company
from kingclaw.company.schema import SECRETARY
from kingclaw.platform.log.store import EventLog
from kingclaw.present import costs
from kingclaw.views.budgets import holds
from kingclaw.views.flows import list_flows, read_flow
from proto import budgets
from proto.events import Event, types
from services.discord_bridge import cards
from services.discord_bridge.board import Board
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import place_of
from services.discord_bridge.voice import posts_of

OF_BUDGETS = types(budgets.TaskHeld, budgets.BudgetChanged)


async def announce_budget(
    event: Event, log: EventLog, company: Company, outbox: Outbox, board: Board
) -> None:
    routes, key = company.channels.routes, f"budget:{event.id}"
    match event.body:
        case budgets.TaskHeld() as held if flow := await read_flow(log, event.flow or ""):
            await board.show_progress(flow)
            # After an absence of the bridge, a new day may have let the work go on.
            if held.alert and any(hold.held.budget == held.budget for hold in await holds(log)):
                [post] = await posts_of(held_reply(held, company), company, log)
                place = (flow.is_turn and place_of(flow.origin)) or routes.approvals
                await outbox.add(key, place, replace(post, ping=True))
        case budgets.BudgetChanged() as change:
            text = company.moment(event.at)
            post = cards.notice(
                text, company, SECRETARY, title=costs.changed(change, company), colour=cards.GREY
            )
            await outbox.add(key, routes.decisions, post)
            for running in await list_flows(log, ["running"], None):
                await board.show_progress(running)
