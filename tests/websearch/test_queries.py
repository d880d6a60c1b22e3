import pytest

from pilot.websearch.queries import LONGEST_QUERY, public_query


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/Maria Lopez")
    monkeypatch.setenv("LOGNAME", "mlopez")
    monkeypatch.setattr("socket.gethostname", lambda: "kestrel.office")
    (tmp_path / "secret plans" / "billing").mkdir(parents=True)
    return tmp_path / "secret plans"


@pytest.mark.parametrize(
    "private",
    [
        "{root}/billing/tax.py:12",
        "/home/Maria Lopez/notes.txt",
        "'/srv/Acme Corp/data'",
        "~/work/acme",
        "../acme/x",
        r"C:\Users\someone\app.py",
        "billing/rates",
        "acme/merger.py",
        "MLopez",
        "kestrel",
        "maria@acme.example",
        "deploy@buildbox",
        "postgres://me:word@db/acme",
        "10.2.3.4:5432",
        "[fd00::12]:80",
        "::1:5432",
        "db.acme.internal",
        "api.acme.com/v1/orders",
        "db-prod:5432",
        "[[REDACTED:API_KEY_1a2b]]",
    ],
)
def test_private_details_are_dropped(root, private):
    assert public_query(f"cannot open {private.format(root=root)} today", root) == "cannot open today"


@pytest.mark.parametrize(
    "query",
    [
        "AttributeError: module 'os.path' has no attribute 'foo' python 3.11.7",
        "Cannot find module '@types/node' react-dom/client react@18.2.0 vite@latest",
        "415 application/json I/O logger.info socket.io Node.js",
        "std::vector Foo::add error TS2345 </div>",
        "ошибка кодировки utf-8",
    ],
)
def test_what_makes_a_query_useful_stays(root, query):
    assert public_query(query, root) == query


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("in {root}/.venv/lib/site-packages/flask/app.py", "in flask app.py"),
        ("/usr/lib/x86_64/libssl.so.3 missing", "libssl.so.3 missing"),
        ("Pool(host='vault', port=443)", "Pool(host port=443)"),
        ('authentication failed for user "ana"', "authentication failed for user"),
        ("getaddrinfo ENOTFOUND vault", "getaddrinfo ENOTFOUND"),
        ("!!g two\nlines\x1b", "g two lines"),
        ("{root}", ""),
    ],
)
def test_the_public_part_is_kept(root, query, expected):
    assert public_query(query.format(root=root), root) == expected


@pytest.mark.parametrize("query", ["word " * 5000, "x" * 5000, "x" * 500 + "/y"], ids=range(3))
def test_a_query_is_bounded(root, query):
    assert 0 < len(public_query(query, root)) <= LONGEST_QUERY
