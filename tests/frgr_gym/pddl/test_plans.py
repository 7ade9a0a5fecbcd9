import re
import runpy
from collections import deque

import pytest

from frgr_gym import InputError
from frgr_gym.pddl import problem_files, read_problem

PLAN = ["(take atlas desk)", "(walk desk shelf)", "(shelve atlas shelf)"]


def shortest_plan(problem):
    plans, pending = {problem.initial: []}, deque([problem.initial])
    while not problem.is_goal(state := pending.popleft()):
        for action in problem.applicable(state):
            if (after := problem.apply(state, action)) not in plans:
                plans[after] = [*plans[state], action]
                pending.append(after)
    return plans[state]


@pytest.mark.parametrize("domain", ["library", "courier", "lamps"])
def test_generated_problems_are_solvable_and_their_plans_survive_a_file(domain, examples, tmp_path):
    generate = runpy.run_path(str(examples / "generate.py"))["main"]
    generate(domain, tmp_path, sizes=(1, 2, 3), count=2)
    for file in problem_files(tmp_path):
        problem = read_problem(examples / domain / "domain.pddl", file)
        plan = shortest_plan(problem)
        (tmp_path / "plan").write_text(text := problem.plan_text(plan))
        cost = problem.validate(tmp_path / "plan")
        assert plan and cost == problem.validate(plan) >= len(plan)
        assert text.endswith(f"; cost = {cost} ({'general' if domain == 'courier' else 'unit'} cost)\n")
    with pytest.raises(SystemExit, match="exists already"):
        generate(domain, tmp_path)


def test_costs_come_from_numbers_and_functions_and_need_a_metric(read, examples):
    domain = (examples / "courier/domain.pddl").read_text()
    problem = """(define (problem p) (:domain courier) (:objects v - van p - parcel x y - town)
      (:init (at v x) (= (distance x y) 2.5) (at p x) (road x y) (road y x)) (:goal (at p y))
      (:metric minimize (total-cost)))"""
    plan = ["(load-van p v x)", "(ride v x y)", "(unload p v y)"]
    assert read(domain, problem).validate(plan) == 5.5
    assert read(domain, problem.replace("(:metric minimize (total-cost))", "")).validate(plan) == 3
    with pytest.raises(InputError, match=re.escape("costs (distance y x), which has no value")):
        read(domain, problem).validate([*plan, "(ride v y x)"])


@pytest.mark.parametrize(
    "text",
    [
        "\r\n\r\n".join(PLAN).upper(),
        " ".join(PLAN),
        "; a plan\n" + "".join(f"{n}.0: {s} [1]\n" for n, s in enumerate(PLAN)),
    ],
)
def test_plans_as_planners_write_them(read, library, tmp_path, text):
    (tmp_path / "plan").write_bytes(text.encode())
    assert read(*library).validate(tmp_path / "plan") == 3


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (PLAN[1:], "line 3: Step 2 fails. (shelve atlas shelf) is not applicable: (carrying atlas) does not hold."),
        (PLAN[:2], "The goal is not reached after 2 steps: (lies atlas shelf) does not hold."),
        ([], "after 0 steps"),
        (["(walk desk desk)"], "(not (= desk desk)) does not hold"),
        (["(walk desk atlas)"], "atlas does not have the type place"),
        (["(walk desk shelv)"], "line 2: Step 1 fails. There is no object 'shelv'. Did you mean shelf?"),
        (["(walk desk)"], "walk takes 2 objects"),
        (["(walk desk shelf"], "line 2: Expected a step"),
        (["( )"], "line 2: Expected a step"),
    ],
)
def test_a_wrong_plan_is_explained(read, library, tmp_path, plan, message):
    (tmp_path / "plan").write_text("\n".join(["; the plan", *plan]))
    with pytest.raises(InputError, match=re.escape(message)):
        read(*library).validate(tmp_path / "plan")
