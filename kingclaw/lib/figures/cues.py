"""The small words that say how a number stands to its measure and to other numbers. No I/O."""

import re
from collections.abc import Iterator

from kingclaw.lib.figures.vocabulary import Mention, pattern_for

CUE = "cue"

_NOT_TO = r"(?!了?[到至為]| (?:back )?(?:to|from)\b)"
_CUES = {
    "up": (
        r"(?:[上大小]?漲(?!跌|停)|上升|[年月]?增[加長]?(?!減)|成長|提[高升]|賺(?!賠)|獲利|買超|淨買"
        r"|up(?! to)|rose|risen|rises?|gain(?:ed|s)?|grew|grown|growing|increased?|rallied|climbed|jumped"
        rf"|earned|made|bought){_NOT_TO}"
    ),
    "down": (
        r"(?:[下大重]?(?<!漲)跌(?![破停])|下[降滑]|[年月]?(?<!增)減少?|衰退|虧損?|(?<!賺)賠(?!率)|賣超"
        rf"|淨賣|down|fell|fallen|falls?|drop(?:ped)?|lost|los[se]s?|declined?|slipped|sold){_NOT_TO}"
    ),
    "versus": (
        r"對比?(?![應帳])|相[較比對]|[高低優劣大小多少]於|不[如及]|輸給?|贏過?|勝過|落後|領先"
        r"|(?<![對酬險資賠占佔分])比(?![例率重])|vs\.?|versus|against|compared (?:with|to)|than|trail(?:s"
        r"|ed|ing)?|lag(?:s|ged)?|beats?|behind|ahead of|(?:out|under)perform(?:s|ed)?|above|below|under"
        r"|over"
    ),
    "from": r"從|由|原本|from|was",
    "gap": (
        r"差距?|距離?|相差|落後|領先|[高超多]出|(?<![最更])[高低多少貴](?=了| ?約? ?\d)|[上下]方|寬度?"
        r"|剩下?|還有|缺口|空間|之間|改善|惡化|砍|省下|百分點|above|below|away|off|higher|lower|more|less"
        r"|fewer|wide|by|beyond|short of|gap|points?|pts|pp|extra|another|left|over|under|further"
        r"|difference|upside|downside|into|cheaper|dearer"
    ),
    "share": (
        r"[占佔]比?|比[例重]|貢獻|用掉|其中|相當於|等於|[的之](?= ?約? ?[\d一二兩三四五六七八九])"
        r"|(?<=%) ?(?:的|of)|(?<=\d )(?:out )?of|share|accounts? for"
    ),
    "sum": (
        r"合計|總共|共|加起來|加總|累[計積]|加上|來回|合[買賣]|in (?:all|total)|total(?:s|led|ling)?"
        r"|combined|together|between them|cumulative|sum|plus|round trip"
    ),
    "mean": (
        r"平均|[日週月]均|每[^ \d]|averag(?:e|es|ed|ing)|per|each|mean|a (?:day|week|month|quarter|year"
        r"|trade|share)"
    ),
    "choice": (
        r"建議|若|如果|假[如設]|一旦|預[期估計]|我[估想會]|[調壓砍拉]高?[到至在]|減碼|加碼|設[在為定]?"
        r"|控制在|至少要|請以|試|改[為成]|才[算能會]|門檻|if|unless|should|would|suggest|recommend|propose"
        r"|expect|assum(?:e|ing)|plan|aim|set|trim|cap|shift|try|take|needs?|until|once|when|threshold|say"
        r"|cho[os]o?se|choice|guess|estimate|odds|put (?:it )?at|cut|raise|trigger|test|sized?|hold back"
        r"|prefer|抓|先[降加]|[加提]到"
    ),
    "not": r"不是|而非|並非|誤[寫植]為?|not|rather than|instead of",
    "error": (
        r"有誤|[寫算引說弄]錯|錯誤|誤[寫植把]|寫[成的]|應[為是]|更正"
        r"|wr[oi]te|claim(?:s|ed)|wrong|incorrect|should be"
    ),
    "his": r"[您你]|董事長|yours?|you|chairman|his|he",
}
_PATTERNS = {name: pattern_for(says) for name, says in _CUES.items()}

# What may stand between a name and its number without changing what the number is.
FILLER = re.compile(
    r"[\s:=≈~$()|+,，、-]|[為是在約達有僅只才仍也則都就已還又卻竟了的於近逾位值率約]|來到|高達|買賣?超?"
    r"|賣超?|net|落在|大約|分別|目前|現在|維持|依然|元|點|股|\b(?:is|was|are|were|of|at|a|an|the|its|it|only"
    r"|just|still|about|around|roughly|near|nearly|now|stands?|sits?|lies|came|comes|in|to|reached|hit|has"
    r"|had|with|and|but|while|for|on|s|level|ratio|NT|US|USD|TWD)\b|['’]",
    re.I,
)


def cues_in(text: str) -> Iterator[Mention]:
    for name, pattern in _PATTERNS.items():
        yield from (Mention(*found.span(), CUE, frozenset([name])) for found in pattern.finditer(text))
