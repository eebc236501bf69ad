import json

import pytest


async def test_notes_are_loaded_once_and_searched_by_their_own_ids(kingclaw):
    notes = [
        {"id": "a/1", "text": "台積電回測", "date": "2024/1/5"},
        {"ID": 7, "Text": "廣告預算", "x": 1},
        {"text": "第三"},
    ]
    (kingclaw.folder / "n.jsonl").write_text("\ufeff" + "\r\n\r".join(map(json.dumps, notes)))
    assert (await kingclaw.json("memory", "load", "--agent", "秘書", "n.jsonl"))["added"] == 3
    assert (await kingclaw.json("memory", "load", "--agent", "秘書", "n.jsonl"))["unchanged"] == 3

    ran = await kingclaw("memory", "search", "--agent", "creative", "-", "--json", stdin="回测\n\n預算\n")
    found = [[(hit["id"], hit["agent"]) for hit in hits] for hits in json.loads(ran.out)]
    assert found == [[("a/1", "secretary")], [], [("7", "secretary")]] and "keyword" in ran.err.lower()
    assert (
        "memory/2024-01-05.md"
        in (await kingclaw.json("memory", "show", "--agent", "secretary", "--all"))["files"]
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[", "line 2, column 2: each line must be one whole JSON object"),
        ('{"id": "b"}', "`text`"),
        ('{"text": " "}', "not blank"),
        ('{"text": "x", "date": "01/02/2024"}', "not a date"),
        ('{"text": "other", "id": "a"}', "line 1 has the id"),
    ],
)
async def test_a_bad_line_is_named_and_nothing_is_loaded(kingclaw, idle_office, line, cause):
    (kingclaw.folder / "n.jsonl").write_text('{"text": "fine", "id": "a"}\n' + line)
    ran = await kingclaw("memory", "load", "--agent", "ceo", "n.jsonl")
    assert ran.code == 1 and cause in ran.err and await idle_office.events() == []


async def test_edited_files_come_back_and_a_newer_entry_is_never_overwritten(kingclaw):
    async def texts(*options):
        return [
            e["text"] for e in (await kingclaw.json("memory", "show", "--agent", "ceo", *options))["entries"]
        ]

    for text in ("one", "two", "three"):
        await kingclaw.json("memory", "add", "--agent", "ceo", text)
    moment = (await kingclaw.json("events"))[-1]["at"]
    for name in ("mine", "other"):
        await kingclaw.json("memory", "export", name)
    mine, other = (kingclaw.folder / name / "ceo/MEMORY.md" for name in ("mine", "other"))
    other.write_text(other.read_text().replace("- two", "- TWO"))
    await kingclaw.json("memory", "import", "other")
    await kingclaw.json("memory", "add", "--agent", "ceo", "newer")

    mine.write_text(
        mine.read_text().replace("- one", "- 1").replace("- two", "- 2").partition("- three")[0] + "- four\n"
    )
    assert "has edits" in (await kingclaw("memory", "export", "mine")).err
    ran = await kingclaw("memory", "import", "mine", "--json")
    report = json.loads(ran.out)
    assert [report[key] for key in ("added", "corrected", "removed")] == [1, 1, 1]
    assert ran.code == 1 and report["conflicts"][0]["id"] in ran.err
    assert await texts() == ["1", "TWO", "newer", "four"]
    assert await texts("--at", moment) == ["one", "two", "three"]

    changes = (await kingclaw.json("memory", "diff", "--from", moment))["memory"]
    assert [item["what"] for item in changes] == ["changed", "added", "changed", "added", "forgotten"]
