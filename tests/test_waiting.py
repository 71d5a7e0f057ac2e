"""The harness's waits, on which most other tests' ability to fail depends."""

import sys

import pytest

from harness import may_lag, wait_for, wait_for_count, wait_for_task_states


def in_turn(*answers):
    return iter(answers).__next__


def test_a_wrong_answer_on_the_way_to_the_right_one_fails():
    answer = in_turn(None, "wrong", "right")

    def is_right():
        found = answer()
        assert found != "wrong"
        return found

    with pytest.raises(AssertionError, match="wrong"):
        wait_for(is_right, interval=0)


def test_an_answer_that_may_lag_is_asked_for_again_until_the_time_is_up():
    def is_two(answer):
        with may_lag():
            assert answer == 2
        return True

    answer = in_turn(0, 1, 2)
    assert wait_for(lambda: is_two(answer()), interval=0)
    with pytest.raises(AssertionError, match="1 == 2"):
        wait_for(lambda: is_two(1), timeout=0)


def test_a_count_may_not_overshoot():
    wait_for_count(in_turn(0, 2, 3), 3, interval=0)
    with pytest.raises(AssertionError, match="4 is more than 3"):
        wait_for_count(in_turn(0, 4, 3), 3, interval=0)


@pytest.mark.parametrize("on_the_way", [{"FAILED": 1}, {"FINISHED": 2, "RUNNING": 1}])
def test_tasks_may_not_be_extra_or_fail_on_the_way_to_finishing(on_the_way):
    done = {"FINISHED": 2}
    wait_for_task_states(in_turn({}, {"RUNNING": 2}, done), done, interval=0)
    with pytest.raises(AssertionError):
        wait_for_task_states(in_turn(on_the_way, done), done, interval=0)


def test_a_command_may_fail_on_the_way_but_not_crash(sandbox):
    def wait_through(*programs):
        program = in_turn(*programs)
        return wait_for(lambda: sandbox.run(sys.executable, "-c", program()), interval=0)

    assert wait_through("exit(3)", "pass")
    with pytest.raises(AssertionError, match="signal 9"):
        wait_through("import os; os.kill(os.getpid(), 9)", "pass")
