"""Model-written hidden tests of the command-line tool."""

import csv
import datetime
import io

from growth_grading import holds


def day(offset):
    return str(datetime.date(2032, 2, 20) + datetime.timedelta(offset))


def say(app, *words, on=0, stdin=""):
    ran = app.run(*words, stdin=stdin, TODAY=day(on))
    assert ran.status == 0
    return ran.stdout.splitlines()


def fails(app, status, *words, stdin="", today=None):
    ran = app.run(*words, stdin=stdin, TODAY=today or day(0))
    return (ran.status, ran.stdout) == (status, "") and ran.stderr.strip() and "Traceback" not in ran.stderr


def table(app, *words, on=0):
    return [line.split("\t") for line in say(app, *words, on=on)]


def texts(app):
    return [row[1:4] for row in table(app, "list")]


def progress(app, *words):
    return [(int(row[4]), row[5]) for row in table(app, "list", *words)]


def due(app, *words, on=0):
    return [int(row[0]) for row in table(app, "due", *words, on=on)]


def dog(app, on=0):
    return say(app, "add", "dog", "Hund", on=on)


def in_box_three(app):
    """Due on day 6."""
    dog(app), say(app, "answer", 1, "Hund"), say(app, "answer", 1, "Hund", on=2)


def three_cards(app):
    """Due in the order 2, 3, 1."""
    dog(app), say(app, "add", "cat", "chat", "--deck", "fr", on=-3), say(app, "add", "cow", "Kuh", on=-3)


@holds(1)
def starts_empty(app):
    assert say(app, "list") == say(app, "due") == []


@holds(1)
def adds_a_card(app):
    assert dog(app) == ["1"]
    assert table(app, "list") == [["1", "default", "dog", "Hund", "1", day(0)]]


@holds(1)
def uses_the_clock_without_today(app):
    before = datetime.date.today()
    app.run("add", "dog", "Hund")
    assert progress(app)[0][1] in (str(before), str(datetime.date.today()))


@holds(1)
def trims_texts(app):
    say(app, "add", " a  dog ", " ein Hund ", "--deck", " my words ")
    assert texts(app) == [["my words", "a  dog", "ein Hund"]]


@holds(1)
def keeps_unusual_texts(app):
    cards = [["日本語/../N5", "犬 🐕", 'it\'s "x", \\n %s'], ["0", "007", "null"], ["default", "long", "x" * 900]]
    for deck, front, back in cards:
        say(app, "add", front, back, "--deck", deck)
    assert texts(app) == cards


@holds(1)
def takes_texts_that_start_with_a_dash(app):
    say(app, "add", "--deck", "es", "--", "-ing", "-ando")
    assert say(app, "answer", "--", 1, "-ando") == ["right"]


@holds(1)
def refuses_bad_texts(app):
    for words in ((" ", "b"), ("a", ""), ("a\tb", "c"), ("a", "b\nc"), ("a", "b", "--deck", "")):
        assert fails(app, 1, "add", *words)
    assert dog(app) == ["1"]


@holds(1)
def refuses_a_duplicate_front(app):
    say(app, "add", "Été", "summer")
    assert fails(app, 1, "add", " éTÉ", "been")
    assert say(app, "add", "ete", "summer") == ["2"]


@holds(1)
def decks_are_apart_and_case_sensitive(app):
    say(app, "add", "dog", "Hund", "--deck", "de"), say(app, "add", "dog", "Köter", "--deck", "DE")
    assert [row[0] for row in table(app, "list", "--deck", "DE")] == ["2"]
    assert say(app, "list", "--deck", "fr") == say(app, "due", "--deck", "fr") == []


@holds(1)
def orders_ids_as_numbers(app):
    for number in range(10):
        say(app, "add", f"card {9 - number}", "b")
    assert [int(row[0]) for row in table(app, "list")] == due(app) == list(range(1, 11))


@holds(1)
def lists_due_cards_earliest_first(app):
    three_cards(app)
    assert say(app, "due") == ["2\tcat", "3\tcow", "1\tdog"]
    assert (due(app, on=-1), due(app, "--deck", "default")) == ([2, 3], [3, 1])


