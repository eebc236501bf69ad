"""Spend and budgets, in the chairman's currency."""

from collections.abc import Iterable

from kingclaw.company.company import Company
from kingclaw.lib.parts import MISSING, Document, Fact, Part, Section, Table
from kingclaw.platform.text import clip
from proto import budgets
from proto.budgets import Amount, Budget, BudgetChanged, Costs, TaskHeld
from proto.work import Usage

_SIGNS = {"TWD": "NT$", "USD": "US$"}
_ON_A_PHONE = 5


def money(micro_usd: int, company: Company) -> str:
    prices = company.prices
    sign, value = (
        _SIGNS.get(prices.currency, f"{prices.currency} "),
        micro_usd * prices.per_usd / budgets.MICRO,
    )
    if 0 < value < 0.005:
        return f"<{sign}0.01"
    return sign + f"{value:,.{0 if value >= 100 else 2}f}".removesuffix(".00")


def cost(used: Usage, company: Company) -> str:
    """An unknown price never reads as free, nor a cautious one as exact."""
    if not used.unpriced:
        return money(used.micro_usd, company)
    return company.words(
        "price.cautious" if used.micro_usd else "cost.unknown", money=money(used.micro_usd, company)
    )


def usage(used: Usage, company: Company) -> str:
    words = company.words
    counts = words(
        "packet.usage", calls=used.calls, input=f"{used.input_tokens:,}", output=f"{used.output_tokens:,}"
    )
    return words("cost.with", cost=cost(used, company), counts=counts) if used.tokens else counts


def amount(figures: Amount, company: Company) -> str:
    return company.words(
        "budget.amount", money=money(figures.micro_usd, company), tokens=f"{figures.tokens:,}"
    )


def budget_name(budget: str, company: Company) -> str:
    kind, _, role = budget.partition("/")
    return company.words(f"budget.{kind}", role=company.title_of(role))


def held(hold: TaskHeld, company: Company) -> str:
    """Which budget is spent, by the figure that ran out, and what that means."""

    def figure(of: Amount) -> str:
        return money(of.micro_usd, company) if hold.lacks_money else f"{of.tokens:,} tokens"

    words, name = company.words, budget_name(hold.budget, company)
    figures = {"spent": figure(hold.spent), "limit": figure(hold.limit), "raised": figure(hold.raised)}
    sequel = words.get(f"budget.after_{hold.budget}", words("budget.after_day"))
    return f"{words('budget.spent', name=name, period=hold.period, **figures)}\n{sequel}"


def changed(change: BudgetChanged, company: Company) -> str:
    key = "budget.raised" if change.period else "budget.set"
    name = budget_name(change.budget, company)
    return company.words(key, name=name, period=change.period, limit=amount(change.limit, company))


def costs_document(costs: Costs, company: Company) -> Document:
    words = company.words

    def table(heading: str, rows: Iterable[tuple[str, Usage]]) -> list[Section]:
        header = [words(f"cost.{column}") for column in ("cost", "calls", "input", "cached", "output")]
        body = [
            [
                label,
                cost(u, company),
                *(f"{n:,}" for n in (u.calls, u.input_tokens, u.cached_tokens, u.output_tokens)),
            ]
            for label, u in rows
        ]
        return [Section(words(f"cost.{heading}"), [Table(["", *header], body)])] if body else []

    sections = [
        Section(costs.month, [*_totals(costs, company)]),
        *table("days", costs.days.items()),
        *table("roles", ((company.title_of(role), used) for role, used in costs.roles.items())),
        *table("models", costs.models.items()),
        *table("flows", ((f"{flow.id} {clip(flow.title, 20)}", flow.usage) for flow in costs.flows)),
    ]
    return Document(words("cost.title"), _caveats(costs, company), sections, _rate(costs, company))


def budget_table(found: list[Budget], company: Company) -> Part:
    words = company.words
    rows = [
        [
            each.name.removeprefix(budgets.ROLE),
            money(each.spent.micro_usd, company) if each.spent else MISSING,
            money(each.limit.micro_usd, company),
            f"{each.spent.tokens:,}" if each.spent else MISSING,
            f"{each.limit.tokens:,}",
            str(each.waiting or MISSING),
        ]
        for each in found
    ]
    columns = ("used", "limit", "used_tokens", "limit_tokens", "waiting")
    return Table(["", *(words(f"budget.{column}") for column in columns)], rows)


def costs_text(costs: Costs, company: Company) -> str:
    """As short lines, for a phone."""
    words, colon = company.words, company.words("mark.colon")

    def listed(heading: str, rows: list[tuple[str, Usage]]) -> list[str]:
        lines = [
            f"• {label}{colon}{cost(used, company)}" + (f" · {used.tokens:,} tokens" if used.unpriced else "")
            for label, used in rows[:_ON_A_PHONE]
        ]
        return ["", words(f"cost.{heading}"), *lines] if lines else []

    limits = [
        budget_name(each.name, company) + colon + amount(each.limit, company)
        for each in costs.budgets
        if each.name in (budgets.DAY, budgets.MONTH)
    ]
    lines = [
        f"{words('cost.title')} {costs.month}",
        *(fact.label + colon + fact.value for fact in _totals(costs, company)),
        *listed("days", [(day[5:], used) for day, used in reversed(costs.days.items())]),
        *listed("roles", [(company.title_of(role), used) for role, used in costs.roles.items()]),
        *listed("flows", [(clip(flow.title, 20), flow.usage) for flow in costs.flows]),
        "",
        *limits,
        *_caveats(costs, company),
        _rate(costs, company),
    ]
    return "\n".join(lines).strip()


def _totals(costs: Costs, company: Company) -> list[Fact]:
    words, total = company.words, costs.total
    facts = [Fact(words("cost.total"), usage(total, company))]
    if total.input_tokens:
        share = f"{total.cached_tokens:,} tokens · {total.cached_tokens / total.input_tokens:.0%}"
        facts.append(Fact(words("cost.cached"), share))
    if costs.projected:
        projected = cost(Usage(micro_usd=costs.projected.micro_usd, unpriced=total.unpriced), company)
        facts.append(Fact(words("cost.projected"), f"{projected} · {costs.projected.tokens:,} tokens"))
    return facts


def cautious_note(models: list[str], company: Company) -> str:
    price = company.prices.unknown
    read, written = (money(round(usd * budgets.MICRO), company) for usd in (price.input, price.output))
    return company.words("price.unknown", models=", ".join(models), input=read, output=written)


def _caveats(costs: Costs, company: Company) -> list[str]:
    words, unpriced = company.words, [name for name, used in costs.models.items() if used.unpriced]
    found = [cautious_note(unpriced, company)] if unpriced else []
    return found + ([words("cost.estimated", calls=costs.total.estimated)] if costs.total.estimated else [])


def _rate(costs: Costs, company: Company) -> str:
    rate = {"rate": f"{costs.per_usd:g}", "currency": costs.currency, "day": costs.rate_as_of}
    return company.words("cost.rate", **rate) if costs.rate_as_of else ""
