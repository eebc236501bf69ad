"""What alerts add to the team. Every process loads this, so the sources are imported only when used."""

from kingclaw.sdk import AlertKind, Reaction, Rehearsal, TeamContext, TeamNotice
from kingclaw.teams.quant.portfolio import intents
from kingclaw.teams.quant.portfolio.alerts import events, rehearsal, setting, wording
from proto.events import Event, types


async def _check_prices(_: Event | None, context: TeamContext) -> None:
    from kingclaw.teams.quant.portfolio.alerts.check import check_prices

    await check_prices(context)


async def _check_news(_: Event | None, context: TeamContext) -> None:
    from kingclaw.teams.quant.portfolio.alerts.check import check_news

    await check_news(context)


_TOLD = types(events.LevelPassed, events.StopHit, events.LimitsBroken, events.NewsFound, events.WentEx)

EXTENSIONS = (
    events.STREAM,
    intents.STREAM,
    AlertKind(events.KIND, setting.clean, setting.title, events.LevelPassed.TYPE, setting.look),
    Reaction("price_alerts", (), _check_prices, every=20),
    Reaction("holding_news", (), _check_news, every=300),
    TeamNotice("alerts", _TOLD, wording.tell),
    Rehearsal("alerts", chat=rehearsal.set_alert),
)
