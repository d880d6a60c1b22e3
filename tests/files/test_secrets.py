import base64
import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.base.errors import Refused
from pilot.files.file import Change, File
from pilot.files.secrets.redactor import Secrets, is_secret_file, variable_names, variables, with_variable


def noise(length, seed="a"):
    return base64.b64encode(hashlib.shake_128(seed.encode()).digest(200), b"Qz").decode()[:length]


KEY, PROVIDER_KEY, PASSWORD = noise(32, "key"), noise(24, "provider"), "Tr0ub@dor&3"
TOKENS = [
    "sk-" + "proj-" + noise(48),
    "sk-" + "ant-api03-" + noise(90),
    "sk_" + "test_" + noise(24),
    "gh" + "p_" + noise(36),
    "AK" + "IA" + noise(16).upper(),
    "AI" + "za" + noise(35),
    "xo" + "xb-" + "2718281828-" + noise(24),
    "ey" + "J" + noise(20) + ".ey" + "J" + noise(30) + "." + noise(43),
]
KEY_LINES = [noise(64, "1"), noise(64, "2"), noise(22, "3") + "=="]
PEM = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----\n"])
ENV = f"""DB_PASSWORD=postgres
DEBUG=true
PORT=8000
MODEL=claude-sonnet-4-5-20250929
TOKEN_URL=https://example.com/oauth/token
SESSION_SECRET=sunflower
export SERVICE_KEY="{KEY}" # live
MAIL_PASS='{PASSWORD}'
DATABASE_URL=postgres://app:hunter22@db/app
# OLD_KEY={noise(30, "old")}
"""


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    root = tmp_path_factory.mktemp("app")
    (root / ".env").write_text(ENV)
    return Secrets.gather(root, [".env", "missing.pem"], [PROVIDER_KEY, "", "ollama", "not-needed"])


def adding(text, before=None):
    return Change("README.md", before and File(before.encode()), File(text.encode()))


def test_secret_files():
    secret = (
        ".env api/.env.local .ENV prod.env id_rsa tls/a.key a.pem .npmrc .pypirc .netrc .aws/credentials secrets.yml"
    )
    ordinary = ".env.example .env.local.sample .env.template id_rsa.pub secrets.py credentials.ts env.js .env/lib/a.py"
    assert [path for path in secret.split() if not is_secret_file(path)] == []
    assert [path for path in ordinary.split() if is_secret_file(path)] == []


@pytest.mark.parametrize(
    "value", [KEY, PROVIDER_KEY, PASSWORD, "Tr0ub%40dor%263", "hunter22", noise(30, "old"), *TOKENS]
)
@pytest.mark.parametrize("setting", ["{}", "a.py:3:x = '{}'", '{{"out": "a\\n{}\\n"}}', "\x1b[31m{}\x1b[0m"])
def test_values_are_redacted_and_restored(secrets, value, setting):
    text = setting.format(value)
    redacted = secrets.redact(text)
    assert value[-8:] not in redacted
    assert secrets.redact(redacted) == redacted
    assert secrets.restore(redacted + "\nmore", text) == text + "\nmore"


def test_printing_the_env_file_shows_only_its_settings(secrets):
    redacted = secrets.redact(ENV)
    assert redacted.splitlines()[:5] == ENV.splitlines()[:5]
    assert "SESSION_SECRET=[[REDACTED:SESSION_SECRET]]\n" in redacted
    assert "postgres://app:[[REDACTED:DATABASE_URL_PASSWORD]]@db/app" in redacted


