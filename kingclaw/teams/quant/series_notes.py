"""What the check of a series found: as a tool's result lists it, and in the chairman's words."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from kingclaw.lib.parts import Bullets, Part
from kingclaw.lib.words import Words
from kingclaw.teams.quant.market.indicators import rounded
from kingclaw.teams.quant.market.moves import size
from kingclaw.teams.quant.market.series import Finding, Series
from kingclaw.teams.quant.stored_prices import Note

Check = dict[str, Any]

MOST_CHECKS = 12
_MOST_WARNINGS = 2
_RECENT = timedelta(365)
# An older break that is smaller than this hardly moves a backtest.
_LARGE_BREAK = 1.15


def checks(series: Series, notes: Iterable[Note] = (), most: int = MOST_CHECKS) -> dict[str, Any]:
    """By date. Where there are too many, those that warn stay, and then the latest."""
    first, since = series.traded.bars[0].time, series.traded.bars[-1].day - _RECENT
    findings = [finding for finding in series.findings if finding.time >= first]
    idle = [finding for finding in findings if finding.kind == "no_trade_days"]
    listed = [
        as_check(finding) | {"warns": _warns(finding, is_recent=finding.day > since)}
        for finding in findings
        if finding.kind != "no_trade_days" and (finding.day > since or not _is_routine(finding, series))
    ]
    listed += [as_check(latest) | {"days": len(idle), "warns": False} for latest in idle[-1:]]
    listed += [
        {"day": note.day.isoformat(), "kind": note.kind, "values": note.values, "warns": note.warns}
        for note in notes
    ]
    kept = sorted(listed, key=_importance)[-most:]
    return {
        "checks": sorted(kept, key=lambda check: check["day"]),
        "checks_left_out": len(listed) - len(kept),
    }


def price_basis(series: Series, bars: int) -> dict[str, Any]:
    """For a result that quotes the last `bars` bars: the days on which their prices change meaning."""
    steps, since = series.restatements, series.traded.bars[-bars:][0].time
    found = [
        as_check(finding)
        for finding in series.findings
        if finding.time >= since and (finding.time in steps or _changes_basis(finding))
    ]
    return {"checks": found[-MOST_CHECKS:]}


def as_check(finding: Finding) -> Check:
    check = {
        "day": finding.time,
        "kind": finding.kind,
        "handling": finding.handling,
        "close_to_close_change": finding.ratio and rounded(finding.ratio - 1),
        "adjustment_factor": finding.factor,
        "source": finding.source,
        "days": finding.days,
    }
    return {name: value for name, value in check.items() if value is not None}


def warnings(stats: dict[str, Any], words: Words) -> list[str]:
    """Only what could change his decision, the most pressing first."""
    found = [check for check in reversed(stats.get("checks", [])) if check["warns"]]
    breaks = [check for check in found if check.get("handling") == "kept"]
    lines = [words("series.warn_cut", **_values(check)) for check in found if check.get("handling") == "cut"]
    if breaks:
        largest = max(breaks, key=lambda check: size(1 + check["close_to_close_change"]))
        key = "series.warn_break" if len(breaks) == 1 else "series.warn_breaks"
        lines.append(words(key, **_values(largest), others=len(breaks) - 1))
    lines += [describe(check, words) for check in found if check.get("handling") not in ("cut", "kept")]
    if len(lines) > _MOST_WARNINGS:
        lines[_MOST_WARNINGS - 1] += words("series.warn_more")
    return lines[:_MOST_WARNINGS]


def details(stats: dict[str, Any], words: Words) -> list[Part]:
    lines = [describe(check, words) for check in stats.get("checks", [])]
    if left_out := stats.get("checks_left_out"):
        lines.append(words("series.left_out", count=left_out))
    return [Bullets(words("series.title"), lines)] if lines else []


def describe(check: Check, words: Words) -> str:
    if "handling" not in check:  # a source's note
        values = {name: _shown(value) for name, value in check["values"].items()}
        return words.get(f"source.{check['kind']}", f"{{day}} {check['kind']}").format(
            **values | {"day": check["day"]}
        )
    found = words(f"finding.{check['kind']}", **_values(check))
    done = words.get(f"handling.{check['kind']}_{check['handling']}", words(f"handling.{check['handling']}"))
    return words("series.line", day=check["day"], found=found, done=done)


def _is_routine(finding: Finding, series: Series) -> bool:
    return finding.kind == "dividend" and not finding.is_break and finding.time not in series.restatements


def _changes_basis(finding: Finding) -> bool:
    return finding.is_unexplained or finding.handling == "cut" or finding.kind == "not_as_traded"


def _warns(finding: Finding, *, is_recent: bool) -> bool:
    if finding.is_unexplained:
        return is_recent or size(finding.ratio or 1) >= _LARGE_BREAK
    return finding.handling == "cut" or finding.kind == "unfinished"


def _importance(check: Check) -> tuple[bool, bool, bool, str]:
    return check.get("handling") == "cut", check["warns"], check["kind"] != "dividend", check["day"]


def _values(check: Check) -> dict[str, object]:
    return {
        "day": check["day"],
        "change": f"{check.get('close_to_close_change', 0):+,.1%}",
        "factor": f"{check.get('adjustment_factor', 1):.4g}",
        "source": check.get("source", ""),
        "days": check.get("days", 1),
    }


def _shown(value: object) -> object:
    return f"{value:,.10g}" if isinstance(value, float) else value
