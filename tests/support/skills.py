import io
import zipfile

from kingclaw.company.skills import loading, sources
from kingclaw.platform.secrets import Secrets

BODY = "# 品牌語氣\n\n句尾不用驚嘆號。\n"
ADDER = "import sys\nprint(sum(map(int, open(sys.argv[1]).read().split())))\n"


def skill_md(name="voice", description="品牌的語氣", more="", body=BODY):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(as_bytes(content))
    return path


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, as_bytes(each))
    return content.getvalue()


def loaded(main, others=None, **options):
    [source] = sources.in_file("folder.zip", zipped({"SKILL.md": main, **(others or {})}))
    return loading.load(source, Secrets().blank_file, **options)
