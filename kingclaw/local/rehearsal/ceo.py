"""The CEO's side of a conversation, by keywords."""

import re

from kingclaw.local.rehearsal.conversation import Call, Conversation

_PROFILE = {
    "business": "業務|business",
    "competitors": "競爭對手|competitors",
    "brand_voice": "品牌語氣|brand voice",
    "watchlist": "自選清單|自選股|watchlist",
    "risk_limits": "風險上限|risk limits",
    "ad_targets": "廣告目標|ad targets",
}
_STARTERS = ("sessions_spawn", "run_order")


def chat(talk: Conversation) -> Call | str:
    said = talk.said
    if "propose_profile" in talk.results:
        return talk.say("Please check this.", "請看看下面的內容對不對。")
    if started := next((talk.results[tool] for tool in _STARTERS if tool in talk.results), None):
        return talk.say(f"Started, as flow {started['flow']}.", f"已經交辦，流程編號 {started['flow']}。")
    if not said:
        gist = next((w.content.get("summary", "") for w in talk.works), "").removeprefix(talk.label(""))
        return talk.say("The work is done. ", "工作完成了。") + str(gist)

    told = {
        key: m[1]
        for key, label in _PROFILE.items()
        if (m := re.search(rf"(?i)(?:{label})\s*[:：]\s*([^\n;；]+)", said))
    }
    if told:
        symbols = {"watchlist": re.findall(r"[^\s,，、]+", told["watchlist"])} if "watchlist" in told else {}
        return Call("propose_profile", told | symbols)
    if (
        symbol := re.search(r"\d{4,6}\.TWO?|[A-Z]{2,5}-USDT?|\b[A-Z]{2,5}\b(?<!CEO)", said, re.A)
    ) and talk.files:
        params = [{"name": "symbol", "value": symbol[0]}]
        return Call("run_order", {"order": "quant", "params": params, "price_file": talk.files[0]})
    colleagues = re.findall(r"^- (\w+) \((.+?)\), team", talk.instructions, re.M)
    for role, title in sorted(colleagues, key=lambda pair: -len(pair[1])):
        if role in said or title.lower() in said.lower():
            return Call("sessions_spawn", {"role": role, "task": said, "attachments": talk.files})
    if "\n# First contact" in talk.brief:
        return talk.say(
            "I am your CEO. Tell me about your company, like this:\n"
            "business: …; competitors: …; brand voice: …; watchlist: 2330.TW; risk limits: …; ad targets: …",
            "我是執行長。請照這個格式介紹你的公司：\n"
            "業務：…；競爭對手：…；品牌語氣：…；自選清單：2330.TW；風險上限：…；廣告目標：…",
        )
    return talk.say(
        "With no model I know only keywords. Name a role to give it a task, or send a ticker and its prices.",
        "沒有模型時我只認得關鍵字：提到某個角色就會交辦給它；給我股票代號並附上價格檔，就會跑量化研究。",
    )
