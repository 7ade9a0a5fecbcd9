import copy

import numpy as np
import pytest

from curricula import Curriculum, Schedule, Verdict
from frgr_gym import InputError
from frgr_gym.core.state import batch_size


def everything(task, state):
    return np.ones(batch_size(state), bool)


def nothing(task, state):
    return ~everything(task, state)


def rows(task, state):
    return {x.tobytes() for x in task.observe(state)["binary"]}


def test_passing_exams_promotes_through_every_lesson_to_graduation():
    curriculum = Curriculum("Sorting", Schedule(first=4, last=7, final_exam=100))
    exams = [curriculum.examine(everything) for _ in range(4)]
    assert [(exam.lesson, exam.verdict) for exam in exams] == [
        *((n, Verdict.PROMOTED) for n in (4, 5, 6)),
        (7, Verdict.GRADUATED),
    ]
    assert exams[-1].played == 100 and curriculum.graduated


def test_a_candidate_graduates_by_a_larger_exam_and_stays_a_candidate_if_it_fails():
    curriculum = Curriculum("Sorting", Schedule(first=4, last=4, final_exam=100, candidate_exam=2))
    assert not curriculum.at_last_exam
    assert curriculum.examine(everything) == (4, 100, 0, Verdict.PROMOTED)
    assert curriculum.examine(nothing).verdict == Verdict.FAILED and curriculum.at_last_exam
    assert curriculum.examine(everything) == (4, 200, 0, Verdict.GRADUATED)


def test_a_larger_exam_ends_where_the_task_finds_no_more_instances(monkeypatch):
    def draw_once(rng, count):
        monkeypatch.setattr(large, "draw", refuse)
        return draw(rng, count)

    def refuse(rng, count):
        raise InputError("No such graph was found.")

    curriculum = Curriculum("Path", Schedule(first=4, last=4, final_exam=10))
    curriculum.larger, large = {8: 100}, curriculum.lessons.task(8)
    draw = large.draw
    monkeypatch.setattr(large, "draw", draw_once)
    assert curriculum.examine(everything) == (4, 10 + 16, 0, Verdict.GRADUATED)


def test_one_failure_fails_the_last_exam_but_not_an_earlier_one():
    def all_but_one(task, state):
        return np.arange(batch_size(state)) > 0

    curriculum = Curriculum("Sorting", Schedule(first=4, last=5, final_exam=64))
    assert [curriculum.examine(all_but_one).verdict for _ in range(2)] == [Verdict.PROMOTED, Verdict.FAILED]


def test_an_exam_is_due_only_after_an_interval_of_success():
    curriculum = Curriculum("Sorting", Schedule(interval=10))
    for _ in range(30):
        curriculum.record([False])
    assert not curriculum.exam_due
    for _ in range(10):
        curriculum.record([True])
    assert curriculum.exam_due
    curriculum.examine(everything)
    curriculum.record([True])
    assert not curriculum.exam_due


def test_failed_instances_come_back_in_their_share():
    curriculum, failed = Curriculum("Sorting", Schedule(first=10, replay_failed=0.5)), set()

    def judge(task, state):
        failed.update(rows(task, state))
        return nothing(task, state)

    assert curriculum.examine(judge).played == 64  # a hopeless exam ends early
    task, state = curriculum.draw(8)
    assert sum(x.tobytes() in failed for x in task.observe(state)["binary"]) == 4


def test_a_hopeless_learner_is_demoted_but_never_below_the_first_lesson():
    curriculum = Curriculum("Sorting", Schedule(first=4, patience=5))
    curriculum.examine(everything)
    assert [curriculum.record([False]) for _ in range(20)].count(True) == 1
    assert curriculum.lesson == 4


