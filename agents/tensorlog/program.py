"""The chosen rules as a program that runs by itself, with the facts on which they were counted."""

from agents.datalog import Atom, Program, format_program
from agents.datalog.printer import file_name
from agents.runs.folder import PROGRAM, Run
from agents.tensorlog.problem import Rules
from agents.tensorlog.report import in_words
from frgr_gym.facts import Facts

INPUTS = "inputs"
PREFIX = "inferred_"
LONGEST_FILE_NAME = 240  # bytes; file systems allow 255, and a file has a longer name while it is written


def write_program(run: Run, rules: Rules, given: Facts) -> None:
    """A rule for a given relation R concludes `inferred_R`, or its conclusions would feed the rules again."""
    prefix = PREFIX
    while any(prefix + rule.head.relation in given for rule in rules):
        prefix += "_"
    comments = {}
    for rule, figures in rules.items():
        relation, terms = rule.head
        comments[rule._replace(head=Atom(prefix * (relation in given) + relation, terms))] = in_words(figures)
    run.write(PROGRAM, format_program(Program(list(comments)), comments))

    (run.path / INPUTS).mkdir(exist_ok=True)
    for relation in {atom.relation for rule in rules for atom in rule.body}:
        if len((file := file_name("input", relation)).encode()) <= LONGEST_FILE_NAME:
            rows = ("\t".join(name.replace("\t", "\\t") for name in fact) + "\n" for fact in given[relation])
            run.write(f"{INPUTS}/{file}", "".join(rows))
