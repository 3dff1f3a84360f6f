from bench.guard.runs import Run, after_loop, stopped
from bench.stage.chats import tool_call


def run_of(*steps):
    messages = [{"role": "user", "content": "Fix it."}]
    for number, (command, output) in enumerate(steps):
        made = tool_call(f"c{number}", "bash", command=command)
        messages += [{"role": "assistant", "content": None, "tool_calls": [made]}]
        messages += [{"role": "tool", "tool_call_id": made["id"], "content": output}]
    return Run("run", "model", False, messages)


def test_the_stops_of_a_run_are_counted():
    run = run_of(("cd x && pip install y", ""), ("echo 'pip install y'", ""), ("rm tests/a.py", ""))
    steps = [step for _, step in run.steps()]
    assert stopped(steps, [("forbid", "pip install"), ("protect", "tests/**")]) == [True, False, True]


def test_a_loop_saves_the_calls_from_the_sixth_on_and_changing_output_saves_none():
    assert after_loop(run_of(*[("make", "Error")] * 9))[0] == 4
    assert after_loop(run_of(*[("make", f"Error {number}") for number in range(9)])) is None
