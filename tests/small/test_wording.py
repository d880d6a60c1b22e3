import pytest

from pilot.agents.small.examples import examples_in, headline

STDIN = "It reads standard input. "


def read(words):
    return [(list(run.args), run.stdin, run.output) for example in examples_in(words) for run in example.runs]


@pytest.mark.parametrize(
    ("words", "args", "output"),
    [
        ("A tip calculator. For example, `tip 50 20` prints `60.00`.", ["50", "20"], "60.00"),
        ('Make a slug: `slug "Hello, World!"` prints `hello-world`', ["Hello, World!"], "hello-world"),
        ("Example: `python3 main.py 3 4` should print 7.", ["3", "4"], "7"),
        ("Example: python main.py 3 4 prints 7.", ["3", "4"], "7"),
        ("Example: python main.py abc prints ABC.", ["abc"], "ABC"),
        ('Example: python main.py "a b" c prints 2.', ["a b", "c"], "2"),
        ("Print the greatest common divisor of 2 numbers. 12 18 gives 6.", ["12", "18"], "6"),
        ("The divisor of two numbers, e.g. 12 and 18 give 6.", ["12", "18"], "6"),
        ("The divisor of two numbers; gcd 12 18 -> 6", ["12", "18"], "6"),
        ("Kilometres to miles (for example, 10 gives 6.21).", ["10"], "6.21"),
        ("Negate a number: -2.5 becomes 2.5.", ["-2.5"], "2.5"),
        ("Multiply. It prints 12 for 3 and 4.", ["3", "4"], "12"),
        ('Shout. With the argument "good day", it prints "GOOD DAY".', ["good day"], "GOOD DAY"),
        ("Shout the user's text. Given 'it's late' it prints IT'S LATE.", ["it's late"], "IT'S LATE"),
        ("Shout. “good day” → “GOOD DAY”", ["good day"], "GOOD DAY"),
        ("Shout its argument. For example, good day becomes GOOD DAY.", ["good day"], "GOOD DAY"),
        ("Sort the arguments: `pear fig apple` prints `apple fig pear`.", ["pear", "fig", "apple"], "apple fig pear"),
        ("Sort the arguments: `sort pear fig` prints `fig pear`.", ["pear", "fig"], "fig pear"),
        ("Sort them. With the arguments `pear fig` it prints `fig pear`.", ["pear", "fig"], "fig pear"),
        ("Sort them. With the arguments pear fig it prints fig pear.", ["pear", "fig"], "fig pear"),
        ('Repeat a word. Given "ha" and 3, the output is "hahaha".', ["ha", "3"], "hahaha"),
        ("Square a number.\nInput: 9\nOutput: 81", ["9"], "81"),
        ("Square a number. Running it with 9 prints just 81, because 9 times 9 is 81.", ["9"], "81"),
        ("Count down.\n\n```\n$ countdown 2\n2\n1\n```", ["2"], "2\n1"),
        ("Count down: `countdown 3` prints 3, 2 and 1 on separate lines.", ["3"], "3\n2\n1"),
        ('It prints "even" or "odd" for a number. For example, 7 prints "odd".', ["7"], "odd"),
        ("Greet. With no arguments it prints `Hello`.", [], "Hello"),
    ],
)
def test_arguments(words, args, output):
    assert read(words) == [(args, "", output)]


@pytest.mark.parametrize(
    ("words", "stdin", "output"),
    [
        (STDIN + 'Given "the quick fox" it prints 3.', "the quick fox\n", "3"),
        (STDIN + "For example, the input `b a` gives `a b`.", "b a\n", "a b"),
        (STDIN + "For the lines 3, 10 and 7 it prints 10.", "3\n10\n7\n", "10"),
        (STDIN + "For example, given the three lines `b`, `a` and `b`, it prints `2`.", "b\na\nb\n", "2"),
        (STDIN + 'With "b\\na" on standard input, it prints "a\\nb".', "b\na\n", "a\nb"),
        ('Count words: `echo "a b" | count` prints 2.', "a b\n", "2"),
        ("Find the largest: `printf '1\\n2\\n' | python3 main.py` prints 2.", "1\n2\n", "2"),
    ],
)
def test_standard_input(words, stdin, output):
    assert read(words) == [([], stdin, output)]


@pytest.mark.parametrize(
    ("words", "args"),
    [
        ("Print the initials. For example, `ada lovelace` prints `AL`", ["ada lovelace"]),
        (
            "Print the initials of its arguments. For example, `ada king lovelace` prints `A. K. L.`",
            ["ada", "king", "lovelace"],
        ),
        ("Adapt a name to initials: `ada lovelace` prints `a.l.`", ["ada lovelace"]),
        ("Reverse a word: `rev hello` prints `olleh`.", ["hello"]),
        ("Greet someone: `greet Ada` prints `Hello, Ada`.", ["Ada"]),
    ],
)
def test_a_first_word_that_needs_no_question(words, args):
    [example] = examples_in(words, lambda first, _: pytest.fail(f"asked about {first}"))
    assert list(example.runs[0].args) == args


@pytest.mark.parametrize(
    ("line", "output"),
    [("ada lovelace", "2"), ("ada lovelace", "A. Lovelace"), ("mary-jane o'neil", "2"), ("ada lovelace 1815", "x")],
)
def test_a_first_word_in_doubt_is_the_users_to_settle(line, output):
    words = f"Work on its arguments: `{line}` prints `{output}`."
    for is_program in (False, True):
        [example] = examples_in(words, lambda *_, answer=is_program: answer)
        assert list(example.runs[0].args) == line.split()[is_program:]


def test_several_examples_in_one_sentence():
    words = "Leap years: for example, 2024 gives yes and 1900 gives no."
    assert read(words) == [(["2024"], "", "yes"), (["1900"], "", "no")]


def test_a_file_is_made_for_an_example_that_says_what_it_holds():
    [example] = examples_in('Count the words of a file. If it holds "a b", `count notes.txt` prints 2.')
    assert [(file.path, file.text) for file in example.files] == [("notes.txt", "a b\n")]
    assert example.runs[0].args == ("notes.txt",)


@pytest.mark.parametrize(
    "words",
    [
        "A tool that takes 2 numbers and prints their sum.",
        "Takes 2 numbers and prints sums with 2 decimals.",
        'A tool that reads a year and prints "leap" or "common".',
        'For multiples of 3 it prints "Fizz".',
        "Given a number, it prints the square.",
        "Given a number, print squares.",
        "A converter: it prints miles.",
        "Count the words of a file: `count notes.txt` prints 2.",
        "",
    ],
)
def test_a_rule_is_not_an_example(words):
    assert read(words) == []


def test_a_headline_leaves_out_the_asking_and_the_details():
    sentence = "Write me a tool that counts words, ignoring punctuation and anything in brackets."
    assert headline(sentence) == "A tool that counts words"