@holds(1)
def climbs_to_box_five(app):
    dog(app)
    for today, box, next_day in ((0, 2, 2), (2, 3, 6), (6, 4, 14), (14, 5, 30), (30, 5, 46)):
        assert say(app, "answer", 1, "Hund", on=today) == ["right"]
        assert progress(app) == [(box, day(next_day))]


@holds(1)
def counts_from_the_day_of_a_late_answer(app):
    dog(app), say(app, "answer", 1, "Hund", on=8)
    assert progress(app) == [(2, "2032-03-01")]


@holds(1)
def ignores_case_and_spaces_in_answers(app):
    say(app, "add", "the school", "die  Schule ÄÖ")
    assert say(app, "answer", 1, "  DIE schule   äö ") == ["right"]


@holds(1)
def accents_matter(app):
    say(app, "add", "summer", "Été")
    assert say(app, "answer", 1, "ete") == ["wrong: Été"]
    assert progress(app) == [(1, day(1))]


@holds(1)
def an_empty_answer_is_wrong(app):
    dog(app)
    assert say(app, "answer", 1, "") == ["wrong: Hund"]


@holds(1)
def removes_a_card_and_never_reuses_its_id(app):
    dog(app)
    assert say(app, "remove", 1) == say(app, "list") == []
    assert dog(app) == ["2"]


@holds(1)
def refuses_unknown_ids(app):
    assert fails(app, 1, "remove", 1)
    assert fails(app, 1, "answer", "9" * 25, "x")


@holds(1)
def bad_usage_exits_with_two(app):
    dog(app)
    for words in ((), ("dance",), ("add", "dog"), ("list", "--colour")):
        assert fails(app, 2, *words)


@holds(1)
def refuses_a_bad_today(app):
    for today in ("tomorrow", "2031-02-29"):
        assert fails(app, 1, "add", "dog", "Hund", today=today)
    assert say(app, "list") == []


@holds(1, retired_at=5)
def a_wrong_answer_goes_to_box_one(app):
    in_box_three(app)
    say(app, "answer", 1, "Katze", on=6)
    assert progress(app) == [(1, day(7))]


@holds(1, retired_at=5)
def refuses_a_card_that_is_not_due(app):
    in_box_three(app)
    assert fails(app, 1, "answer", 1, "Katze", today=day(5))
    assert progress(app) == [(3, day(6))]


def load(app, text, *words, on=0):
    return say(app, "import", "-", *words, stdin=text, on=on)


def exported(app, *words):
    return list(csv.reader(io.StringIO("\n".join(say(app, "export", *words)).removeprefix("\ufeff"))))


@holds(2)
def imports_a_file(app):
    assert say(app, "import", app.file("my cards.csv", "front,back\ndog,Hund\ncat,Katze")) == ["imported 2, skipped 0"]
    assert table(app, "list")[1] == ["2", "default", "cat", "Katze", "1", day(0)]


@holds(2)
def imports_what_excel_saves(app):
    text = '\ufefffront,back\r\n"well, yes","""ja"", schön"\r\n\r\n'
    say(app, "import", app.file("excel.csv", text))
    assert texts(app) == [["default", "well, yes", '"ja", schön']]


@holds(2)
def takes_a_byte_order_mark_on_standard_input(app):
    assert load(app, "\ufefffront,back\r\ndog,Hund\r\n") == ["imported 1, skipped 0"]


@holds(2)
def finds_columns_by_name(app):
    load(app, 'note,back,deck,front\n"two\nlines", Hund ,de,dog\n,chat,,cat\n', "--deck", "misc")
    assert texts(app) == [["de", "dog", "Hund"], ["misc", "cat", "chat"]]


@holds(2)
def skips_duplicates(app):
    dog(app)
    assert load(app, "front,back,deck\nDOG,x,\ncat,Katze,\nCat,x,\ndog,chien,fr\n") == ["imported 2, skipped 2"]
    assert [(row[0], row[3]) for row in table(app, "list")] == [("1", "Hund"), ("2", "Katze"), ("3", "chien")]


