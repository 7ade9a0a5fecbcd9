from agents.training.recipes import lesson_arguments, recipe_for
from frgr_gym import OneStepTask, make_task
from frgr_gym.tasks import sorting


class Sorting(OneStepTask):
    predicates = {"binary": ("Less",)}  # noqa: RUF012
    draw = target = None


class Inherited(sorting.Sorting):
    pass


def test_a_recipe_goes_with_a_built_in_class_and_not_with_its_name_alone():
    assert recipe_for(Inherited())[0].breadth == 2
    assert lesson_arguments(Inherited(), "fast", {}, 5) == {"horizon": 4}
    assert recipe_for(Sorting())[0].breadth == 3
    assert lesson_arguments(Sorting(), "fast", {}, 5) == {}


def test_a_tasks_numbers_for_scarce_data_apply_only_there_and_yield_to_the_users():
    task = make_task("6-Connectivity")
    assert recipe_for(task, scarce=True)[0].weight_decay > recipe_for(task)[0].weight_decay
    assert recipe_for(task, "paper", scarce=True) == recipe_for(task, "paper")
    assert recipe_for(task, overrides={"weight_decay": 0}, scarce=True)[0].weight_decay == 0
