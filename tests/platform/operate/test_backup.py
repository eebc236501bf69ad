import os
import shutil
import zipfile
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import psycopg
import pytest

from kingclaw.cli.backup import is_due
from kingclaw.errors import BadInput, Conflict
from kingclaw.platform.log import migrate
from kingclaw.platform.log.backup import Backup, write_backup
from tests.support.shell import Shell


def contents(url):
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        return {t: sorted(connection.execute(f"SELECT t::text FROM {t} AS t").fetchall()) for (t,) in tables}


@pytest.fixture
def new_database(stack, database_url):
    name = psycopg.conninfo.conninfo_to_dict(database_url)["dbname"] + "_new"
    with psycopg.connect(database_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE template0")
        yield psycopg.conninfo.make_conninfo(database_url, dbname=name)
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def save(servers, tmp_path):
    async def save(files=None):
        with (tmp_path / "saved.zip").open("wb") as file:
            await write_backup(servers.database_url("backup"), file, files or {})
        return Path(file.name)

    return save


async def restore(path, url):
    with Backup.open(path) as backup:
        backup.files()
        return await backup.restore(url)


async def test_a_backup_restored_to_an_empty_home_resumes_a_pending_approval_with_a_warning(
    idle_office, kingclaw, tmp_path
):
    office = idle_office
    office.write("personas/creative.md", "你是創意。")
    await office.start("memory", "ceo", "agents")
    [approval] = (await office.quant()).approvals
    saved = await kingclaw.json("backup", "backups")
    await office.client.approve(approval.id)

    new = Shell({"KINGCLAW_HOME": str(tmp_path / "new")}, tmp_path)
    assert (await new.json("restore", saved["file"]))["open_flows"] == [approval.flow]
    assert (tmp_path / "new/personas/creative.md").read_text() == "你是創意。"
    assert "可能已經執行" in await new.text("approvals", "show", approval.id)
    decided = await new.json("approvals", "approve", approval.id)
    assert (decided["status"], decided["hash"]) == ("approved", approval.hash)


async def test_every_table_comes_back_but_what_would_replay_discord(
    idle_office, database_url, new_database, save
):
    await idle_office.start("memory", "ceo", "scheduler", "agents")
    await idle_office.spawn("secretary", "Tabs\t, \\N, and 台積電\n.")
    await idle_office.stop()
    post = "INSERT INTO discord_posts (key, place, post) VALUES (%s, '', '') RETURNING sequence"
    with psycopg.connect(database_url) as old:
        old.execute("INSERT INTO discord_cursors VALUES (0, 1)")
        old.execute(post, ["first"])
    await migrate.migrate(new_database)  # as `doctor` would have
    assert await restore(await save(), new_database) == []

    before, after = contents(database_url), contents(new_database)
    assert {table for table in before if before[table] != after[table]} == {"migrations", "discord_cursors"}
    assert after["events"] and not after["discord_cursors"]
    with psycopg.connect(new_database) as new:
        assert new.execute(post, ["second"]).fetchone() == (2,)
        with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
            new.execute("DELETE FROM events")


async def test_a_backup_of_an_older_release_is_migrated_and_one_of_a_newer_is_refused(
    save, new_database, tmp_path, monkeypatch
):
    path, ours = await save(), migrate.MIGRATIONS
    monkeypatch.setattr(migrate, "MIGRATIONS", ours[:-1])
    with pytest.raises(BadInput, match="newer release"):
        await restore(path, new_database)
    (later := tmp_path / "999_later.sql").write_text("CREATE TABLE later AS SELECT * FROM writers")
    monkeypatch.setattr(migrate, "MIGRATIONS", [*ours, later])
    await restore(path, new_database)
    assert contents(new_database)["later"] == contents(new_database)["writers"] != []


async def test_a_company_with_events_is_never_overwritten(office, save, database_url):
    path = await save()
    await office.client.pause()
    with pytest.raises(Conflict, match="already has events"):
        await restore(path, database_url)
    assert len(await office.events("company.paused")) == 1


HEADER_BYTES = {"version": (6, 255), "encrypted": (8, 1), "method": (10, 99), "another method": (10, 12)}


@pytest.mark.parametrize("harm", ["cut short", "one byte", "another zip", "a path outside", *HEADER_BYTES])
async def test_a_bad_backup_restores_nothing(save, new_database, harm):
    path = await save({"../outside.toml": b""} if harm == "a path outside" else {})
    content = bytearray(path.read_bytes())
    if harm == "one byte":
        content[content.index(b"tables/writers") + 50] ^= 0xFF
    if harm in HEADER_BYTES:
        offset, value = HEADER_BYTES[harm]
        content[content.index(b"PK\1\2") + offset] = value
    path.write_bytes(content[:-100] if harm == "cut short" else content)
    if harm == "another zip":
        zipfile.ZipFile(path, "w").close()
    with pytest.raises(BadInput, match="backup"):
        await restore(path, new_database)
    assert contents(new_database) == {}


async def test_a_company_file_with_a_damaged_name_is_not_passed_over(save, new_database):
    path = await save({"company.toml": b""})
    path.write_bytes(b"bompany/".join(path.read_bytes().rsplit(b"company/", 1)))
    with pytest.raises(BadInput, match="damaged"):
        await restore(path, new_database)


async def test_a_backup_that_was_unpacked_and_zipped_again_has_the_same_files(save, tmp_path):
    files = {"personas/creative.md": b"Be brief."}
    shutil.unpack_archive(await save(files), tmp_path / "unpacked")
    with Backup.open(Path(shutil.make_archive(tmp_path / "again", "zip", tmp_path / "unpacked"))) as backup:
        assert backup.files() == files


async def test_a_mistake_in_a_company_file_stops_neither_command(
    idle_office, kingclaw, new_database, tmp_path
):
    idle_office.write("company.toml", "language = ")
    said = (await kingclaw("backup", tmp_path / "backups")).err
    [saved] = (tmp_path / "backups").iterdir()
    assert str(saved) in said and "company.toml" in said
    kingclaw.environ["KINGCLAW_DATABASE_URL"] = new_database
    assert "the database is restored, but" in (await kingclaw("restore", saved)).err
    assert contents(new_database)["writers"]


async def test_old_backups_go_only_once_a_new_one_is_whole(kingclaw, servers, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    others = ["kingclaw-20200101T000000Z.zip", "kingclaw-20200102T000000Z.zip", "kingclaw-mine.zip"]
    for name in others:
        (folder / name).touch()
    kingclaw.environ["KINGCLAW_DATABASE_URL"] = servers.database_url("agents")
    assert "kingclaw_backup" in (await kingclaw("backup", folder, "--keep", 1)).err
    assert sorted(path.name for path in folder.iterdir()) == others
    kingclaw.environ["KINGCLAW_DATABASE_URL"] = servers.database_url("backup")
    new = Path((await kingclaw.json("backup", folder, "--keep", 2))["file"])
    assert {path.name for path in folder.iterdir()} == {*others[1:], new.name}
    assert new.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("last", "now", "due"),
    [("01 04:00", "02 03:59", False), ("01 04:00", "02 04:00", True), ("01 03:00", "02 01:00", True)],
)
def test_a_nightly_backup_is_due_at_four_or_as_soon_after_as_we_run(last, now, due):
    last, now = (
        datetime.fromisoformat(f"2026-01-{t}").replace(tzinfo=ZoneInfo("Asia/Taipei")) for t in (last, now)
    )
    assert is_due(last, now) == due


async def test_a_backup_has_the_tools_and_no_secret_and_a_restore_leaves_the_secrets_alone(
    idle_office, kingclaw, new_database, tmp_path
):
    home, secret = idle_office.settings.home, "OTHER=hunter2-hunter2\n"
    tools = {"tools/_rates.py", "tools/_data/rates.csv"}
    copies = [
        "secrets.env",
        "secrets.env~",
        "secrets.env.md",
        ".draft-x",
        "tools/secrets.env.bak",
        "tools/.env",
    ]
    for name in [*tools, "tools/__pycache__/_rates.pyc", *copies]:
        idle_office.write(name, secret if name in copies else "")
    (home / "secrets.env").chmod(0o600)
    (home / "tools/keys.txt").symlink_to(home / "secrets.env")
    with (home / "tools/huge.bin").open("wb") as huge:
        huge.truncate(2**27)
    saved = await kingclaw.json("backup", "backups")
    with Backup.open(tmp_path / saved["file"]) as backup:
        assert backup.files().keys() == {"company.toml", *tools}
    assert saved["files_left_out"] == ["tools/huge.bin"]

    with zipfile.ZipFile(tmp_path / saved["file"], "a") as archive:
        archive.writestr("company/secrets.env", "OTHER=from-a-backup\n")
    kingclaw.environ["KINGCLAW_DATABASE_URL"] = new_database
    shutil.rmtree(home / "tools")
    assert (await kingclaw.json("restore", saved["file"]))["files_not_restored"] == []
    assert (home / "secrets.env").read_text() == secret and (home / "tools/_data/rates.csv").exists()


async def test_no_file_stops_a_backup_and_a_restored_tool_can_be_run(
    idle_office, kingclaw, new_database, tmp_path
):
    home, new = idle_office.settings.home, tmp_path / "new"
    kingclaw.environ["KINGCLAW_LANGUAGE"] = "en"
    idle_office.write("notes.md", "筆記" * 50_000)
    idle_office.write("tools/send.sh", "#!/bin/sh\n")
    (home / "tools/send.sh").chmod(0o755)
    (home / "tools/_lib").symlink_to(tmp_path)
    (home / "tools/_gone").symlink_to(tmp_path / "gone")
    with (home / "huge.md").open("wb") as huge:
        huge.truncate(2**27)
    saved = await kingclaw.json("backup", "backups")
    assert sorted(saved["files_left_out"]) == ["huge.md", "tools/_gone", "tools/_lib"]

    kingclaw.environ |= {"KINGCLAW_DATABASE_URL": new_database, "KINGCLAW_HOME": str(new)}
    ran = await kingclaw("restore", saved["file"])
    assert ran.code == 0 and "kingclaw setup" in ran.err
    assert (new / "notes.md").read_text() == "筆記" * 50_000
    assert os.access(new / "tools/send.sh", os.X_OK) and not os.access(new / "notes.md", os.X_OK)


async def test_an_earlier_backup_does_not_undo_who_may_write(save, new_database, database_url):
    with psycopg.connect(database_url) as old:
        old.execute("DELETE FROM writers WHERE kind = 'problem'")
    await migrate.migrate(new_database)
    writers = contents(new_database)["writers"]
    await restore(await save(), new_database)
    assert contents(new_database)["writers"] == writers


async def test_he_is_told_while_the_nightly_backup_fails(idle_office, kingclaw, tmp_path):
    (tmp_path / "blocked").touch()
    await kingclaw.serve("backup", "blocked/backups", "--nightly")
    assert "blocked" in (await idle_office.until("problem.opened")).body.problem.details["reason"]
    await kingclaw.serve("backup", "backups", "--nightly")
    assert (await idle_office.until("problem.closed")).body.problem.kind == "backup_failed"
