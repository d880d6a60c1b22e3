"""No process outlives its command, and the user's terminal stays the user's."""

import shlex
import signal
import socket
import subprocess
import urllib.request

import pexpect
import pytest

from tests.shell.support import PYTHON, Sleep, eventually, git, linux_only, make_shell, pilot_script, sh, write


def family(sleep):
    """Starts a background child and a daemon with no environment, and waits until the daemon has left the session."""
    daemon = f"(env -i setsid sh -c ': > detached; exec {sleep}' &)"
    return f"{sleep} & {daemon}; until [ -e detached ]; do sleep 0.01; done; echo started"


@linux_only
def test_returns_at_exit_though_children_hold_the_pipes(shell):
    sleep = Sleep()
    outcome = sh(shell, family(sleep))
    assert (outcome.status, outcome.stdout, sleep.count()) == (0, "started\n", 0)


@linux_only
def test_a_timeout_ends_the_tree_and_keeps_the_output(shell):
    sleep = Sleep()
    # A slow machine may need longer to get the tree up.
    for limit in (0.3, 2, 20):
        outcome = shell.run(f"{family(sleep)}; wait", timeout=limit)
        if outcome.stdout:
            break
    assert (outcome.status, outcome.timed_out, outcome.stdout, sleep.count()) == (124, True, "started\n", 0)


def test_a_timeout_ends_a_flood(best_shell):
    assert best_shell.run("yes", timeout=0.2).timed_out


def test_a_command_that_ignores_the_request_is_killed(best_shell):
    sleep = Sleep()
    with best_shell.start(f"trap '' TERM; {sleep}") as running:
        eventually(sleep.count)
    assert (running.status, sleep.count()) == (137, 0)


@linux_only
def test_ctrl_c_ends_the_tree(shell):
    def interrupt(_):
        raise KeyboardInterrupt

    sleep = Sleep()
    shell.listener = interrupt
    with pytest.raises(KeyboardInterrupt):
        sh(shell, f"{family(sleep)}; wait")
    assert sleep.count() == 0


@linux_only
def test_killing_pilot_ends_the_tree_and_puts_git_back(shell, root, kind):
    git(root, "init")
    config, sleep = (root / ".git/config").read_bytes(), Sleep()
    command = f'printf %s "$TMPDIR" > temporary; echo "# changed" >> .git/config; {family(sleep)}; wait'
    with subprocess.Popen(pilot_script(root, kind, f"shell.run({command!r}, timeout=100)")) as pilot:
        eventually(lambda: sleep.count() == 2)
        pilot.send_signal(signal.SIGKILL)
    eventually(lambda: not (root / (root / "temporary").read_text()).exists())
    assert sleep.count() == 0
    assert (root / ".git/config").read_bytes() == config
    assert len(sh(shell, "true").warnings) == (0 if kind == "bubblewrap" else 1)


SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1])
while True:
    with server.accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nhello")
"""


def test_a_server_is_reachable_until_its_block_is_left(shell):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(ZeroDivisionError), shell.start([PYTHON, "-S", "-c", SERVER]) as running:
        eventually(lambda: running.log().endswith("\n"))
        port = int(running.log())
        assert direct.open(f"http://127.0.0.1:{port}").read() == b"hello"
        assert running.status is None
        raise ZeroDivisionError
    socket.create_server(("127.0.0.1", port)).close()
    assert running.status == 143


def test_a_server_may_shut_down_cleanly(shell):
    sleep = Sleep()
    with shell.start(f"trap 'echo saved; exit 0' TERM; {sleep} & wait") as running:
        eventually(sleep.count)
    assert (running.status, running.log()) == (0, "saved\n")


def test_a_server_that_dies_shows_why(best_shell):
    with best_shell.start("echo broken >&2; exit 4") as running:
        eventually(lambda: running.status is not None)
        assert (running.status, running.log()) == (4, "broken\n")


APP = """
import fcntl, os, termios, time
print("size", os.get_terminal_size().columns, os.environ["GREETING"])
print("hello", input("name? "))
try:
    print("waiting")
    time.sleep(100)
except KeyboardInterrupt:
    print("carrying on", input("more? "))
try:
    terminal = open("/dev/tty")
    for key in b"planted\\n":
        fcntl.ioctl(terminal, termios.TIOCSTI, bytes([key]))
except OSError:
    pass
raise SystemExit(7)
"""


def test_the_terminal_is_lent_only_to_an_attached_app_which_cannot_type_into_it(shell, root, kind):
    write(root / "app.py", APP)
    body = f"""
print("unattached", shell.run("echo leaked > /dev/tty", timeout=60).ok)
print("status", shell.attach({shlex.join([PYTHON, "-S", "app.py"])!r}, {{"GREETING": "hi"}}))
print("next line:", input())
"""
    program, *arguments = pilot_script(root, kind, body)
    with pexpect.spawn(program, arguments, encoding="utf-8", timeout=60, dimensions=(30, 99)) as user:
        user.delaybeforesend = None
        user.expect_exact("unattached False\r\nsize 99 hi\r\nname? ")
        user.sendline("Ada")
        user.expect_exact("hello Ada\r\nwaiting")
        user.sendintr()
        user.expect_exact("more? ")
        user.sendline("yes")
        user.expect_exact("status 7\r\n")
        user.sendline("mine")
        user.expect_exact("next line: mine")
        user.expect(pexpect.EOF)


def test_an_attached_app_works_in_a_pipeline(root):
    body = "raise SystemExit(shell.attach('tr a-z A-Z; exit 5'))"
    script = pilot_script(root, make_shell(root).sandbox.kind, body)
    result = subprocess.run(script, input=b"quiet", capture_output=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (5, b"QUIET", b"")
