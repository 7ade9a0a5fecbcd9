from agents.learning.recipes import lesson_arguments, recipe_for
from frgr_gym import OneStepTask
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
