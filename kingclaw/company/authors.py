"""Whose work a note of the chairman's is about, from the words that each role's file gives. No model."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.errors import BadInput, NotFound, unknown
from proto.plan import Plan, Step

OUT_OF_REVISIONS = "has had all its revisions"  # in the refusal of a redo that a role asks for

# A clause is read with this in place of each word for somebody's work.
_WORK = "\ue000"
_LIST = rf"{_WORK}+(?:\s*(?:和|跟|與|及|以及|還有|、|&|/|and)\s*(?:the )?{_WORK}+)*"
_DO_NOT_TOUCH = r"(?:不用|不必|不需要?|不要|無需|別|先不|不)(?:再|去)?(?:動|改|修改|更動|換|調整|重做|重寫)"
_KEPT = re.compile(
    rf"{_LIST}(?:的?部分)?[都就先也則我\s]*"
    rf"(?:{_DO_NOT_TOUCH}|(?:維持|保持)?(?:不變|原樣|原狀)|照舊|照原[本來]的?|保留|留著|沒有?問題|不錯|可以|ok"
    r"|[很蠻滿超]?(?:好|棒|讚|喜歡|滿意)|(?<=[就先])這樣|這樣(?:就好|可以)|過了"
    r"|(?:is|are|looks?) (?:fine|good|great|ok(?:ay)?)|stays?|unchanged)"
    rf"[了啦喔哦]*(?=\W*(?:$|只|把|剩|就[好行]|and\b|{_WORK}))"
    rf"|不是{_LIST}的問題|問題不在{_LIST}"
    rf"|(?:{_DO_NOT_TOUCH}|保留|keep|leave|(?:don.t|do not) (?:change|touch))(?:原本的|原來的|\s|the)*{_LIST}"
    r"(?=\s*(?:$|只|就[好行]|as\b|alone|unchanged|and\b))",
    re.I,
)
_CLAUSE_END = re.compile(r"[，,。；;！!？?\n]|\.(?!\d)|(?=但|不過|可是|只是|\bbut\b)", re.I)
_BUT = re.compile(r"\s*(但|不過|可是|只是|but\b)", re.I)
# With none of these, a clause may be praise in words that `_KEPT` lacks.
_FINDS_FAULT = re.compile(
    r"(?<!不[要用])[改換加刪太調放縮醜怪]|重[做寫新來]|一[點些]|拿掉|去掉|不[行好對夠搭合]|錯|[a-z]{3}"
)
_ALL_BUT = re.compile(r"除了.*(?:重[做寫]|[都全]要?[改換])")
_QUOTED = re.compile(r'「[^「」]*」|『[^『』]*』|“[^“”]*”|"[^"]*"|https?://[!-~]+')
# What follows is the new content, whatever words it has.
_BECOMES = re.compile(r"[改換][成為用]|\b(?:to|into|with)\b", re.I)


class Concern(NamedTuple):
    roles: tuple[str, ...]  # in the order of the plan; none if the note names nobody
    sure: bool = True  # if not, they are those whom he may mean


def work_in(steps: Sequence[Step], role: str | None = None) -> list[Step]:
    """The steps that somebody writes. Of a role that hands in deliverables, only those."""
    work = [step for step in steps if step.kind in ("spawn", "send") and role in (None, step.role)]
    delivering = {step.role for step in work if step.kind == "spawn"}
    return [step for step in work if step.kind == "spawn" or step.role not in delivering]


def steps_named(plan: Plan, names: Sequence[str]) -> list[str]:
    """A review cannot be named: run again on the same work, it might let through what it had stopped."""
    work = [step for step in plan.steps if step.kind in ("spawn", "send")]
    found = []
    for name in names:
        steps = [step for step in work if step.id == name] or work_in(plan.steps, name)
        if not steps:
            known = {step.id for step in work} | {step.role for step in work}
            raise BadInput(unknown("author or step of this flow", name, known))
        found += [step.id for step in steps]
    return found


def step_or_role(name: str, plan: Plan, company: Company) -> str:
    if any(step.id == name for step in plan.steps):
        return name
    try:
        return company.find_role(name)
    except NotFound:
        return name  # `steps_named` refuses it, and says which names would do


def authors_concerned(note: str, plan: Plan, approve_step: str, company: Company) -> Concern:
    """For a packet that he sends back."""
    approve = plan.step(approve_step).approve
    assert approve is not None
    if not approve.revise:
        return Concern(())
    return concerned(note, plan.upstream(approve_step), plan.step(approve.revise).role, company)


def concerned(note: str, steps: Sequence[Step], usual: str, company: Company) -> Concern:
    """`usual` is the author who gets a note that names nobody."""
    authors = [*dict.fromkeys(step.role for step in work_in(steps))]
    if len(authors) < 2:
        return Concern(())
    kept, meant, possible = _read(note, _vocabulary(authors, company))
    if len(meant | possible) > 1:
        possible |= meant & kept  # 「文案不用動，圖改藍色，文字放大」
    if _ALL_BUT.search(note) or (not (meant or possible) and usual in kept):
        return Concern(tuple(authors), sure=False)
    roles = tuple(role for role in authors if role in meant | possible)
    return Concern(roles, sure=not possible and not _builds_on_another(roles, steps))


def is_word_for_work(word: str, company: Company) -> bool:
    return bool(_vocabulary([*company.roles], company).get(word.lower()))


def _builds_on_another(roles: Sequence[str], steps: Sequence[Step]) -> bool:
    """Then the earlier work may be only his reason, and doing it again would cost all that followed."""
    rests_on: dict[str, set[str]] = {}
    for step in steps:
        rests_on[step.id] = {name for after in step.after for name in (after, *rests_on.get(after, ()))}
    theirs = {step.id for step in work_in(steps) if step.role in roles}
    return len(roles) > 1 and any(rests_on[name] & theirs for name in theirs)


def _vocabulary(authors: Sequence[str], company: Company) -> dict[str, set[str]]:
    """Each word, with the authors whose work it can mean."""
    words: dict[str, set[str]] = {}
    for name in authors:
        if (role := company.roles.get(name)) is None:
            continue
        titles = [role.title] if isinstance(role.title, str) else role.title.values()
        for word in (name, *titles, *role.work_words):
            words.setdefault(word.lower(), set()).add(name)
        for word in role.not_work_words:
            words.setdefault(word.lower(), set())
    return words


def _read(note: str, vocabulary: dict[str, set[str]]) -> tuple[set[str], set[str], set[str]]:
    """The authors whose work is to stay, those whose work is to change, and those of whom that is unclear."""
    kept: set[str] = set()
    possible: set[str] = set()
    subjects: list[list[set[str]]] = []
    just_kept: set[str] = set()
    faulted: set[str] = set()
    for clause, mentions in _clauses(note, vocabulary):
        if not mentions and _BUT.match(clause):  # 「文案很好，但太長」
            possible |= just_kept
        stays = {at for match in _KEPT.finditer(clause) for at in range(*match.span())}
        just_kept = {role for at, roles in mentions.items() if at in stays for role in roles}
        kept |= just_kept
        faulted.update(*mentions.values() if _FINDS_FAULT.search(clause) else ())
        subjects += _subjects(clause, {at: roles for at, roles in mentions.items() if at not in stays})
    meant: set[str] = set()
    for words in subjects:
        fitting = set.intersection(*words) or set.union(*words)
        fitting = fitting - kept or fitting
        (meant if len(fitting) == 1 else possible).update(fitting)
    return kept, meant, possible | (meant - faulted if len(meant) > 1 else set())


def _clauses(note: str, vocabulary: dict[str, set[str]]) -> Iterator[tuple[str, dict[int, set[str]]]]:
    """Each with the authors of every word for work in it, by position."""
    spelt = (
        rf"(?<![a-z]){re.escape(word)}(?=s?(?![a-z]))" if word.isascii() else re.escape(word)
        for word in sorted(vocabulary, key=len, reverse=True)
    )
    pattern = re.compile(f"({'|'.join(spelt) or '(?!)'})s?")
    for clause in filter(str.strip, _CLAUSE_END.split(_QUOTED.sub("…", note.lower().replace(_WORK, "")))):
        marked, mentions = "", {}
        for number, piece in enumerate(pattern.split(clause)):
            if number % 2 and vocabulary[piece]:
                mentions[len(marked)] = vocabulary[piece]
            marked += _WORK if len(marked) in mentions else piece
        yield marked, mentions


def _subjects(clause: str, mentions: dict[int, set[str]]) -> list[list[set[str]]]:
    """The things that a clause asks to change, each as the words that he used for it."""
    if not mentions:
        return []
    if becomes := _BECOMES.search(clause, min(mentions)):
        before = {at: roles for at, roles in mentions.items() if at < becomes.start()}
        # With no punctuation, a second request begins after a space or an "and".
        second = re.compile(rf"(?:[^ -~] +|然後|另外|還有|and (?:\w+ )?(?:the )?)(?={_WORK})")
        if start := second.search(clause, becomes.end()):
            after = {at: roles for at, roles in mentions.items() if at >= start.end()}
            return [*_as_listed(clause, before), *_as_listed(clause, after)]
        mentions = before
    return _as_listed(clause, mentions)


def _as_listed(clause: str, mentions: dict[int, set[str]]) -> list[list[set[str]]]:
    """「文案和圖都要改」 is two things. 「圖上的文字」 is one, with two words for it."""
    if not mentions:
        return []
    span = clause[min(mentions) : max(mentions) + 1]
    is_comparison = re.search("一致|不搭|不合|搭不|對不|一樣|match", clause)
    if re.fullmatch(_LIST, span) and not is_comparison:
        runs = re.compile(f"{_WORK}+").finditer(clause, min(mentions), max(mentions) + 1)
        return [
            found for run in runs if (found := [mentions[at] for at in range(*run.span()) if at in mentions])
        ]
    return [[*mentions.values()]]