@holds(2)
def imports_a_header_alone(app):
    assert load(app, "front,back\n") == ["imported 0, skipped 0"]


@holds(2)
def one_bad_row_refuses_the_file(app):
    for row in ("cat, ", "cat", '"a\nb",c'):
        assert fails(app, 1, "import", "-", stdin=f"front,back\ndog,Hund\n{row}\n")
    assert dog(app) == ["1"]


@holds(2)
def refuses_files_that_cannot_be_read(app):
    assert fails(app, 1, "import", "missing.csv")
    assert fails(app, 1, "import", app.file("latin.csv", b"front,back\nsummer,\xe9t\xe9\n"))
    assert fails(app, 1, "import", "-", stdin="front,rear\ndog,Hund\n")


@holds(2)
def exports_cards(app):
    assert exported(app) == [["deck", "front", "back"]]
    three_cards(app)
    assert exported(app)[1:] == [["default", "dog", "Hund"], ["fr", "cat", "chat"], ["default", "cow", "Kuh"]]
    assert exported(app, "--deck", "fr")[1:] == [["fr", "cat", "chat"]]


@holds(2)
def an_export_imports_to_the_same_texts(app):
    say(app, "add", '"a", b', "=1+1; 犬", "--deck", "x,y")
    text = app.run("export").stdout
    say(app, "remove", 1), load(app, text)
    assert texts(app) == [["x,y", '"a", b', "=1+1; 犬"]]


@holds(2)
def an_edit_keeps_progress(app):
    in_box_three(app)
    assert say(app, "edit", 1, "--front", " hound ", "--deck", "de") == []
    assert table(app, "list") == [["1", "de", "hound", "Hund", "3", day(6)]]


@holds(2)
def only_a_really_new_back_resets(app):
    in_box_three(app)
    say(app, "edit", 1, "--back", "HUND", "--front", "DOG", on=3)
    assert table(app, "list") == [["1", "default", "DOG", "HUND", "3", day(6)]]
    say(app, "edit", 1, "--back", "der Hund", on=3)
    assert progress(app) == [(1, day(3))]


@holds(2)
def refuses_bad_edits(app):
    dog(app), say(app, "add", "Dog", "chien", "--deck", "fr")
    assert fails(app, 1, "edit", 1, "--deck", "fr", "--back", "x")
    assert fails(app, 1, "edit", 1, "--back", "")
    assert fails(app, 1, "edit", 3, "--back", "x")
    assert fails(app, 2, "edit", 1)
    assert texts(app)[0] == ["default", "dog", "Hund"]


def learner(app, name="Zoë", on=0):
    return say(app, "learner", "add", name, on=on)


@holds(3)
def lists_learners_as_added(app):
    assert say(app, "learner", "list") == ["me"]
    assert learner(app, " Zoë ") == learner(app, "Al B./C") == []
    assert say(app, "learner", "list") == ["me", "Zoë", "Al B./C"]


@holds(3)
def refuses_bad_learners(app):
    learner(app)
    for name in ("ZOË", "Me", " ", "a\tb"):
        assert fails(app, 1, "learner", "add", name)


@holds(3)
def a_new_learner_starts_on_the_day_they_join(app):
    in_box_three(app), learner(app, on=4)
    assert (progress(app, "--as", "Zoë"), progress(app)) == ([(1, day(4))], [(3, day(6))])


@holds(3)
def each_learner_has_their_own_progress(app):
    dog(app), learner(app)
    assert say(app, "answer", 1, "Hund", "--as", "ZOË") == ["right"]
    assert (due(app, "--as", "zoë"), due(app), due(app, "--as", "ME")) == ([], [1], [1])


@holds(3)
def new_cards_reach_everyone(app):
    learner(app), dog(app, on=1), load(app, "front,back\ncat,Katze\n", on=2)
    assert progress(app, "--as", "Zoë") == [(1, day(1)), (1, day(2))]


