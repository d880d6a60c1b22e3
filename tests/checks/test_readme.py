"""Which of a README's lines are followed, and which need no further consent."""

import pytest

from pilot.checks.readme import Steps, Unfollowable, is_form_of, steps_in
from pilot.schema.checks import Stack

WEB = Stack(install="npm install", run="npm start", test="npm test", serves=True)
ADDRESS = "\nOpen <http://localhost:3000/home>."


@pytest.mark.parametrize(
    ("readme", "commands"),
    [
        ("```\nsrc/\n```\n```sh\nnpm install\n```\n1. Go:\n   ```bash\n   npm start\n   npm test\n   ```", None),
        ("```console\n$ git clone URL\n$ cd app\n$ npm install\nadded 3\n$ npm start\n```", None),
        ("```\n# First\nnpm install\n\nnpm start\n```\n```\nrm -r data\n```", None),
        ("```sh\nnode \\\n  a.js\n```\n```sh\nnpm test\n```", ("node \\\n  a.js",)),
        (
            "```sh\ncat > a <<END\nit's\nEND\nfor a in b; do\n:\ndone\n```",
            ("cat > a <<END\nit's\nEND", "for a in b; do\n:\ndone"),
        ),
    ],
)
def test_the_steps_end_with_the_start_of_the_app(readme, commands):
    assert steps_in(readme + ADDRESS, WEB) == Steps(commands or ("npm install", "npm start"), 3000, "/home")


@pytest.mark.parametrize(
    ("readme", "fault"),
    [
        ("Just run it.", "no shell block"),
        ("```sh\nnpm start\n```", "no address"),
        ("```sh\nPORT=8000 npm start\n```" + ADDRESS, "sets PORT to 8000"),
    ],
)
def test_what_a_stranger_would_miss_is_named(readme, fault):
    with pytest.raises(Unfollowable, match=fault):
        steps_in(readme, WEB)


def test_a_line_that_only_names_the_apps_file_does_not_start_it():
    steps = steps_in(f"```sh\nchmod +x ./serve.sh\n./serve.sh\nls\n```{ADDRESS}", WEB.but(run="sh ./serve.sh"))
    assert steps.commands == ("chmod +x ./serve.sh", "./serve.sh")


def test_only_a_port_and_plain_arguments_may_be_added_to_an_approved_command():
    plain = ["npm start", "PORT=80 npm start", "export PORT=80 && npm start -- 'a;b' \"c d\" $PORT  # it's (fine)"]
    more = ["; ls", " && ls", " | sh", " > a", " $(ls)", ' "`ls`"', "\nls", "le", " a#; ls", " # a\nls", " \\'; ls #'"]
    assert all(is_form_of(each, "npm start") for each in plain)
    assert not any(is_form_of(f"npm start{each}", "npm start") for each in more)
    assert not is_form_of("PATH=. npm start", "npm start")
