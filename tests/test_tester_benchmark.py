from pathlib import Path

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


def test_the_tool_is_a_fair_case_and_a_finding_is_matched_to_its_fault(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import tester

    [whole] = tester.load_cases("planted", tester.App, ["tool"])
    # Each command takes a sandbox, so the shortest example and the two shortest scripts stand for the rest.
    title, example = min(whole.examples.items(), key=lambda item: len(item[1]))
    first, second = sorted(whole.faults, key=lambda fault: len(fault.script))[:2]
    assert tester.flaws(whole.but(examples={title: example}, faults=(first,))) == []

    app = whole.but(faults=(first, second))
    findings = [tester.check_of("Right", first.script), tester.check_of("Wrong", "$ --help -> contains a pony")]
    # By number, so that a failure gives no fault away.
    scored = [([app.faults.index(fault) for fault in each.faults], each.doubt) for each in tester.score(app, findings)]
    assert scored == [([0], ""), ([], "false, or a fault that was not planted")]
