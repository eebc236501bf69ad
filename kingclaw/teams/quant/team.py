"""What the quant team adds to a company. Every process loads this, so it imports nothing heavy."""

from collections.abc import Iterator
from functools import partial

from kingclaw.lib.figures.material import ATTACHED
from kingclaw.sdk import (
    ApprovalJob,
    ApprovalNotes,
    Background,
    CheckTool,
    Command,
    Company,
    ConsolePage,
    DeliverableType,
    Drawing,
    FigureFields,
    FileKind,
    FlowData,
    Health,
    HealthCheck,
    Need,
    OutputType,
    Parameter,
    Sample,
    Settings,
    Situation,
    Supplies,
    Team,
)
from kingclaw.teams.quant import (
    cards,
    console,
    files,
    fundamentals_card,
    paper,
    prices,
    robustness_card,
    trade_cards,
)
from kingclaw.teams.quant.comparing import types as comparing
from kingclaw.teams.quant.deliverables import (
    Analysis,
    Backtest,
    Briefing,
    Case,
    MarketStructure,
    Strategy,
    attach_run,
    check_case,
    check_strategy,
)
from kingclaw.teams.quant.market.columns import holds_prices
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio import sending
from kingclaw.teams.quant.portfolio import types as ledger
from kingclaw.teams.quant.portfolio.alerts import types as alerts
from kingclaw.teams.quant.portfolio.live import types as tickets
from kingclaw.teams.quant.portfolio.risk import extensions as limits
from kingclaw.teams.quant.portfolio.risk.research import followed
from kingclaw.teams.quant.portfolio.statements import request as statements
from kingclaw.teams.quant.rehearsal import rules
from kingclaw.teams.quant.score.earlier import earlier_strategies
from kingclaw.teams.quant.score.records import track_record
from proto.plan import DATA

_FIGURES = FigureFields(
    prices={"price", "invalidation_price"},
    proposals={"entry", "exit", "sizing", "deviations"},
    unread={"date", "source", "run", "material_for", "curve", "tool_event", "horizon_days", "probability"},
    measured={"figures"},
)
_CURVE = Drawing("curve", cards.draw_curve, takes_words=True)
_research = partial(DeliverableType, figures=_FIGURES, show=cards.research)


async def _has_watchlist(supplies: Supplies) -> bool:
    return bool(await followed(supplies.log, supplies.company))


def _check_sandbox(company: Company, settings: Settings) -> Iterator[tuple[Health, str]]:
    from kingclaw.teams.quant.market.backtest import backtest
    from kingclaw.teams.quant.market.costs import Costs

    bars = files.prices_in(files.sample().content, "sample", None)
    yield "ok", f"ran {backtest('def on_bar(bar): return 1', bars, Costs()).bars} bars"


team = Team(
    __name__,
    _research(
        "briefing",
        Briefing,
        cites=True,
        check_tool=CheckTool("attach_holdings", ()),
        show=cards.briefing,
        # All but `holdings`, whose prices may be held-out bars.
        when_withheld=(*Briefing.__struct_fields__, *ATTACHED),
    ),
    _research("market_structure", MarketStructure),
    _research("case", Case, check=check_case),
    _research(
        "strategy",
        Strategy,
        gated=True,
        headline="direction",
        check=check_strategy,
        check_tool=CheckTool(
            "check_strategy",
            ("direction", "entry", "exit", "sizing", "max_position", "risk_per_trade", "if_held"),
        ),
        highlights=cards.strategy_highlights,
        show=cards.strategy,
    ),
    _research("analysis", Analysis, highlights=cards.analysis_highlights),
    DeliverableType(
        "backtest",
        Backtest,
        gated=True,
        check=attach_run,
        figures=_FIGURES,
        show=cards.backtest,
        in_packet=cards.backtest_in_packet,
        highlights=cards.backtest_highlights,
        warnings=cards.backtest_warnings,
        appendix=trade_cards.worst_trades,
        drawing=_CURVE,
        measured=True,
    ),
    OutputType(
        "price_stats",
        show=cards.prices,
        warnings=cards.price_warnings,
        measured=True,
        when_withheld=("symbol", "name", "source", "currency", "shorting"),
    ),
    *(
        OutputType(tool, when_withheld=())
        for tool in ("price_bars", "price_levels", "price_structure", "price_watchlist", "research_check")
    ),
    *(
        OutputType(
            tool,
            show=fundamentals_card.show,
            highlights=fundamentals_card.highlights,
            warnings=fundamentals_card.warnings,
            measured=True,
            when_withheld=(),  # a P/E is a price
        )
        for tool in ("fundamentals", "taiwan_fundamentals")
    ),
    OutputType("robustness", show=robustness_card.show, highlights=robustness_card.highlights, measured=True),
    # A held-out score is worth something only while it is unseen.
    OutputType(
        "holdout_score",
        sealed=True,
        show=cards.holdout,
        in_packet=cards.holdout_in_packet,
        highlights=cards.holdout_highlights,
        warnings=cards.holdout_warnings,
        appendix=trade_cards.trade_lists,
        unsealed_warnings=cards.luck_warnings,
        drawing=_CURVE,
        measured=True,
    ),
    # One entry for each symbol, kept up to date, so that a year on paper does not fill the file.
    OutputType("paper_trade", memory_entry=lambda flow: f"paper-{flow.params['symbol']}"),
    OutputType("scorecard", when_withheld=()),
    Background("track_record", track_record),
    Background("earlier_strategies", earlier_strategies),
    ApprovalJob(paper.ORDER, paper.job, one_for=("symbol",), describe=paper.describe),
    ApprovalNotes("strategy_execution", consequence=paper.consequence, outcome=paper.outcome),
    Parameter("symbol", lambda typed: resolve(typed).symbol, listed_in="watchlist"),
    Situation("prices", prices.situation),
    Need("watchlist", _has_watchlist),
    Need("data", _has_watchlist),
    FlowData(DATA, files.TABLE, files.prices_in, prices.has_prices, files.flow_frame, files.withheld),
    FileKind("prices", holds_prices, files.inspect, files.file_frame, by_default=True, options=("symbol",)),
    Sample("quant", files.sample),
    Command("backtest", f"{__package__}.backtest_command:backtest"),
    Command("scorecard", f"{__package__}.score.command:scorecard"),
    ConsolePage("scorecard", f"{__package__}.score.console.page"),
    HealthCheck("sandbox", _check_sandbox),
    *comparing.EXTENSIONS,
    *ledger.EXTENSIONS,
    *statements.EXTENSIONS,
    *alerts.EXTENSIONS,
    *sending.EXTENSIONS,
    *limits.EXTENSIONS,
    *tickets.EXTENSIONS,
    *console.EXTENSIONS,
    rules.RULES,
)
