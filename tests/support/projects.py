"""For tests on projects of the user's own."""

import subprocess

from tests.support import replies as say

DISCOUNT = say.write("discount.py", "RATE = 1\n")


def run(folder, command):
    """As the user would, outside Pilot."""
    ran = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def a_cure(path, wrong="max(prices)", right="sum(prices)"):
    return [say.diagnosis("It is wrong.", "Mend it"), say.fix(path, wrong, right), say.hunks(1), say.review()]


def a_change(*calls):
    return [say.requests("change: Add a discount"), say.built(*(calls or [DISCOUNT]))]


def outcomes(results):
    return {each["check"]: each["status"] for each in results}


def commands_asked_about(ran):
    return [each["detail"] for each in ran.events("answer") if each["asked"].startswith("Run this command?")]
