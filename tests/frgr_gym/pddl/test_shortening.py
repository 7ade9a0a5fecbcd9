import random

import pytest

from tests.frgr_gym.pddl.test_stepping import SEEDS, random_texts
from tests.frgr_gym.pddl.textbook import true_atoms, words


def shorten(problem, *steps):
    return list(map(str, problem.shorten([problem.action(name, objects) for name, *objects in map(words, steps)])))


def test_loops_detours_and_steps_after_the_goal_are_left_out(read, library):
    problem = read(library[0], library[1].replace("shelf - place", "shelf hall - place"))
    take, walk, shelve = plan = ["(take atlas desk)", "(walk desk shelf)", "(shelve atlas shelf)"]
    assert shorten(problem, *plan) == plan and shorten(problem) == []
    assert shorten(problem, take, "(shelve atlas desk)", *plan, "(walk shelf hall)") == plan
    assert shorten(problem, take, "(walk desk hall)", "(walk hall shelf)", shelve) == plan
    assert shorten(problem, walk, walk, *plan) == [walk, walk, *plan]


@pytest.mark.parametrize(("distance", "cost"), [("(= (distance x z) 1)", 1), ("(= (distance x z) 9)", 2), ("", 2)])
def test_a_shorter_plan_never_costs_more(read, examples, distance, cost):
    text = f"""(define (problem p) (:objects v - van x y z - town) (:goal (at v z)) (:metric minimize (total-cost))
      (:init (at v x) (road x y) (road y z) (road x z) (= (distance x y) 1) (= (distance y z) 1) {distance}))"""
    problem = read((examples / "courier/domain.pddl").read_text(), text)
    assert problem.validate(shorten(problem, "(ride v x y)", "(ride v y z)")) == cost


def test_a_random_walk_still_reaches_its_end_once_shortened(read):
    saved = 0
    for seed in range(SEEDS // 2):
        rng = random.Random(seed)
        domain, text = random_texts(rng)
        problem = read(domain, text)
        state, plan = problem.initial, []
        while len(plan) < 12 and (actions := problem.applicable(state)):
            plan.append(rng.choice(actions))
            state = problem.apply(state, plan[-1])
        before, after = true_atoms(problem, problem.initial), true_atoms(problem, state)
        goal = [f"({' '.join(atom)})" for atom in sorted(after - before)]
        goal += [f"(not ({' '.join(atom)}))" for atom in sorted(before - after)]
        problem = read(domain, f"{text.partition('(:goal')[0]} (:goal (and {' '.join(goal)})))")
        shorter = problem.shorten(plan)
        assert problem.validate(shorter) <= len(plan), (domain, text)
        saved += bool(goal) and len(shorter) < len(plan)
    assert saved > SEEDS // 20
