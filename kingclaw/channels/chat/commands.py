"""Recognises the commands that code handles, in Chinese and English, whatever the company's language."""

import re
from typing import NamedTuple

from kingclaw.channels.chat.actions import Verb
from kingclaw.channels.chat.everyday import everyday_stop, is_english_sentence
from kingclaw.channels.chat.quiet_hours import read_hours
from kingclaw.company.company import Company
from kingclaw.company.schema import Title

_EDGE = " \t\n\u3000,，:：。.!！~～、"
_QUOTES = '[]［］【】「」『』"“”'

_WHOLE: dict[Verb, str] = {
    "pause": r"(全部|全面|緊急)?(暫停|暂停)(全部|所有工作)?|(全部|緊急)停止|停止(全部|所有工作|所有任務)"
    r"|pause( all)?|stop (all|everything)",
    "status": r"(狀態|状态|進度|进度|status)[?？]?",
    "approvals": r"待批准|待審批|approvals",
    "profile": r"(公司資料|我的資料|profile)",
    "costs": r"((模型)?(花費|花费|費用|费用|預算|预算)|costs?|budgets?)[?？]?",
    "help": r"說明|指令|help",
    "confirm": r"確認|确认|儲存|沒錯|正確|好的?|對|是的?|可以|confirm|save|yes|ok(ay)?",
    "discard": r"不要儲存|discard",
}
_LEADING: dict[Verb, str] = {
    "reject": "駁回|驳回|不批准|reject(?:ed)?",
    "approve": "批准|核准|approved?",
    "revise": "退回修改|退回|revise|send back",
    "cancel": "停止|停掉|取消|stop|cancel",
    "remember": "記住|记住|remember(?: that)?",
    "forget": "忘記|忘掉|忘记|forget(?: that| about)?",
    "resume": "恢復|恢复|resume|unpause",
}
_DISCUSS = re.compile(
    r"(?:請|请)?召集(?![人令的了過])(?P<zh>.{0,200}?)(?:來|一起|開會)?(?:討論|讨论)(?![的過])(?:一下)?(?P<zh_topic>.*)"
    r"|convene (?:the )?(?P<en>.{1,200}?) to discuss\b(?P<en_topic>.*)",
    re.I | re.S,
)
_BELIEFS = re.compile(
    r"(?P<zh>.{0,40}?)(?:目前|現在)?(?:(?:相信|記得|记得)(?:些)?(?:什麼|甚麼|什么)|的?(?:記憶|记忆))[?？]?"
    r"|what (?:does|do) (?:the )?(?P<en>.{1,40}?) (?:believe|remember)\??|memory",
    re.I,
)
_PROPOSAL = re.compile(r"(accept|decline) (\w+-p[0-9a-f]{6})")  # the terminal has no buttons
_RAISE = re.compile(
    r"(?:請|请)?(?:追加|提高|增加|加)(?:模型)?[預预]算|raise(?: the |[ _])budget(?: (\S+))?", re.I
)
# It must say "model", since 「每日預算 2000」 is also how he states a target for ads.
_SET = re.compile(
    r"(?:把|set (?:the )?)?(?P<name>.{1,40}?)的? ?(?:每日|daily )?(?:模型[預预]算|model budget)"
    r" ?(?:[改設调調][為为成到]|to |[:：=])? ?(?P<limit>[^\d?？]{0,5}\d[^?？嗎吗]{0,30})",
    re.I,
)
_QUIET = re.compile(r"(?:勿[擾扰](?:時段|時間|模式)?|quiet hours)[\s:：]*(.*)", re.I)
_BUDGETS = {
    "day": "每[日天]|daily",
    "month": "每個?月|monthly",
    "flow": "(單一|每個)?流程",
    "task": "(單一|每個)?任務",
    "reserve": "備用",
}
_EVERYONE = r"全體|全公司|所有|全部|大家|everyone|all"
_FILLER = r"團隊|团队|部門|teams?|and|the|以及|[和與跟及、,，/&+\s]"


class Command(NamedTuple):
    verb: Verb
    rest: str = ""
    # Whether the keyword stands apart. 「批准流程怎麼走」 only begins like a command.
    distinct: bool = True
    members: str = ""
    everyday: bool = False  # words such as 「算了」, which may well be about something other than work


def addressee(text: str, company: Company) -> tuple[str | None, str]:
    """The role that a message begins by addressing, as in 「秘書，…」 or `@reviewer …`, and the rest."""
    for spelling, role in _by_spelling({name: role.title for name, role in company.roles.items()}):
        if match := re.match(
            rf"\s*(@{spelling}(?![a-z_])[\s,，:：]*|{spelling}\s*[,，:：]\s*)(?=\S)", text, re.I
        ):
            return role, text[match.end() :]
    return None, text


