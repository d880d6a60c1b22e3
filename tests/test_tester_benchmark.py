from pathlib import Path

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


def test_the_tool_is_a_fair_case_and_findings_are_matched_to_its_faults(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import tester

    [app] = tester.load_cases("planted", tester.App, ["tool"])
    assert tester.flaws(app) == []

    own = tester.check_of("Right", app.faults[0].script)
    wrong = tester.check_of("Wrong", "$ --help -> contains a pony")
    scored = tester.score(app, [own, wrong])
    # By number, so that a failure gives no fault away.
    matched = [[app.faults.index(fault) for fault in finding.faults] for finding in scored]
    assert matched == [[0], []]
    assert [finding.doubt for finding in scored] == ["", "false, or a fault that was not planted"]
