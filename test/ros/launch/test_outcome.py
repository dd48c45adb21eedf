import signal

import pytest

from sim_nodes.recording.exit_status import NORMAL_END, QUIT, STOPPED, status_of
from sim_nodes.recording.result import Result
from sim_nodes.ros.graph import COORDINATOR, plan
from sim_nodes.ros.launch.outcome import ExitCause, outcome


def ended(folder, verdicts, cause, **arguments):
    results = [Result("first.yaml", 0, *verdict).to_json() for verdict in verdicts]
    (folder / "result.json").write_text("\n".join(results))
    return outcome(plan({"junit": folder / "junit.xml", **arguments}), folder / "result.json", cause)


@pytest.mark.parametrize(("status", "verdict"), [(0, "success"), (1, "error"), (-signal.SIGKILL, "error")])
def test_a_coordinator_that_dies_after_a_success_is_an_error(tmp_path, status, verdict):
    assert ended(tmp_path, [("success", "")], ExitCause(COORDINATOR, status)).verdict == verdict
    assert ("<error" in (tmp_path / "junit.xml").read_text()) == (verdict == "error")


@pytest.mark.parametrize(
    ("verdicts", "cause", "arguments", "status"),
    [
        ([], ExitCause(by_ctrl_c=True), {}, 0),
        ([], ExitCause(), {}, 130),
        ([], ExitCause(by_ctrl_c=True), {"duration": 5}, 130),
        ([("interrupted", NORMAL_END)], ExitCause(COORDINATOR, 0), {}, 0),
        ([("interrupted", NORMAL_END)], ExitCause("driver", 0), {}, 2),
        ([("interrupted", QUIT)], ExitCause(COORDINATOR, 130), {"duration": 5}, 130),
        ([("success", "")], ExitCause(), {"keep_alive": True}, 0),
        ([("success", ""), ("interrupted", STOPPED)], ExitCause(), {"keep_alive": True}, 130),
        ([("failure", ""), ("interrupted", STOPPED)], ExitCause(), {"keep_alive": True}, 1),
        ([("success", "")], ExitCause(stall="it hangs"), {"keep_alive": True}, 2),
    ],
)
def test_only_a_verdict_or_the_normal_end_of_an_open_ended_run_is_status_0(
    tmp_path, verdicts, cause, arguments, status
):
    assert status_of(ended(tmp_path, verdicts, cause, **arguments)) == status
