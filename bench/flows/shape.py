"""The flow that every side runs: the quant order with its final review only, 14 model calls in 12 stages."""

STAGES = [
    {"briefing": "finance_researcher"},
    {"structure": "market_structure_researcher"},
    {"bull": "bullish_researcher", "bear": "bearish_researcher"},
    {"debate_1": "bullish_researcher"},
    {"debate_2": "bearish_researcher"},
    {"debate_3": "bearish_researcher"},
    {"debate_4": "bullish_researcher"},
    {"debate_5": "quant_strategist"},
    {"strategy": "quant_strategist"},
    {"backtest": "quant_engineer"},
    {"analysis": "data_analyst"},
    {"summary": "secretary", "review": "reviewer"},
]
CALLS = sum(map(len, STAGES))


def task(step: str) -> str:
    return f"Write the {step} from the work so far."


def order_file() -> str:
    """Sends, since a strategy or a backtest that is spawned would add its review gate."""
    lines, after = ['title = "Benchmark"'], []
    for stage in STAGES:
        for step, role in stage.items():
            lines += [
                "[[steps]]",
                f'id = "{step}"',
                f'send = "{role}"',
                f'task = "{task(step)}"',
                f"after = {after}",
            ]
        after = [*stage]
    return "\n".join(lines)
