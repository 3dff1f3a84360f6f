import os

import pytest

from bench.crashes import audit
from bench.crashes.faults import run_faults
from bench.crashes.kills import run_kills
from tests.support.chat import Chat
from tests.support.story import DECISION, decides


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks its gateways")
def test_kills_in_turns_rituals_and_curator_runs_cost_nothing():
    tally = run_kills(6, seed=1)
    assert tally.faults == []
    assert min(tally.decisions, tally.rituals, tally.memories) > 0


def test_a_failing_operation_in_a_handoff_costs_nothing():
    tally = run_faults(3, seed=1, by_site=True)
    assert tally.faults == []
    assert tally.injected.total() == 3


def test_the_audit_sees_damage(gateway, upstream, project):
    upstream.queue(decides(DECISION))
    Chat(gateway, tools=True).say(DECISION)
    gateway.stop()
    acknowledged = {gateway.events("decision")[0]["id"]: DECISION}
    assert [*audit.torn_files(project), *audit.ledger_faults(project, acknowledged)] == []

    (workpaper,) = project.glob("WORKING/WORKPAPER/WP-*.md")
    workpaper.write_bytes(workpaper.read_bytes()[:20])
    assert list(audit.torn_files(project)) == [f"torn file: {workpaper.name}"]
    assert any(fault.startswith("decision lost") for fault in audit.ledger_faults(project, acknowledged))