@holds(3)
def edits_and_removals_reach_everyone(app):
    three_cards(app), learner(app), say(app, "answer", 1, "Hund", "--as", "Zoë")
    say(app, "edit", 1, "--back", "Köter", on=1), say(app, "remove", 2)
    assert progress(app, "--as", "Zoë") == [(1, day(1)), (1, day(0))]


@holds(3)
def refuses_an_unknown_learner(app):
    for words in (("list", "--as", "Al"), ("due", "--as", "Al"), ("learner", "remove", "Al")):
        assert fails(app, 1, *words)


@holds(3)
def a_removed_learners_progress_is_gone(app):
    dog(app), learner(app), say(app, "answer", 1, "Hund", "--as", "Zoë")
    assert say(app, "learner", "remove", "zoË") == []
    learner(app, on=1)
    assert progress(app, "--as", "Zoë") == [(1, day(1))]


@holds(3)
def me_cannot_be_removed(app):
    assert fails(app, 1, "learner", "remove", "ME")


def old_data(app):
    with app.as_after(2):
        in_box_three(app)
        say(app, "add", "犬", 'a "dog", été', "--deck", "日本語", on=-5)
        say(app, "add", "cow", "Kuh"), say(app, "remove", 3)
        return table(app, "list")


@holds(3)
def old_progress_belongs_to_me(app):
    before = old_data(app)
    assert table(app, "list", "--as", "me", on=9) == table(app, "list") == before


@holds(3)
def old_data_takes_a_learner_first(app):
    before = old_data(app)
    learner(app, on=3)
    assert progress(app, "--as", "Zoë") == [(1, day(3))] * 2
    assert table(app, "list") == before


@holds(3)
def old_ids_go_on(app):
    old_data(app)
    assert say(app, "add", "hen", "Huhn") == ["4"]
    assert say(app, "learner", "list") == ["me"]


@holds(3)
def old_data_is_converted_only_once(app):
    old_data(app)
    say(app, "answer", 1, "Hund", "--as", "me", on=6), say(app, "remove", 2)
    assert progress(app) == [(4, day(14))]


@holds(4)
def limits_after_sorting(app):
    three_cards(app)
    assert say(app, "due", "--limit", 2) == ["2\tcat", "3\tcow"]


@holds(4)
def takes_a_limit_of_zero_or_more_than_is_due(app):
    three_cards(app)
    assert (due(app, "--limit", 0), due(app, "--limit", 100000)) == ([], [2, 3, 1])


@holds(4)
def limits_a_learners_deck(app):
    three_cards(app), learner(app), say(app, "answer", 1, "Hund", "--as", "Zoë")
    assert due(app, "--limit", 1, "--deck", "default", "--as", "Zoë") == [3]


@holds(4)
def a_bad_limit_is_bad_usage(app):
    assert due(app, "--limit", 1) == []
    for limit in ("-1", "1.5", "few"):
        assert fails(app, 2, "due", "--limit", limit)


@holds(5)
def a_wrong_answer_goes_down_one_box_until_tomorrow(app):
    in_box_three(app), say(app, "answer", 1, "Hund", on=6)
    for today, box in ((20, 3), (21, 2), (22, 1), (23, 1)):
        assert say(app, "answer", 1, "Katze", on=today) == ["wrong: Hund"]
        assert progress(app) == [(box, day(today + 1))]


@holds(5)
def climbs_again_from_where_it_fell(app):
    in_box_three(app), say(app, "answer", 1, "x", on=6), say(app, "answer", 1, "Hund", on=7)
    assert progress(app) == [(3, day(11))]


@holds(5)
def an_early_right_answer_changes_nothing(app):
    in_box_three(app)
    assert say(app, "answer", 1, "hund", on=5) == ["right"]
    assert progress(app) == [(3, day(6))]


@holds(5)
def an_early_wrong_answer_counts(app):
    in_box_three(app)
    assert say(app, "answer", 1, "Katze", on=3) == ["wrong: Hund"]
    assert progress(app) == [(2, day(4))]


@holds(5)
def a_second_try_on_the_same_day_is_practice(app):
    dog(app), say(app, "answer", 1, "x")
    assert say(app, "answer", 1, "Hund") == ["right"]
    assert progress(app) == [(1, day(1))]


