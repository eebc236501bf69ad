"""Skills as people save them, what they need, and what a role is told."""

import os
import stat
import zipfile

import pytest

from kingclaw.company.skills import loading, sources
from kingclaw.company.skills.lacks import lacks
from kingclaw.company.skills.record import SkillAdded, decide_to_add
from kingclaw.company.skills.skill import LIMITS, Refusal, Skill, Toolchain
from kingclaw.company.skills.wording import cautions
from kingclaw.lib.hidden import visible
from services.agents.skills.listing import listing
from tests.support.company import default_company
from tests.support.keys import KEY
from tests.support.skills import ADDER, BODY, folder, loaded, skill_md, zipped

PLAIN = skill_md()


@pytest.fixture(scope="module")
def company():
    return default_company()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp950"),
    ],
)
def test_any_encoding_gives_the_same_bytes(saved):
    assert loaded(saved) == loaded(PLAIN)


@pytest.mark.parametrize(
    ("text", "name", "description"),
    [
        (skill_md(description="Use when: he asks for #tags"), "voice", "Use when: he asks for #tags"),
        (skill_md(description='"Quoted: yes"'), "voice", "Quoted: yes"),
        (skill_md(description='"Tea" and more'), "voice", '"Tea" and more'),
        (skill_md(description=">\n  Two\n  lines"), "voice", "Two lines"),
        (skill_md("Brand Voice # ours", "no"), "brand-voice", "no"),
        (f"\n---\nName：文案\nDescription：寫文案\n---\n{BODY}", "文案", "寫文案"),
        (f"```markdown\n{PLAIN}```\n", "voice", "品牌的語氣"),
        (BODY, "folder", "句尾不用驚嘆號。"),
    ],
)
def test_front_matter_as_people_write_it(text, name, description):
    skill = loaded(text).skill
    assert (skill.name, skill.description) == (name, description)


