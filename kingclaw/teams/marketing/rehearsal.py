"""What the rehearsal model says for this team. The words are stand-ins; the tools are real."""

from kingclaw.sdk import Call, Content, Conversation, Rehearsal


def _work(talk: Conversation) -> Call | Content | None:
    if talk.deliverable != "report":
        return None
    return _headlines(talk) if "news" in talk.tools else _ads(talk) if "ad_metrics" in talk.tools else None


def _headlines(talk: Conversation) -> Call | Content:
    if "news" not in talk.results:
        return Call("news", {"topics": ["marketing"], "query": None, "days": 7, "limit": 8})
    nothing = talk.say("No source had anything to report.", "沒有任何來源提供資料。")
    lines = [f"- {story['title']} ({story['source']}, {story['date'][:10]})" for story in talk.stories]
    summary = talk.say(f"Marketing headlines this week: {len(lines)}.", f"本週的行銷新聞有 {len(lines)} 則。")
    body = "\n\n".join(filter(None, ["\n".join(lines), *talk.gaps("news", talk.say("News", "新聞"))]))
    return {"summary": summary if lines else nothing, "body": body or nothing}


def _ads(talk: Conversation) -> Call | Content:
    if (found := talk.known("ad_metrics")) is None:
        return Call("ad_metrics", {"start": None, "end": None, "only_attached": False})
    if "error" in found:
        return {
            "summary": talk.say("There is no ad data to read.", "沒有可以讀的廣告資料。"),
            "body": found["error"],
        }
    spend = talk.say(", ", "、").join(f"{amount:,.2f} {unit}" for unit, amount in found["spend"].items())
    summary = talk.say(f"Ad spend: {spend}.", f"廣告花費：{spend}。")
    return {"summary": summary, "body": "\n".join([summary, *(f"- {note}" for note in found["notes"])])}


RULES = Rehearsal(
    "marketing",
    work=_work,
    topics={"ads_analyst": r"廣告|投放|\bads?\b", "market_researcher": "市場|競爭|market|competitor"},
    reads_errors=["ad_metrics"],
)
