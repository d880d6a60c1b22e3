"""Work that nothing shows to be done is not called done."""

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop


def test_a_task_that_its_reviewer_holds_undone_is_not_committed_unattended(pilot, model):
    objection = say.review("Subtraction is not implemented.")
    model.say(calc.one_task()[0], calc.one_task()[1][:2], objection, [say.develops(), objection] * 2)
    assert "holds that this task is not done: Subtraction" in pilot.new("--yes", status=1).err
    assert pilot.subjects() == []
    pilot.answer("waive", status=0)
    assert pilot.subjects() == ["Add numbers"]


def test_the_id_of_an_obsolete_check_is_never_used_again(pilot, model):
    model.say(calc.three_tasks())
    pilot.new("--yes")
    dropping = say.spec([], obsolete=["R3", "C3"])
    model.say(say.requests("feature!: No more products."), say.questions(), dropping, say.plan(say.task("Drop it")))
    model.say(say.built(say.edit("calc.py", '"mul"', '"times"')))
    pilot("change", "No more products.", "--yes")
    model.say(say.requests("change: Tidy up."))
    pilot("change", "Tidy up.", "--check", "false", status=3)
    state = pilot.state()
    assert (state.checks[-1].id, state.next_requirement_id) == ("C4", "R4")
    assert "C4" not in state.passed


def test_a_fix_that_no_check_sees_is_called_unconfirmed(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(say.requests("bug: It logs too much."), say.diagnosis("A print.", "Shorten it"))
    model.say(say.fix("prices.py", "adding up ", ""), say.hunks(1), say.review())
    ran = pilot("change", "It logs too much.", "--yes")
    assert ran.event("attempt")["outcome"] == "unconfirmed"
    assert "No test shows that this is mended" in ran.event("done")["remarks"][0]
