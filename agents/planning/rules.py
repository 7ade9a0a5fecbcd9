"""A program in the place of a network, for playing and searching."""

from agents.planning.choices import Noise, Ranked
from agents.programs.policy import ProgramPolicy
from agents.programs.problems import ProblemFacts
from frgr_gym.pddl import Problem, State

RULE_REGRET = 1.0  # of a rule's actions, for each rule before it that fires


class RuleChooser:
    """Ranks the actions of the first rule that fires, then those of the later rules, and then all the rest."""

    def __init__(self, program: ProgramPolicy, problem: Problem) -> None:
        self.problem, self._program, self._facts = problem, program, ProblemFacts(program.vocabulary, problem)
        self.bytes_scored = 0  # of the facts and actions that its rankings have held

    def ranked(self, state: State, noise: Noise | None = None) -> Ranked:
        """An action may come twice. A program has no logits, so it takes no noise."""
        problem, regret = self.problem, 0.0
        read = self._facts.reader(state, self._program.joins)
        for schema, tuples in self._program.ranked(read, len(problem.objects)):
            self.bytes_scored += 4 * tuples.nbytes
            for objects in tuples:
                yield regret, problem.action(schema, objects.tolist())
            regret += RULE_REGRET
        for action in problem.applicable(state):
            yield regret + RULE_REGRET, action
