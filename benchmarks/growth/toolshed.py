"""Model-written hidden tests of the service. They allow further fields, as later requests add some."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

from growth_grading import holds


def has(found, **fields):
    return all(name in found and found[name] == value for name, value in fields.items())


def refused(reply, status):
    return reply.status == status and isinstance(reply.json["error"], str) and reply.json["error"] != ""


def body(reply, status=200):
    assert reply.status == status
    return reply.json


def get(app, path):
    return body(app.send("GET", path))


def ids(app, path):
    return [each["id"] for each in get(app, path)[path[1:].partition("?")[0]]]


def item(app, name="Ladder", **more):
    return body(app.send("POST", "/items", {"name": name, **more}), 201)["id"]


def ask(app, item_id, borrower="Ada", start="2030-03-01", due="2030-03-08", **more):
    who = {} if borrower is None else {"borrower": borrower}
    return app.send("POST", "/loans", {"item_id": item_id, "start": start, "due": due, **who, **more})


def lend(app, borrower="Ada", item_id=None, **more):
    return body(ask(app, item_id or item(app), borrower, **more), 201)["id"]


def give_back(app, loan, date="2030-03-05"):
    return body(app.send("POST", f"/loans/{loan}/return", {"date": date}))


def member(app, name, **more):
    return body(app.send("POST", "/members", {"name": name, **more}), 201)["id"]


def at_once(action, times):
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(action, range(times)))


@holds(1)
def starts_empty(app):
    assert ids(app, "/items") == ids(app, "/loans") == []


@holds(1)
def adds_an_item(app):
    made = body(app.send("POST", "/items", {"name": "Ladder", "category": "garden"}), 201)
    assert has(made, id=1, name="Ladder", category="garden", available=True)
    assert get(app, "/items/1") == made


@holds(1)
def category_is_optional(app):
    assert has(get(app, f"/items/{item(app)}"), category=None)


@holds(1)
def lists_items_of_one_name_by_id(app):
    assert [item(app) for _ in range(11)] == ids(app, "/items") == list(range(1, 12))


@holds(1)
def trims_texts(app):
    item(app, "  Hand  saw ", category=" wood ")
    assert has(get(app, "/items/1"), name="Hand  saw", category="wood")
    assert has(get(app, f"/loans/{lend(app, ' Ada ')}"), borrower="Ada")


@holds(1)
def keeps_unusual_names(app):
    names = ["Säge 鋸 🔨", "3/4\" O'Brien; <b>&", "7", "x" * 600]
    for name in names:
        item(app, name)
    app.restart()
    assert [each["name"] for each in get(app, "/items")["items"]] == names


@holds(1)
def refuses_bad_items(app):
    for bad in ({}, {"name": " "}, {"name": 5}, {"name": "a", "category": " "}, {"name": "a", "category": []}):
        assert refused(app.send("POST", "/items", bad), 400)
    assert ids(app, "/items") == []


@holds(1)
def refuses_bodies_that_are_no_object(app):
    for bad in (b"{oops", b"[]", b"null", b"", b'{"name": "\xff"}'):
        assert refused(app.send("POST", "/items", bad), 400)


@holds(1)
def unknown_things_are_404(app):
    for path in ("/nothing", "/items/1", "/loans/1", "/items/" + "9" * 25):
        assert refused(app.send("GET", path), 404)
    assert refused(app.send("DELETE", "/items/1"), 404)
    assert refused(ask(app, 1), 404)
    assert refused(app.send("POST", "/loans/1/return", {"date": "2030-03-05"}), 404)


@holds(1)
def deletes_an_item(app):
    item(app), item(app)
    assert app.send("DELETE", "/items/1").status == 204
    assert refused(app.send("GET", "/items/1"), 404)
    assert ids(app, "/items") == [2]


@holds(1)
def never_reuses_an_id(app):
    app.send("DELETE", f"/items/{item(app)}")
    app.restart()
    assert item(app) == 2


@holds(1)
def lends_an_item(app):
    item(app)
    made = body(ask(app, item(app)), 201)
    assert has(made, id=1, item_id=2, borrower="Ada", start="2030-03-01", due="2030-03-08", returned=None)
    assert get(app, "/loans/1") == made
    assert [each["available"] for each in get(app, "/items")["items"]] == [True, False]


@holds(1)
def takes_any_real_dates(app):
    lend(app, start="1999-12-31", due="2044-02-29")
    assert has(give_back(app, lend(app, due="2030-03-01"), "2030-03-01"), returned="2030-03-01")


@holds(1)
def refuses_bad_dates(app):
    item(app)
    for due in ("2030-02-28", "2030-04-31", "20300308", "2030-3-8", "2030-03-08T10:00", 5, None):
        assert refused(ask(app, 1, due=due), 400)
    assert ids(app, "/loans") == []


@holds(1)
def refuses_bad_loans(app):
    item(app)
    for item_id, borrower in ((1, " "), (1, None), (1, 7), (None, "Ada"), (True, "Ada"), ([1], "Ada")):
        assert refused(ask(app, item_id, borrower), 400)
    assert has(get(app, "/items/1"), available=True)


@holds(1)
def a_returned_item_can_be_lent_again(app):
    assert has(give_back(app, lend(app)), id=1, returned="2030-03-05")
    assert has(get(app, "/items/1"), available=True)
    lend(app, "Bo", 1, start="2030-03-05")
    assert ids(app, "/loans") == [1, 2]


@holds(1)
def refuses_bad_returns(app):
    lend(app)
    for bad in ({"date": "2030-02-28"}, {"date": "soon"}, {}):
        assert refused(app.send("POST", "/loans/1/return", bad), 400)
    give_back(app, 1)
    assert refused(app.send("POST", "/loans/1/return", {"date": "2030-03-06"}), 409)
    assert has(get(app, "/loans/1"), returned="2030-03-05")


@holds(1)
def deletes_only_what_is_in_and_keeps_its_loans(app):
    lend(app)
    assert refused(app.send("DELETE", "/items/1"), 409)
    give_back(app, 1)
    assert app.send("DELETE", "/items/1").status == 204
    assert has(get(app, "/loans")["loans"][0], id=1, item_id=1)
    assert refused(ask(app, 1), 404)


@holds(1)
def loans_survive_a_restart(app):
    give_back(app, lend(app)), lend(app, "Bo")
    before = get(app, "/loans"), get(app, "/items")
    app.restart()
    assert (get(app, "/loans"), get(app, "/items")) == before
    assert lend(app) == 3


@holds(1)
def adds_items_at_once(app):
    assert sorted(at_once(lambda n: item(app, f"Clamp {n}"), 5)) == [1, 2, 3, 4, 5]
    app.restart()
    assert ids(app, "/items") == [1, 2, 3, 4, 5]


@holds(1)
def lends_to_only_one_of_many_at_once(app):
    item(app)
    assert at_once(lambda n: ask(app, 1, f"Person {n}").status, 5).count(201) == 1
    assert ids(app, "/loans") == [1]


@holds(1, retired_at=5)
def refuses_an_item_that_is_out(app):
    lend(app)
    assert refused(ask(app, 1, "Bo"), 409)


@holds(1, retired_at=5)
def refuses_a_fourth_item(app):
    lend(app, "Åsa"), lend(app, "åsa"), lend(app, " ÅSA")
    assert refused(ask(app, item(app), "Åsa"), 409)
    give_back(app, 2)
    lend(app, "Åsa", 4)


def shelves(app):
    item(app, "Hand saw", category="Wood")
    item(app, "SAWHORSE", category="woodwork")
    item(app, "Ölkanne 100%", category="Küche")
    item(app, "Jigsaw")
    lend(app, item_id=2)


def three_loans(app):
    give_back(app, lend(app, "Zoë Li"), "2030-03-20")
    lend(app, "Zoë")
    lend(app, "Zoë Li", due="2030-03-09")


@holds(2)
def searches_names(app):
    shelves(app)
    assert ids(app, "/items?q=Saw") == [1, 2, 4]
    assert ids(app, "/items?q=d%20s") == ids(app, "/items?q=d+s") == [1]


@holds(2)
def searches_in_any_language(app):
    shelves(app)
    assert ids(app, "/items?q=%C3%B6l") == ids(app, "/items?category=K%C3%9CCHE") == [3]


@holds(2)
def search_text_is_no_pattern(app):
    shelves(app)
    assert ids(app, "/items?q=%25") == [3]
    assert ids(app, "/items?q=_") == ids(app, "/items?q=.*") == []


@holds(2)
def filters_by_whole_category(app):
    shelves(app)
    assert ids(app, "/items?category=wood") == [1]


@holds(2)
def combines_item_filters(app):
    shelves(app)
    assert ids(app, "/items?available=false") == [2]
    assert ids(app, "/items?available=true&q=saw") == [1, 4]


@holds(2)
def filters_loans_by_borrower_and_state(app):
    three_loans(app)
    assert ids(app, "/loans?borrower=ZO%C3%8B") == [2]
    assert ids(app, "/loans?open=false") == [1]
    assert ids(app, "/loans?open=true&borrower=zo%C3%AB%20li") == [3]


@holds(2)
def finds_overdue_loans(app):
    three_loans(app)
    assert [ids(app, f"/loans?overdue_on=2030-03-{day}") for day in ("08", "09", "10")] == [[], [2], [2, 3]]


@holds(2)
def pages_after_filtering(app):
    shelves(app)
    assert ids(app, "/items?q=saw&limit=1&offset=2") == [4]
    assert has(get(app, "/items?q=saw&limit=1"), total=3)
    assert has(get(app, "/items?offset=9"), items=[], total=4)


@holds(2)
def pages_loans(app):
    three_loans(app)
    assert ids(app, "/loans?offset=1") == [2, 3]
    assert ids(app, "/loans?offset=0&limit=100000") == [1, 2, 3]
    assert has(get(app, "/loans"), total=3)


@holds(2)
def refuses_senseless_parameters(app):
    for query in ("limit=0", "limit=x", "offset=-1", "available=maybe"):
        assert refused(app.send("GET", f"/items?{query}"), 400)
    for query in ("limit=1.5", "open=maybe", "overdue_on=2030-13-01"):
        assert refused(app.send("GET", f"/loans?{query}"), 400)


@holds(2)
def patches_only_what_is_named(app):
    lend(app, item_id=item(app, category="garden"))
    assert has(body(app.send("PATCH", "/items/1", {"name": " Steps "})), name="Steps", category="garden")
    assert has(body(app.send("PATCH", "/items/1", {"category": None})), name="Steps", category=None)
    app.restart()
    assert has(get(app, "/items/1"), name="Steps", category=None, available=False)


@holds(2)
def a_bad_patch_changes_nothing(app):
    item(app)
    for bad in ({"name": None}, {"name": "Steps", "category": " "}):
        assert refused(app.send("PATCH", "/items/1", bad), 400)
    assert refused(app.send("PATCH", "/items/2", {"name": "Steps"}), 404)
    assert has(get(app, "/items/1"), name="Ladder")


@holds(3)
def an_open_loan_has_no_fee(app):
    assert has(body(ask(app, item(app), start="2001-01-01", due="2001-01-02"), 201), fee=None)


@holds(3)
def on_time_is_free(app):
    assert [give_back(app, lend(app), date)["fee"] for date in ("2030-03-02", "2030-03-08")] == [0, 0]


@holds(3)
def charges_by_the_day(app):
    assert has(give_back(app, lend(app, due="2032-02-28"), "2032-03-01"), fee=100)
    assert get(app, "/loans")["loans"][0]["fee"] == get(app, "/loans/1")["fee"] == 100


@holds(3)
def caps_the_fee(app):
    dates = ("2030-03-27", "2030-03-28", "2031-03-09")
    assert [give_back(app, lend(app), date)["fee"] for date in dates] == [950, 1000, 1000]


# Later versions need only open what the third one wrote.
@holds(3, retired_at=4)
def charges_loans_returned_before_fees(app):
    with app.as_after(2):
        give_back(app, lend(app), "2030-03-11")
    assert has(get(app, "/loans/1"), fee=150)


@holds(4)
def adds_members(app):
    made = body(app.send("POST", "/members", {"name": " Ada "}), 201)
    assert has(made, id=1, name="Ada", email=None, fees=0)
    member(app, "李", email="li+shed@localhost")
    app.restart()
    assert ids(app, "/members") == [1, 2]
    assert has(get(app, "/members/2"), name="李", email="li+shed@localhost")


@holds(4)
def refuses_bad_members(app):
    member(app, "Émile")
    assert refused(app.send("POST", "/members", {"name": " éMILE"}), 409)
    for bad in ({}, {"name": " "}, {"name": "Bo", "email": "bo"}, {"name": "Bo", "email": 3}):
        assert refused(app.send("POST", "/members", bad), 400)
    assert refused(app.send("GET", "/members/2"), 404)


@holds(4)
def lends_by_member_id(app):
    member(app, "Ada"), member(app, "Bo")
    assert has(body(ask(app, item(app), None, member_id=2), 201), member_id=2, borrower="Bo")
    assert refused(ask(app, item(app), None, member_id=3), 404)
    assert refused(ask(app, 2, "Bo", member_id=2), 400)


@holds(4)
def a_borrower_is_found_or_created(app):
    member(app, "Ada")
    assert has(body(ask(app, item(app), "ADA"), 201), member_id=1, borrower="Ada")
    assert has(body(ask(app, item(app), "Bo"), 201), member_id=2)
    assert has(get(app, "/members/2"), name="Bo", email=None)


@holds(4)
def a_refused_loan_creates_no_member(app):
    assert refused(ask(app, 9, "Bo"), 404)
    assert refused(ask(app, item(app), "Bo", due="2030-01-01"), 400)
    assert ids(app, "/members") == []


@holds(4)
def a_new_name_shows_on_old_loans(app):
    give_back(app, lend(app))
    assert has(body(app.send("PATCH", "/members/1", {"name": "Ada King"})), name="Ada King")
    assert has(get(app, "/loans/1"), borrower="Ada King")
    assert (ids(app, "/loans?borrower=ada+king"), ids(app, "/loans?borrower=ada")) == ([1], [])


@holds(4)
def renames_to_a_free_name_or_another_case(app):
    member(app, "ada", email="a@b"), member(app, "Bo")
    assert refused(app.send("PATCH", "/members/1", {"name": "BO", "email": "c@d"}), 409)
    assert has(body(app.send("PATCH", "/members/1", {"name": "Ada"})), name="Ada", email="a@b")
    assert has(body(app.send("PATCH", "/members/1", {"email": None})), name="Ada", email=None)


@holds(4)
def adds_up_a_members_fees(app):
    give_back(app, lend(app), "2030-03-10"), give_back(app, lend(app), "2031-01-01"), lend(app), lend(app, "Bo")
    assert [each["fees"] for each in get(app, "/members")["members"]] == [1100, 0]


@holds(4, retired_at=5)
def the_limit_follows_the_member(app):
    lend(app), lend(app), lend(app)
    body(app.send("PATCH", "/members/1", {"name": "Bo"}))
    assert refused(ask(app, item(app), None, member_id=1), 409)


def old_data(app):
    with app.as_after(3):
        give_back(app, lend(app, "zoë", item(app, "Säge", category="wood")), "2030-03-10")
        lend(app, "Bo")
        lend(app, "ZOË", 1, start="2029-01-01")
        give_back(app, lend(app, "Al"))
        assert app.send("DELETE", "/items/3").status == 204
        return get(app, "/items")["items"], get(app, "/loans")["loans"]


@holds(4)
def old_borrowers_become_members(app):
    old_data(app)
    members = [(each["id"], each["name"], each["email"], each["fees"]) for each in get(app, "/members")["members"]]
    assert members == [(1, "zoë", None, 100), (2, "Bo", None, 0), (3, "Al", None, 0)]


@holds(4)
def old_items_and_loans_are_all_there(app):
    items, loans = old_data(app)
    assert all(has(new, **old) for new, old in zip(get(app, "/items")["items"], items, strict=True))
    owners = [(1, "zoë"), (2, "Bo"), (1, "zoë"), (3, "Al")]
    for new, old, (member_id, name) in zip(get(app, "/loans")["loans"], loans, owners, strict=True):
        assert has(new, **old | {"member_id": member_id, "borrower": name})


@holds(4)
def old_ids_go_on(app):
    old_data(app)
    assert (item(app), member(app, "Cy"), lend(app, "bo", 4)) == (4, 4, 5)
    assert has(give_back(app, 2), member_id=2)


@holds(4)
def old_data_is_converted_only_once(app):
    old_data(app)
    body(app.send("PATCH", "/members/2", {"name": "Robert"}))
    app.restart()
    assert [each["name"] for each in get(app, "/members")["members"]] == ["zoë", "Robert", "Al"]


def two_waiting(app):
    lend(app)
    return [body(ask(app, 1, "Bo", "2030-03-02", "2030-03-05"), 202), body(ask(app, 1, "Cy", due="2030-03-01"), 202)]


@holds(5)
def lends_any_number_of_items(app):
    assert [lend(app) for _ in range(5)] == [1, 2, 3, 4, 5]


@holds(5)
def queues_for_an_item_that_is_out(app):
    first, second = two_waiting(app)
    assert has(first, item_id=1, member_id=2, position=1)
    assert has(second, item_id=1, member_id=3, position=2)
    assert ids(app, "/loans") == [1]


@holds(5)
def items_show_their_queue(app):
    two_waiting(app)
    assert has(body(app.send("POST", "/items", {"name": "Saw"}), 201), queue=[])
    assert [each["queue"] for each in get(app, "/items")["items"]] == [[2, 3], []]


@holds(5)
def nobody_queues_twice_or_with_bad_input(app):
    two_waiting(app)
    assert refused(ask(app, 1, "ada"), 409)
    assert refused(ask(app, 1, None, member_id=3), 409)
    assert refused(ask(app, 1, "Di", due="2030-01-01"), 400)
    assert has(get(app, "/items/1"), queue=[2, 3])


@holds(5)
def a_return_lends_to_the_front(app):
    two_waiting(app)
    assert has(give_back(app, 1, "2030-03-30"), id=1, returned="2030-03-30")
    assert has(get(app, "/loans/2"), item_id=1, member_id=2, start="2030-03-30", due="2030-04-02", returned=None)
    assert has(get(app, "/items/1"), available=False, queue=[3])


@holds(5)
def the_queue_survives_a_restart_and_runs_out(app):
    two_waiting(app)
    app.restart()
    give_back(app, 1), give_back(app, 2, "2030-03-06")
    assert has(give_back(app, 3, "2030-03-06"), borrower="Cy", start="2030-03-06", due="2030-03-06")
    assert has(get(app, "/items/1"), available=True, queue=[])


@holds(5)
def leaves_a_queue_and_rejoins_at_the_back(app):
    two_waiting(app)
    assert app.send("DELETE", "/items/1/queue/2").status == 204
    assert refused(app.send("DELETE", "/items/1/queue/2"), 404)
    assert has(body(ask(app, 1, "Bo"), 202), position=2)
    assert has(get(app, "/items/1"), queue=[3, 2])


@holds(5)
def a_refused_return_leaves_the_queue(app):
    two_waiting(app)
    assert refused(app.send("POST", "/loans/1/return", {"date": "2030-01-01"}), 400)
    assert has(get(app, "/items/1"), queue=[2, 3])


@holds(5)
def queues_for_an_old_item(app):
    old_data(app)
    assert has(body(ask(app, 2, "Al"), 202), member_id=3, position=1)


def renew(app, loan=1):
    return app.send("POST", f"/loans/{loan}/renew")


def rows(app, query=""):
    reply = app.send("GET", f"/loans.csv{query}")
    assert (reply.status, reply.content_type) == (200, "text/csv")
    header, *rest = csv.reader(io.StringIO(reply.body.decode("utf-8-sig"), newline=""))
    assert header == ["id", "item", "borrower", "start", "due", "returned", "fee"]
    return rest


@holds(6)
def renews_twice(app):
    assert has(body(ask(app, item(app), due="2030-12-20"), 201), renewals=0)
    assert has(body(renew(app)), due="2030-12-27", renewals=1)
    assert has(body(renew(app)), due="2031-01-03", renewals=2)
    app.restart()
    assert refused(renew(app), 409)
    assert has(give_back(app, 1, "2031-01-04"), fee=50)


@holds(6)
def renews_no_returned_loan(app):
    give_back(app, lend(app))
    assert refused(renew(app), 409)
    assert refused(renew(app, 2), 404)


@holds(6)
def renews_nothing_that_others_wait_for(app):
    two_waiting(app)
    assert refused(renew(app), 409)
    give_back(app, 1), give_back(app, 2)
    assert has(body(renew(app, 3)), renewals=1)


@holds(6)
def renews_an_old_loan(app):
    with app.as_after(5):
        lend(app)
    assert has(get(app, "/loans/1"), renewals=0)
    assert has(body(renew(app)), due="2030-03-15", renewals=1)


@holds(6)
def exports_loans(app):
    assert rows(app) == []
    give_back(app, lend(app)), lend(app, "Bo")
    assert rows(app) == [
        ["1", "Ladder", "Ada", "2030-03-01", "2030-03-08", "2030-03-05", "0"],
        ["2", "Ladder", "Bo", "2030-03-01", "2030-03-08", "", ""],
    ]


@holds(6)
def exports_current_names_quoted(app):
    lend(app, "Li, Zoë"), give_back(app, lend(app))
    app.send("PATCH", "/items/1", {"name": '3" nails, 鋼'}), app.send("DELETE", "/items/2")
    assert [row[1:3] for row in rows(app)] == [['3" nails, 鋼', "Li, Zoë"], ["", "Ada"]]


@holds(6)
def filters_the_export(app):
    three_loans(app)
    assert [row[0] for row in rows(app, "?open=true&borrower=zo%C3%AB+li")] == ["3"]
    assert refused(app.send("GET", "/loans.csv?overdue_on=never"), 400)


@holds(6)
def reports_loans_by_start_and_fees_by_return(app):
    give_back(app, lend(app, start="2030-12-20", due="2030-12-30"), "2031-01-02")
    assert has(get(app, "/report?year=2030"), loans=1, fees=0, top_items=[{"id": 1, "name": "Ladder", "loans": 1}])
    assert has(get(app, "/report?year=2031"), loans=0, fees=150, top_items=[])


@holds(6)
def ranks_three_items(app):
    for times in (1, 3, 1, 2, 1):
        item_id = item(app)
        for _ in range(times):
            give_back(app, lend(app, item_id=item_id))
    app.send("DELETE", "/items/2")
    report = get(app, "/report?year=2030")
    assert [(each["id"], each["loans"]) for each in report["top_items"]] == [(4, 2), (1, 1), (3, 1)]
    assert has(report, loans=8)


@holds(6)
def a_report_needs_a_year(app):
    for query in ("", "?year=", "?year=last"):
        assert refused(app.send("GET", f"/report{query}"), 400)
