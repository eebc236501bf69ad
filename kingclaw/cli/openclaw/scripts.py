"""Tells by its look whether a job's words need a program to be run."""

import re

_RUNNER = r"(?:(?:ba|z)?sh|python[\d.]*|node|bun|deno|pwsh|powershell|uv run)"
_ENDING = r"\.(?:sh|bash|zsh|ps1|bat|py|[mc]?js|ts)(?![\w/]|\.\w)"
_ROOT = r"(?:~|\.{1,2}|\$\{?HOME\}?|/[\w.-]+|[A-Z]:)"
_RUN = r"[執执運运]行|跑|[啟启][動动]|呼叫|\b(?i:run|execute|launch|call)"
_VERB = rf"(?:{_RUN})(?:一下|[腳脚]本| the script)?[ :：`「]*"
_WORD_START = r"(?<![\w./:-])"
_FOLDERS = r"(?:[\w.-]+[/\\])"
# Neither the ticker 600519.sh nor the library Next.js.
_FILE = rf"(?!\d+\.sh|[A-Z]\w*\.js)[\w.-]+{_ENDING}"

_SCRIPT = "|".join(
    [
        rf"{_WORD_START}{_ROOT}[/\\]{_FOLDERS}*[\w.-]+{_ENDING}",
        rf"{_WORD_START}{_RUNNER} +{_FOLDERS}*[\w.-]+{_ENDING}",
        rf"{_VERB}{_FOLDERS}*{_FILE}",
        # With nothing before it: a shell's script, Python in a folder, or any in a folder for scripts.
        rf"{_WORD_START}(?:[\w-]+[/\\])*(?=[\w-]+\.(?:sh|bash|zsh|ps1|bat)){_FILE}",
        rf"{_WORD_START}(?:[\w-]+[/\\])+(?=[\w-]+\.py){_FILE}",
        rf"{_WORD_START}(?:[\w-]+[/\\])*(?:scripts?|bin|tools|skills|src)[/\\]{_FOLDERS}*{_FILE}",
    ]
)
# A program's name alone may be a subject, as in "docker news". It takes what only a command line has.
_COMMAND_LINE = "|".join(
    [
        r"(?:curl|wget|ssh|scp|rsync|ping) +(?:-|\S*[\w~][/:@.]\w)",
        r"git +(?:-|(?:pull|push|fetch|commit|add|clone|status|log|gc)\b)",
        r"(?:docker|podman|kubectl) +(?:-|(?:compose|ps|run|exec|pull|restart|system|get|apply|rollout)\b)",
        r"(?:npm|pnpm|yarn|pip3?|brew|apt|apt-get) +(?:-|(?:run|ci|install|update|upgrade)\b)",
        r"(?:sudo|systemctl|launchctl|npx|pg_dump|mysqldump|restic|rclone) +[a-z-]",
        r"(?:cd|ls|rm|cp|mv|df|du|tar|find|make|psql|openclaw) +(?:--?[A-Za-z]|[~.]*/)",
        r"[a-z][ -~]{0,200}?(?: && [a-z./~]| \| (?:grep|jq|tail|head|awk|sed|wc|tee|xargs|(?:ba)?sh)\b|2>&1)",
    ]
)
_NAMES_PROGRAM = re.compile(rf"{_SCRIPT}|{_WORD_START}(?:{_COMMAND_LINE})", re.ASCII)
_IS_COMMAND = re.compile(
    rf"{_RUNNER} +(?:-\w+ |\S+{_ENDING}|[~./$])|{_ROOT}[/\\]\S|#!/|{_COMMAND_LINE}", re.ASCII
)


def is_command(task: str) -> bool:
    return bool(_IS_COMMAND.match(task.lstrip("`")))


def names_program(task: str) -> bool:
    """Among other words, which may be worth keeping."""
    return bool(_NAMES_PROGRAM.search(task))