@pytest.mark.parametrize(
    ("main", "others", "reason"),
    [
        ("", {}, "empty"),
        (b"\x89PNG\0\0", {}, "encoding"),
        ("---\nname: a\nText.", {}, "unclosed"),
        (skill_md("!!"), {}, "name"),
        (skill_md(more="description: another\n"), {}, "twice"),
        (skill_md(more="metadata:\n  a: &a [x, x]\n  b: [*a, *a]\n"), {}, "alias"),
        (skill_md(more="metadata: {openclaw: [\n"), {}, "metadata"),
        (skill_md(more=f"metadata: {'[' * 600}\n"), {}, "metadata"),
        (skill_md(more=f"notes: {'x' * 17_000}\n"), {}, "front"),
        (skill_md(body="x" * 140_000), {}, "main"),
        (PLAIN, {"big.txt": "x" * (2**20 + 1)}, "file"),
        (PLAIN, {f"{n}.md": "x" for n in range(256)}, "large"),
        (PLAIN, {"../out.sh": "x"}, "path"),
        (PLAIN, {"/out.sh": "x"}, "path"),
        (PLAIN, {"a\\..\\..\\out.sh": "x"}, "path"),
        (PLAIN, {"a": "x", "a/b": "x"}, "path"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_read_is_refused_with_a_reason(company, main, others, reason):
    with pytest.raises(Refusal) as refused:
        loaded(main, others)
    assert refused.value.reason == reason and refused.value.why(company.words)


def test_nothing_outside_its_folder_is_read(tmp_path):
    files = {"all/a/skill.md": PLAIN, "all/a/.env": "A=1", "private.md": "Mine.", "elsewhere/SKILL.md": BODY}
    top = folder(tmp_path, files) / "all"
    (top / "a/notes.md").symlink_to(tmp_path / "private.md")
    (top / "a/up").symlink_to(tmp_path)
    os.mkfifo(top / "a/pipe")
    (top / "installed").symlink_to(tmp_path / "elsewhere")
    (top / "loop").symlink_to(top)
    (top / "z").mkdir()
    (top / "z/SKILL.md").symlink_to(tmp_path / "private.md")
    first, installed, linked = sources.in_path(top)
    assert first.read() == ({"SKILL.md": PLAIN.encode()}, ["notes.md", "pipe", "up"])
    assert loading.load(installed, bytes).skill.name == "installed"
    with pytest.raises(Refusal, match="link"):
        linked.read()


def test_a_zip_gives_each_of_its_skills_and_no_link():
    link = zipfile.ZipInfo("pack/a/notes.md")
    link.external_attr = stat.S_IFLNK << 16
    files = {
        "pack/a/SKILL.md": PLAIN,
        link: "../x",
        "__MACOSX/pack/a/._SKILL.md": "",
        "pack/b/Skill.md": BODY,
    }
    first, second = sources.in_file("pack.zip", zipped(files))
    assert (first.read()[1], second.folder, [*second.read()[0]]) == (["notes.md"], "b", ["SKILL.md"])


def test_a_zip_is_listed_once_and_a_clones_history_does_not_count(monkeypatch):
    history = {f"voice/.git/objects/{n}": "" for n in range(LIMITS["in_zip"])}
    [source] = sources.in_file("voice.zip", zipped({"voice/SKILL.md": PLAIN, **history}))
    monkeypatch.delattr(zipfile, "ZipFile")
    assert source.read() == ({"SKILL.md": PLAIN.encode()}, [])


def test_secrets_are_blanked_in_every_file_and_in_the_description():
    skill, contents = loaded(skill_md(description=f"Use {KEY}"), {"keys.json": f'["{KEY}"]', "a.md": "x"})
    assert KEY not in f"{skill}{contents}" and skill.blanked == ("SKILL.md", "keys.json")


def gated(metadata):
    return skill_md(more=f"metadata: {metadata}\n")


def shell(lines):
    return skill_md(body=f"Run:\n```bash\n{lines}\n```\n")


@pytest.mark.parametrize(
    ("main", "others", "lacking"),
    [
        (skill_md(more="allowed-tools: Bash(rm:*) request_payment\n"), {}, []),
        (gated('{"openclaw": {"os": ["darwin"],},}'), {}, ["system"]),
        (gated("{clawdbot:{ // so\n  requires:{env:['A']}}}"), {}, ["variables"]),
        (gated("""'{"openclaw": {"requires": {"config": ["a.b"]}}}'"""), {}, ["settings"]),
        (gated("\n  openclaw:\n    requires:\n      bins: [ffmpeg]"), {"a.py": ADDER}, ["programs"]),
        (gated('{"openclaw": {"requires": {"anyBins": ["a", "python3"]}}}'), {"a.py": ADDER}, []),
        (shell("python scripts/a.py 1"), {"scripts/a.py": ADDER}, []),
        (PLAIN, {"a.py": "import pandas, os\n"}, ["modules"]),
        (PLAIN, {"a.py": "from urllib.request import urlopen\n"}, ["network"]),
        (PLAIN, {"a.py": '"""Sums\nimport duties.\n"""\n'}, []),
        (skill_md(description="我在 OpenClaw 用的語氣", body="`canvas` 寬 1080。"), {}, []),
        (shell("blu play"), {}, ["programs", "shell"]),
        (skill_md(body="Call `show_widget`."), {}, ["foreign_tools"]),
        (skill_md(body="Follow references/tone.md."), {}, ["files"]),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_it_lacks_is_named(company, main, others, lacking):
    toolchain = Toolchain(has_sandbox=True, programs=("python3",))
    assert [*lacks(loaded(main, others).skill, "copywriter", toolchain, company)] == lacking


def test_one_that_calls_for_a_tool_is_for_the_roles_that_have_it(company):
    skill = loaded(shell("curl example.test") + "Or use web_fetch.").skill
    assert [[*lacks(skill, r, Toolchain(), company)] for r in ("ceo", "secretary")] == [[], ["tools"]]


def test_one_that_has_commands_typed_is_for_the_engineer(company):
    skill, toolchain = loaded(shell("git bisect start")).skill, Toolchain(True, ("git",))
    assert [[*lacks(skill, r, toolchain, company)] for r in ("engineer", "ceo")] == [[], ["shell"]]
    assert cautions(skill, [""], toolchain, company) == ["只會交給有所需工具的角色：工程師。"]


def test_anyway_drops_what_was_read_from_its_text_and_not_what_it_declares(company):
    text = skill_md(more="metadata: {openclaw: {primaryEnv: A}}\n", body="Call `show_widget`.")
    assert [*lacks(loaded(text, anyway=True).skill, "ceo", Toolchain(), company)] == ["variables"]


@pytest.mark.parametrize(
    ("long", "most_bytes"), [("鱻" * 350, 1500), ("word " * 200, 4900)], ids=["zh", "en"]
)
def test_only_the_longest_descriptions_are_cut(long, most_bytes):
    short = Skill("short", "A short one.", ())
    assert long.strip() in listing([short, Skill("long", long, ())])
    text = listing([short, *(Skill(f"skill-{n}", long, ()) for n in range(19))])
    assert "- short: A short one.\n" in text and text.count("…") == 19 and len(text.encode()) < most_bytes


def test_a_role_has_a_limited_number():
    wanted = [SkillAdded(Skill(f"s{n}", "", ())) for n in range(LIMITS["skills"])]
    assert decide_to_add([], wanted, only_new=False) == wanted
    with pytest.raises(Refusal, match="too_many"):
        decide_to_add([], [*wanted, SkillAdded(Skill("own", "", ()), "ceo")], only_new=False)


def test_what_a_screen_would_hide_is_written_out():
    assert visible("好\U000e0041\u202e⚠️\n") == "好<U+E0041><U+202E>⚠️\n"