def test_a_saved_curriculum_goes_on_as_the_original_does():
    original, restored = Curriculum("Path", seed=1), Curriculum("Path", seed=1)
    original.examine(everything)
    original.examine(nothing)
    restored.load_state_dict(copy.deepcopy(original.state_dict()))
    assert restored.progress == original.progress
    assert rows(*restored.draw(8)) == rows(*original.draw(8))


def test_a_graduate_goes_on_under_a_longer_schedule():
    short, longer = (Curriculum("Sorting", Schedule(first=4, last=last, final_exam=10)) for last in (4, 6))
    short.examine(everything)
    longer.load_state_dict(short.state_dict())
    assert (longer.lesson, longer.graduated) == (5, False)


def test_scarce_training_sees_its_examples_and_nothing_else():
    curriculum, seen = Curriculum("Sorting", Schedule(first=9, last=11, final_exam=64), examples=12), set()

    def memorised(task, state):
        return [x.tobytes() in seen for x in task.observe(state)["binary"]]

    while not curriculum.graduated:
        for _ in range(2):
            seen |= rows(*curriculum.draw(200)) | rows(*curriculum.sample(50))
            assert curriculum.examine(memorised).verdict == Verdict.FAILED  # validation is apart, and is not replayed
        curriculum.examine(everything)
    assert len(seen) == 12


def test_arguments_may_depend_on_the_lesson():
    curriculum = Curriculum("Sorting", Schedule(first=5), lambda n: {"horizon": n - 1})
    assert curriculum.task.horizon == 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Schedule(first=8, last=5), "comes before"),
        (lambda: Schedule(exam=0), "exam must be"),
        (lambda: Schedule(replay_failed=0.7, replay_solved=0.7), "at most 1"),
        (lambda: Curriculum("Sorting", examples=3), "at least one for each"),
        (lambda: Curriculum("IsUncle", Schedule(first=100, last=100), examples=10**7), "GiB"),
    ],
)
def test_bad_numbers_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_given_instances_are_examined_replayed_and_saved():
    files = [f"p{number}.pddl" for number in range(30)]
    schedule, seen = Schedule(slack=0.2, replay_failed=0.5), []
    curriculum, restored = (Curriculum([files[:10], files[:20], files], schedule) for _ in range(2))

    def all_but(*hard):
        return lambda lesson, instances: seen.extend(instances) or [name not in hard for name in instances]

    assert set(curriculum.draw(200)[1]) == set(files[:10])
    assert curriculum.examine(all_but("p0.pddl", "p1.pddl")) == (1, 10, 2, Verdict.PROMOTED)
    assert sorted(seen) == sorted(files[:10])
    assert curriculum.examine(all_but(*files[15:])) == (2, 20, 5, Verdict.FAILED)
    restored.load_state_dict(copy.deepcopy(curriculum.state_dict()))
    lesson, instances = curriculum.draw(8)
    assert restored.draw(8) == (lesson, instances) and set(instances[:4]) <= set(files[15:20])
    verdicts = [curriculum.examine(judge).verdict for judge in (all_but(), all_but("p29.pddl"), all_but())]
    assert verdicts == [Verdict.PROMOTED, Verdict.FAILED, Verdict.GRADUATED]


@pytest.mark.parametrize("lessons", [[], [[]], ["p1.pddl", "p2.pddl"]])
def test_lessons_must_be_lists_of_instances(lessons):
    with pytest.raises(InputError, match="lesson"):
        Curriculum(lessons)


def test_the_last_exam_goes_on_to_larger_instances_which_are_never_replayed():
    curriculum = Curriculum("Sorting", Schedule(first=4, last=4, final_exam=64))
    curriculum.larger = {8: 20}
    exam = curriculum.examine(lambda task, state: everything(task, state) & (task.n == 4))
    assert (exam.lesson, exam.verdict, curriculum.draw(8)[0].n) == (8, Verdict.FAILED, 4)
    assert not curriculum.state_dict()["pools"]
    assert curriculum.examine(everything) == (4, 84, 0, Verdict.GRADUATED)
