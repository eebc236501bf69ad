"""Loads every skill under a folder, and says of each whether it can work here.

python -m bench.skills FOLDER [OUT]    # OUT gets what twenty of them add to a prompt, for a tokenizer
"""

import asyncio
import sys
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from kingclaw.cli.command_scope import read_company
from kingclaw.company.skills import loading, sources
from kingclaw.company.skills.lacks import lacks
from kingclaw.company.skills.record import EVERY_ROLE
from kingclaw.company.skills.skill import Refusal, Skill, SkillFile
from kingclaw.local.skill_toolchain import toolchain_for
from kingclaw.platform.secrets import Secrets
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import to_json
from services.agents.schema import function
from services.agents.skills import offer

# Model-written.
CHINESE = (
    "撰寫蝦皮與官網的商品文案：先確認賣點、規格與適用族群，再依品牌語氣產出標題、五點描述與常見問答。"
    "當董事長提到上架、檔期促銷、禮盒或鳳梨酥、烏龍茶等新品時使用；避免療效宣稱，並遵守食品廣告法規。"
)


def added_text(skills: list[Skill]) -> str:
    """With a script, so that both tools are counted."""
    offered = offer.offer_of([replace(each, files=(SkillFile("a.py", "", "python3"),)) for each in skills])
    tools = offer.tools(offered.tools).items()
    schemas = [function(name, tool.description, tool.arguments) for name, tool in tools]
    return offered.text + to_json([{"type": "function", "function": s | {"strict": True}} for s in schemas])


def samples(skills: list[Skill]) -> dict[str, list[Skill]]:
    longest = sorted(skills, key=lambda skill: -len(skill.description))[:20]
    return {
        "the first twenty": skills[:20],
        "the twenty longest": longest,
        "those, stretched to 1,024 characters": [
            replace(each, description=(f"{each.description} " * 20)[:1024]) for each in longest
        ],
        "twenty in Traditional Chinese": [
            Skill(f"商品文案-{n}", (CHINESE * 6)[4 * n :], ()) for n in range(20)
        ],
        "twenty of rare characters": [
            Skill(f"小吃-{n}", "".join(chr(0x9B00 + 60 * n + at) for at in range(200)), ()) for n in range(20)
        ],
    }


def main(folder: Path, out: Path | None) -> None:
    settings = Settings()
    company, skills, counts = read_company(settings), [], Counter[str]()
    for file in sorted(folder.rglob("SKILL.md")):
        try:
            [source] = sources.in_path(file.parent)
            skills.append(loading.load(source, Secrets().blank_file).skill)
        except Refusal as refusal:
            counts["refused"] += 1
            print(f"{file}: refused: {refusal.why(company.words)}")
    toolchain = asyncio.run(toolchain_for(skills, company, settings))
    for skill in skills:
        lacking = lacks(skill, EVERY_ROLE, toolchain, company)
        counts.update(["loaded", *([f"lacks {kind}" for kind in lacking] or ["usable"])])
        print(f"{skill.name}: {'; '.join(lacking.values()) or 'usable'}")
    print(dict(counts.most_common()))
    if out:
        out.write_text(to_json({label: added_text(twenty) for label, twenty in samples(skills).items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