@holds(5)
def practice_is_for_one_learner(app):
    in_box_three(app), learner(app)
    say(app, "answer", 1, "Hund", "--as", "Zoë"), say(app, "answer", 1, "x", "--as", "Zoë")
    assert (progress(app, "--as", "Zoë"), progress(app)) == ([(1, day(1))], [(3, day(6))])


@holds(5)
def old_progress_follows_the_new_rules(app):
    old_data(app)
    say(app, "answer", 1, "x", on=6)
    assert progress(app)[0] == (2, day(7))


@holds(6)
def quizzes_due_cards(app):
    three_cards(app)
    lines = ["? cat", "right", "? cow", "wrong: Kuh", "? dog", "skipped", "1 right, 1 wrong, 1 skipped"]
    assert say(app, "quiz", stdin=" CHAT \nOchse\n\nleft over\n") == lines
    assert progress(app) == [(1, day(0)), (2, day(2)), (1, day(1))]


@holds(6)
def a_quiz_keeps_answers_when_input_ends(app):
    three_cards(app)
    assert say(app, "quiz", stdin="chat\n") == ["? cat", "right", "? cow", "1 right, 0 wrong, 0 skipped"]
    assert due(app) == [3, 1]


@holds(6)
def a_quiz_reads_a_last_line_without_a_break(app):
    say(app, "add", "dog", "犬")
    assert say(app, "quiz", stdin="犬") == ["? dog", "right", "1 right, 0 wrong, 0 skipped"]


@holds(6)
def an_empty_quiz_prints_its_last_line(app):
    dog(app, on=1)
    assert say(app, "quiz") == ["0 right, 0 wrong, 0 skipped"]


@holds(6)
def a_quiz_takes_the_options_of_due(app):
    three_cards(app), learner(app)
    lines = say(app, "quiz", "--as", "zoë", "--deck", "default", "--limit", 1, stdin="Hund\nKuh\n")
    assert lines == ["? dog", "right", "1 right, 0 wrong, 0 skipped"]
    assert (due(app, "--as", "Zoë"), due(app)) == ([2, 3], [2, 3, 1])


@holds(6)
def counts_cards_by_deck_and_box(app):
    in_box_three(app), say(app, "add", "cow", "Kuh"), say(app, "add", "cat", "chat", "--deck", "fr", on=4)
    assert say(app, "stats", on=3) == ["default\t2\t1\t1\t0\t1\t0\t0", "fr\t1\t0\t1\t0\t0\t0\t0"]


@holds(6)
def orders_decks_ignoring_case(app):
    assert say(app, "stats") == []
    load(app, "deck,front,back\nZulu,a,b\ngone,a,b\narabic,a,b\nBasque,a,b\n"), say(app, "remove", 2)
    assert [row[0] for row in table(app, "stats")] == ["arabic", "Basque", "Zulu"]


@holds(6)
def counts_for_a_learner_and_a_deck(app):
    three_cards(app), learner(app), say(app, "answer", 2, "chat", "--as", "Zoë")
    options = ("--as", "Zoë", "--deck", "fr")
    assert say(app, "stats", *options) == ["fr\t1\t0\t0\t1\t0\t0\t0"]
    assert [row[1] for row in table(app, "forecast", "--days", 3, *options)] == ["0", "0", "1"]


@holds(6)
def forecasts_a_week(app):
    three_cards(app), say(app, "answer", 1, "Hund"), say(app, "add", "hen", "Huhn", on=7)
    assert table(app, "forecast") == [[day(offset), count] for offset, count in enumerate("2010000")]


@holds(6)
def forecasts_any_number_of_days(app):
    assert table(app, "forecast", "--days", 400) == [[day(offset), "0"] for offset in range(400)]
    for days in ("0", "week"):
        assert fails(app, 2, "forecast", "--days", days)


@holds(6)
def the_new_commands_refuse_an_unknown_learner(app):
    for command in ("quiz", "stats", "forecast"):
        assert fails(app, 1, command, "--as", "Al")
