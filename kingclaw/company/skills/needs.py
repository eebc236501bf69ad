"""What a skill needs: what it declares, and what its text and scripts show, since most declare too little."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from kingclaw.company.skills.front_matter import FrontMatter
from kingclaw.company.skills.skill import Needs, Refusal
from kingclaw.platform.text import clip

WEB_TOOL = "web_fetch"
MOST_OF_A_KIND = 20

_RUNNERS = {
    **{".py": "python3", ".sh": "bash", ".bash": "bash", ".rb": "ruby", ".pl": "perl", ".ps1": "pwsh"},
    **dict.fromkeys([".js", ".mjs", ".cjs", ".ts"], "node"),
}
_SHEBANG = re.compile(r"#! *\S*?(?:/env +(?:-\S+ +)*|/)([\w.+-]+)(?:\s|\Z)")
_SHELL_BLOCK = re.compile(r"^ *```(?:bash|sh|shell|zsh|console)\b[^\n]*\n(.*?)^ *```", re.M | re.S)
_COMMAND = re.compile(r"^ *(?:\$ +)?(?:sudo +)?([a-z][a-z\d_-]*)(?= +[^=\s]| *$)", re.M)
# The shell's own words, and programs that a project brings along.
_NO_PROGRAM = re.compile(
    r"if|then|else|elif|fi|for|while|do|done|case|esac|cd|export|source|set|echo|python|pytest|ruff|mypy"
)
_ONLINE_PROGRAMS = {"curl", "wget", "gh", "ssh", "scp", "npx", "uvx", "yt-dlp", "aws", "gcloud", "kubectl"}
_ONLINE_CODE = re.compile(
    r"^[ \t]*(?:import|from) +(?:requests|httpx|aiohttp|urllib\.request|http\.client|smtplib|yfinance)\b"
    r"|\burlopen\(|(?<![\w.])(?<!def )fetch\(|\baxios\b|^[^#\n]*\b(?:curl|wget) +[-\"'$h]",
    re.M,
)
_IMPORT = re.compile(r"^(?:import +(\w+)|from +(\w+)[\w.]* +import\b)", re.M)
_LONG_STRING = re.compile(r"(\"{3}|'{3}).*?\1", re.S)
_KEY = re.compile(
    r"(?:\$\{?|environ\[[\"']|process\.env\.)([A-Z][A-Z\d_]{0,60}_(?:API_KEY|TOKEN|SECRET|PASSWORD))\b"
)
_FOREIGN_TOOL = re.compile(
    r"\b(show_widget|skill_workshop|(?:image|music|video)_generate|x_search|session_status|mcp__\w+"
    r"|sessions_(?:list|history)|wiki_(?:apply|get|lint|search|status))\b"
    r"|`(browser|computer|lobster)`|\b(browser|canvas|nodes|gateway|tts|[Ll]obster)`? tool\b"
    r"|(?:^ *|`)(openclaw|clawhub) +[a-z]",
    re.M,
)
_FOREIGN_SUBJECT = re.compile(r"\b(?:TaskFlow|MCP)\b")  # not OpenClaw, which his own may just mention
_OWN_FILE = re.compile(r"(\{baseDir\}/|(?<![\w/.-]))((?:scripts|references)/[\w./-]*\w\.[a-z]{1,4})\b")


def runner_of(path: str, text: str) -> str:
    """The program that runs this file, if it is a script. Code among its examples or assets is none."""
    file = PurePosixPath(path)
    if file.name.startswith("test_") or file.parts[0] in ("assets", "examples", "references", "templates"):
        return ""
    shebang = _SHEBANG.match(text[:200])
    runner = shebang[1] if shebang else _RUNNERS.get(file.suffix.lower(), "")
    return "python3" if runner in ("python", "uv") else runner


def declared(gating: Mapping[str, Any], runners: Iterable[str]) -> Needs:
    requires = gating.get("requires") or {}
    if not isinstance(requires, dict):
        raise Refusal("metadata")
    systems = _listed(gating.get("os"))
    runners = set(runners)
    programs, any_program = _listed(requires.get("bins")), _listed(requires.get("anyBins"))
    return Needs(
        programs=_few([*("python3" if each == "python" else each for each in programs), *runners]),
        any_program=any_program,
        shell=bool(programs or any_program) and not runners,
        systems=() if "linux" in map(str.lower, systems) else systems,  # which every sandbox is
        variables=_few([*_listed(requires.get("env")), *_listed(gating.get("primaryEnv"))]),
        settings=_listed(requires.get("config")),
        network=bool(_ONLINE_PROGRAMS.intersection(programs)),
    )


def with_evident(needs: Needs, front: FrontMatter, scripts: Mapping[str, str], paths: list[str]) -> Needs:
    """`scripts` are their texts, by path."""
    shell, code = "\n".join(_SHELL_BLOCK.findall(front.body)), "\n".join(scripts.values())
    # The lines of a quoted argument, a continued command or a here-document are no commands.
    lines = re.sub(r"""(?s)\\\n|#[^\n]*|<<-?['"]?(\w{1,20}+).{0,2000}?\n\1\b|"[^"]*"|'[^']*'""", " ", shell)
    commands = set(_COMMAND.findall(lines))
    tools, online = {*needs.tools}, commands & _ONLINE_PROGRAMS
    if online and online <= {"curl", "wget"} and WEB_TOOL in front.body:  # it gives both ways
        tools, commands, online = tools | {WEB_TOOL}, commands - online, set()
    # Beside scripts, a command is taken for an example, unless it is a program that the skill asks for.
    runners = {runner_of(path, text) for path, text in scripts.items()}
    typed = (commands & {*needs.programs}) - runners if scripts else commands
    foreign = ["".join(groups) for groups in _FOREIGN_TOOL.findall(front.body)]
    named = (path for own, path in _OWN_FILE.findall(front.body) if own or len(paths) == 1)
    return replace(
        needs,
        programs=_few([*needs.programs, *(each for each in typed if _is_needed(each, needs))]),
        modules=_few(_imported(scripts, paths)),
        tools=_few(tools),
        shell=needs.shell or bool(typed),
        variables=_few([*needs.variables, *_KEY.findall(f"{shell}\n{code}")]),
        foreign_tools=_few(foreign or _FOREIGN_SUBJECT.findall(front.description)),
        files=_few(path for path in named if path not in paths),
        network=needs.network or bool(online or _ONLINE_CODE.search(code)),
    )


def _is_needed(command: str, needs: Needs) -> bool:
    """One that says which programs it needs is believed: the rest are for installing those, or examples."""
    return not (needs.programs or needs.any_program or _NO_PROGRAM.fullmatch(command))


def _imported(scripts: Mapping[str, str], paths: list[str]) -> set[str]:
    """Not what is imported inside a `try` or a function, which a script may do without."""
    python = (text for path, text in scripts.items() if runner_of(path, text).startswith("python"))
    own = {part.removesuffix(".py") for path in paths for part in path.split("/")}
    return (
        {"".join(each) for text in python for each in _IMPORT.findall(_LONG_STRING.sub("", text))}
        - own
        - sys.stdlib_module_names
    )


def _listed(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    names = [each.get("name") if isinstance(each, dict) else each for each in _as_list(value)]
    if not all(isinstance(each, str) for each in names):
        raise Refusal("metadata")
    return _few(map(str, names))


def _as_list(value: Any) -> list[Any]:
    return [*value] if isinstance(value, list | dict) else [value] if value else []


def _few(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({clip(name, 80) for name in names} - {""})[:MOST_OF_A_KIND])
