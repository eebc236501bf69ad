"""What import-linter cannot see: words of a team's trade in the core."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
TRADE = re.compile(
    r"symbol|backtest|holdout|strateg|watchlist|on_paper|(?<![a-z])(ad_(?!hoc)|ads_|quant(?![a-z]))", re.I
)
# Each keeps a released name, or reads released data, and says so in a comment.
MARKED = {
    "kingclaw/cli/inputs.py",
    "kingclaw/cli/work.py",
    "kingclaw/company/defaults/words/en.toml",
    "kingclaw/company/defaults/words/zh-TW.toml",
    "kingclaw/local/rehearsal/ceo.py",
    "kingclaw/present/diff.py",
    "kingclaw/views/approvals.py",
    "kingclaw/views/diff.py",
    "kingclaw/views/flows.py",
    "kingclaw/views/records.py",
    "services/agents/context.py",
    "services/agents/delegation.py",
    "services/agents/tools/propose_profile.py",
    "services/agents/tools/sessions_spawn.py",
    "services/agents/tools/start_discussion.py",
    "services/discord_bridge/post.py",
}
# The symbol of `data inspect` or of an alert is handed on, unread, to a team's kind of file or of alert.
HANDS_ON = {"kingclaw/cli/data.py", "kingclaw/cli/cron.py", "services/agents/tools/cron_add.py"}


def test_only_marked_places_in_the_core_know_a_teams_trade():
    sources = {
        path.relative_to(ROOT).as_posix(): path.read_text()
        for package in ("kingclaw", "services")
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".toml", ".md")
    }
    knowing = {name for name, text in sources.items() if TRADE.search(text)}
    assert {name for name in knowing if not name.startswith("kingclaw/teams/")} == MARKED | HANDS_ON
    assert [name for name in MARKED if "Released:" not in sources[name]] == []