def read_command(text: str) -> Command | None:
    typed = _unquoted(text.strip(_EDGE)).strip(_EDGE)
    text = _narrow(typed)
    if (quiet := _QUIET.fullmatch(text)) and (not quiet[1] or read_hours(quiet[1]) is not None):
        return Command("quiet_hours", quiet[1])
    if command := _whole_command(text):
        return command
    command, stop = _leading_command(text, typed), everyday_stop(text)
    is_bare = command and command.verb == "cancel" and not command.rest
    if stop and (command is None or (stop.whole and not is_bare)):
        return Command("cancel", stop.name, distinct=stop.firm, everyday=True)
    return command


def as_command(text: str) -> str:
    """Without the quotes and marks around it, and with narrow letters and digits."""
    return _narrow(_unquoted(text.strip(_EDGE)).strip(_EDGE))


def spellings(role: str, company: Company) -> str:
    """A pattern for its name and titles."""
    return "|".join(spelling for spelling, _ in _by_spelling({role: company.roles[role].title}))


def first_word(text: str) -> tuple[str, str]:
    """The first word, and all that follows it."""
    first, *rest = re.split(r"[\s,，:：]+", text, maxsplit=1)
    return first, "".join(rest)


def _whole_command(text: str) -> Command | None:
    for verb, pattern in _WHOLE.items():
        if re.fullmatch(pattern, text, re.I):
            return Command(verb)
    if re.fullmatch("[請请]?取消吧?|cancel", text, re.I):  # alone, it may as well be his answer to the CEO
        return Command("cancel", distinct=False)
    if re.fullmatch(r"[請请]?全部\s*恢[復复][了吧]?", text):
        return Command("resume", "全部")
    if match := _PROPOSAL.fullmatch(text.lower()):
        return Command("accept" if match[1] == "accept" else "decline", match[2])
    if match := _RAISE.fullmatch(text):
        return Command("raise_budget", members=match[1] or "")
    if match := _SET.fullmatch(text):
        named = (name for name, pattern in _BUDGETS.items() if re.fullmatch(pattern, match["name"], re.I))
        return Command("set_budget", match["limit"], members=next(named, match["name"]))
    if match := _DISCUSS.fullmatch(text):
        topic = (match["zh_topic"] or match["en_topic"] or "").strip(_EDGE)
        return Command("discuss", _unquoted(topic), members=match["zh"] or match["en"] or "")
    changes_memory = re.match(f"{_LEADING['remember']}|{_LEADING['forget']}", text)
    if not changes_memory and (match := _BELIEFS.fullmatch(text)):
        return Command("beliefs", members=re.sub(r"^(你|you)$", "", match["zh"] or match["en"] or ""))
    return None


def _leading_command(text: str, typed: str) -> Command | None:
    """A keyword and what follows it, unless it is a question."""
    if re.search(r"[?？嗎吗呢]$", text):
        return None
    for verb, pattern in _LEADING.items():
        if match := re.match(rf"(?:請|请|please )?(?:{pattern})(?![a-z])(?:[了吧](?!\w))?", text, re.I):
            # What he wants remembered is kept exactly as he typed it.
            rest = (typed if verb == "remember" else text)[match.end() :]
            apart = (not rest or rest[0] in _EDGE + _QUOTES) and not is_english_sentence(match[0], rest)
            # 「取消了」 and 「忘記了」 tell of what has happened. 「批准了」 is how one approves.
            tells = match[0].endswith("了") and verb not in ("approve", "reject", "revise")
            if tells and rest:
                return None
            everyday = match[0].endswith("取消") and not apart  # 「取消會議」 is no flow that is about one
            return Command(verb, _unquoted(rest.strip(_EDGE)), apart and not tells, everyday=everyday)
    return None


def read_members(text: str, company: Company) -> list[str]:
    """The teams and roles named. Empty if there are none, or if part of the text names nobody."""
    titles = {name: each.title or name for name, each in (company.config.teams | company.roles).items()}
    known = [*_by_spelling(titles), (_EVERYONE, "*"), (_FILLER, "")]
    members: list[str] = []
    while text:
        for spelling, name in known:
            if match := re.match(spelling, text, re.I):
                members += company.config.teams if name == "*" else filter(None, [name])
                text = text[match.end() :]
                break
        else:
            return []
    return [*dict.fromkeys(members)]


def _by_spelling(titles: dict[str, Title]) -> list[tuple[str, str]]:
    """A pattern for each name and title, longest first, since 量化 also begins 量化策略研究員."""
    pairs = [
        (spelling, name)
        for name, title in titles.items()
        for spelling in [name, *([title] if isinstance(title, str) else title.values())]
    ]
    return [(re.escape(spelling), name) for spelling, name in sorted(pairs, key=lambda pair: -len(pair[0]))]


def _narrow(text: str) -> str:
    """A Chinese keyboard types full-width letters and digits. Its punctuation is left as he wrote it."""
    return re.sub("[０-９Ａ-Ｚａ-ｚ－．]", lambda match: chr(ord(match[0]) - 0xFEE0), text)


def _unquoted(text: str) -> str:
    enclosed = len(text) > 1 and {text[0], text[-1]} <= set(_QUOTES)
    inner = text[1:-1]
    return inner.strip() if enclosed and set(inner).isdisjoint(_QUOTES) else text