@pytest.mark.parametrize(
    "text",
    [
        "import postgres  # a sunflower on port 8000, true; ollama is not-needed",
        'DB_PASSWORD = "postgres"',
        "postgres://postgres:postgres@db/x redis://:${PASSWORD}@host.io x://u:{password}@host.io",
        "http://localhost:3000/@vite/client https://host.io:8080?mail=a@b.io https://mailto:ann@host.io",
        "sk-" + "x" * 40,
        "sk-your-api-key-goes-here-1234",
        "sk-proj-YOUR_OPENAI_API_KEY_HERE",
        "API_KEY=your-key-here",
        "AK" + "IAIOSFODNN7EXAMPLE",
        '<div class="sk-folding-cube-spinner task-list-item-checkbox-2">',
        "token = generate_access_token_for_user(id)",
        "password: hashedPasswordFromDb2",
        "commit " + hashlib.sha1(b"").hexdigest(),
        "key.startswith('-----BEGIN PRIVATE" + " KEY-----')",
    ],
)
def test_ordinary_text_and_dummies_are_left_alone(secrets, text):
    assert secrets.redact(text) == text
    assert secrets.leaks(adding(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        PEM,
        json.dumps({"private_key": PEM}),
        PEM.replace("\n", "\r\n"),
        "".join(f"key.txt:{n}: {line}\n" for n, line in enumerate(PEM.splitlines())),
        PEM[:162],
    ],
    ids=["plain", "json", "crlf", "searched", "cut off"],
)
def test_private_keys(text):
    redacted = Secrets().redact(text)
    assert not any(line[:20] in redacted for line in KEY_LINES)
    assert redacted.count("\n") == text.count("\n")
    assert Secrets().restore(redacted, text) == text
    assert len(Secrets().leaks(adding(text))) == 1


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".npmrc", "//host.test/:_authToken={}\n"),
        (".pypirc", "[a]\nusername = me\npassword = {}\n"),
        (".netrc", "machine a login me password {}\n"),
        (".pgpass", "db:5432:*:me:{}\n"),
        (".git-credentials", "https://me:{}@host.test\n"),
        ("credentials.json", '{{"web": {{"client_secret": "{}"}}}}'),
        ("secrets.yml", "db:\n  password: {}\n"),
        ("credentials.csv", "User name,Password\nme,{}\n"),
        ("master.key", "{}\n"),
        (".env", "A='unclosed\nDB_PASSWORD={}\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_values_are_learned_from_each_kind_of_file(tmp_path, path, content, encoding):
    (tmp_path / path).write_text(content.format("c0rrect-h0rse"), encoding)
    assert "h0rse" not in Secrets.gather(tmp_path, [path], []).redact("got c0rrect-h0rse")


@pytest.mark.parametrize("value", ["my-pass-2024", "k{9}Zq!x", "$ecret99", "Test123456789"])
def test_a_real_password_may_resemble_a_dummy(tmp_path, value):
    (tmp_path / ".env").write_text(f"DB_PASS='{value}'\nAPI_KEY=your-key-goes-right-here\n")
    redacted = Secrets.gather(tmp_path, [".env"], []).redact(f"{value} your-key-goes-right-here")
    assert redacted == "[[REDACTED:DB_PASS]] your-key-goes-right-here"


def test_a_placeholder_says_nothing_about_a_password():
    assert Secrets().redact("x://me:hunter22@host.io") == Secrets().redact("x://me:tulip777@host.io")


@pytest.mark.parametrize("original", [None, "", f"other = '{TOKENS[0]}'"])
def test_a_placeholder_is_refused_in_any_other_file(secrets, original):
    with pytest.raises(Refused, match="not in this file"):
        secrets.restore(secrets.redact(KEY), original)


def test_a_placeholder_for_two_values_is_refused():
    text = "x://me:hunter22@host.io x://me:tulip777@host.io"
    with pytest.raises(Refused, match="several"):
        Secrets().restore(Secrets().redact(text), text)


def test_a_file_may_already_mention_a_placeholder(secrets):
    assert secrets.restore("See [[REDACTED:NAME]]!", "[[REDACTED:NAME]]") == "See [[REDACTED:NAME]]!"


def test_only_added_secrets_are_leaks(secrets):
    text = f"{TOKENS[3]}\n\n{KEY}\n{TOKENS[0]}\nx://me:tulip777@localhost\nx://me:tulip777@db.host.io\n"
    assert secrets.leaks(adding(text, before=f"# Keys\n{TOKENS[3]}\n")) == [
        "README.md, line 3: the value of SERVICE_KEY from .env",
        "README.md, line 4: an API key",
        "README.md, line 6: a password in a URL",
    ]
    assert secrets.leaks(adding(text).reversed()) == []


@pytest.mark.parametrize("data", [b"\0\1" + KEY.encode(), KEY.encode("utf-16"), b"\xb3\xf3 " + KEY.encode()])
def test_leaks_are_found_in_any_encoding(secrets, data):
    assert len(secrets.leaks(Change("a", None, File(data)))) == 1


@given(
    st.lists(st.sampled_from([KEY, PASSWORD, *TOKENS, PEM, " ", "\n", "token=", "://a:", "@b.io", "]]"]), max_size=6)
)
def test_redaction_is_complete_and_idempotent(secrets, parts):
    redacted = secrets.redact("".join(parts))
    assert KEY not in redacted
    assert PASSWORD not in redacted
    assert secrets.redact(redacted) == redacted


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, b"A=new\n"),
        (b"# caf\xe9\r\nB=1", b"# caf\xe9\r\nB=1\r\nA=new\r\n"),
        (b"\xef\xbb\xbfA=\nAB=2\n", b"\xef\xbb\xbfA=new\nAB=2\n"),
        (b"B=1\n\nexport A = 'x #y' # why\n", b"B=1\n\nexport A = new # why\n"),
        (b"A= # why\n", b"A= new # why\n"),
        (b'A="1\n2"\nB="\nA=3"\nA=4', b'A=new\nB="\nA=3"\nA=new'),
        (b"#A=1\nnot a variable\n", b"#A=1\nnot a variable\nA=new\n"),
    ],
)
def test_setting_a_variable_keeps_all_other_bytes(before, after):
    assert with_variable(before, "A", "new") == after


@given(st.text("a '\"\\\n\r#=é") | st.text('a "$`#'))
def test_any_value_reads_back(value):
    content = with_variable(with_variable(b"A=1\nB='2'\n", "A", value), "C", value)
    assert variables(content) == {"A": value, "B": "2", "C": value}
    assert variable_names(content) == ["A", "B", "C"]


@pytest.mark.parametrize(("name", "value"), [("A\nB", "1"), ("1A", "1"), ("A", "it's $(x)"), ("A", "\0")])
def test_unsafe_variables_are_refused(name, value):
    with pytest.raises(Refused):
        with_variable(None, name, value)
