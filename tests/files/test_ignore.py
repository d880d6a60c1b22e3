"""Ignore files as people save them, and the search for secret files that they hide."""

import os
import unicodedata

import pytest

from pilot.files.file import File
from pilot.files.ignore import Ignore, inherited_rules
from pilot.files.scan import Scanner
from pilot.files.secrets.places import secret_files

SAVED = [
    *(("privé", each) for each in ("utf-8", "utf-8-sig", "cp1252", "cp850", "mac-roman", "utf-16", "utf-32")),
    *(("privé", each) for each in ("utf-16-le", "utf-16-be")),
    *(("тайна", "cp1251"), ("тайна", "utf-16"), ("poufałe", "cp1250"), ("機密表", "cp932"), ("机密", "gbk")),
]


@pytest.mark.parametrize(("name", "encoding"), SAVED)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rules_are_read_in_any_usual_encoding(tmp_path, name, encoding, end):
    data = f"{name}/{end}*.log{end}!kept.log{end}".encode(encoding)
    (tmp_path / "outer").write_bytes(data)
    outer = inherited_rules([(tmp_path / "outer", "."), (tmp_path / "outer", "app")])
    inner = (Ignore({rules: File(data)}.get) for rules in (".gitignore", ".pilotignore"))
    paths = [f"{name}/a", unicodedata.normalize("NFD", f"{name}/a"), "a.log", "kept.log", "src/a"]
    for ignore in (*inner, Ignore({}.get, outer)):
        assert list(map(ignore.covers, paths)) == [True, True, True, False, False]


def test_a_line_that_powershell_appended_counts():
    ignore = Ignore({".pilotignore": File("déjà/\r\n".encode() + "privé/\r\n".encode("utf-16-le"))}.get)
    assert list(map(ignore.covers, ["déjà/a", "privé/a", "src/a"])) == [True, True, False]


def test_no_gitignore_uncovers_what_a_pilotignore_names():
    assert Ignore({".pilotignore": File(b"*.csv"), "data/.gitignore": File(b"!*.csv")}.get).covers("data/a.csv")


def test_the_search_for_secret_files_is_bounded(tmp_path, monkeypatch):
    root = tmp_path / "mono/apps/shop"
    wanted = ["../../.env", "../../secrets/ci.env", "out/deep/.env", "secrets/db_password", "secrets/eu/prod.env"]
    others = ["../../.git/x", "../../../.env", "node_modules/a/.env", "env/pyvenv.cfg", "env/a/b.pem"]
    crowd = [*(f"data/{n}" for n in range(600)), *(f"tiles/{n}/{m}/x" for n in range(20) for m in range(20))]
    for path in (*wanted, *others, *crowd):
        file = root.joinpath(path).resolve()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (root / ".gitignore").write_text("secrets/\ndata/\ntiles/\nout/\n")
    scan, listed, scandir = Scanner(root, keep=lambda _: None).scan(), [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(str(folder)) or scandir(folder))
    assert secret_files(root, scan) == wanted
    assert len(listed) < 210
    assert not [folder for folder in listed if "node_modules" in folder]
