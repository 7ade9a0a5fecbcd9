"""A task folder as a problem: files of tuples, candidate rules in rules.dl, and Popper's three files."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from agents.datalog import Constant, Program, Row, Rule, check_relations, read_program
from agents.datalog.parser import MAX_ARITY
from agents.relaxation.popper import Declarations, Relations, read_background, read_bias, read_examples
from agents.relaxation.problem import Problem
from frgr_gym import InputError
from frgr_gym.facts import read_relations, read_souffle
from frgr_gym.facts.folders import RELATION_SUFFIXES
from frgr_gym.support.wording import listed

RULES, BACKGROUND, EXAMPLES, BIAS = "rules.dl", "bk.pl", "exs.pl", "bias.pl"
TAG = "Rule"
EXPECTED, NEGATIVE = ".expected", ".negative"
INPUT_SUFFIXES = [suffix for suffix in RELATION_SUFFIXES if suffix not in (EXPECTED, NEGATIVE)]


def read_problem(folder: Path) -> Problem:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of <Relation>.facts and <Relation>.expected files.")
    files = named_files(folder)
    program = read_program(files[RULES]) if RULES in files else Program([])
    declared = {relation: kinds for relation, kinds in program.columns.items() if relation != TAG}
    arities = {relation: len(kinds) for relation, kinds in declared.items()}
    sources = {name: given for (way, name), given in program.parameters.items() if way == "input" and name != TAG}
    paths = {name: folder / given.get("filename", f"{name}.facts") for name, given in sources.items()}

    inputs = read_relations(folder, INPUT_SUFFIXES, arities, skip=paths.values())
    inputs |= {name: read_input(program, name, paths[name], given, files[RULES]) for name, given in sources.items()}
    expected, negative = (read_relations(folder, (suffix,), arities) for suffix in (EXPECTED, NEGATIVE))
    declarations = add_popper_files(files, inputs, expected, negative)
    arities = check_tuples(folder, inputs, expected, negative)

    candidates = list(dict.fromkeys(map(without_tag, program.rules)))
    if RULES in files:
        given = dict.fromkeys(inputs | expected) | arities
        check_relations(replace(program, rules=candidates, columns=declared), files[RULES], given)
    problem = Problem(
        inputs, expected, candidates or None, declarations.types | declared, {}, negative, declarations.bias
    )
    problem.parameters, problem.notes = program.parameters, declarations.notes
    return problem.with_invented(declarations.invents and not candidates)


def named_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        if (name := file.name.lower()) in (RULES, BACKGROUND, EXAMPLES, BIAS) and files.setdefault(name, file) != file:
            raise InputError(f"Both {files[name]} and {file} are there. Merge them, or remove one.")
    return files


def read_input(program: Program, relation: str, path: Path, parameters: Mapping[str, str], source: Path) -> list[Row]:
    """The tuples of an `.input` directive that has parameters. The parser has refused those that are not honoured."""
    where = f"{source}:{program.lines[relation]}"
    if relation not in program.columns:
        raise InputError(f"{where}: an .input with parameters needs its columns; add .decl {relation}(…)")
    if not path.is_file():
        raise InputError(f"{where}: {relation} is read from {path}, which is not a file; add it, or correct the name")
    header, rfc4180 = (parameters.get(name) == "true" for name in ("headers", "rfc4180"))
    delimiter = parameters.get("delimiter", "," if rfc4180 else "\t")
    return read_souffle(path, len(program.columns[relation]), delimiter, header, rfc4180)


def add_popper_files(
    files: Mapping[str, Path], inputs: Relations, expected: Relations, negative: Relations
) -> Declarations:
    """Add the tuples of bk.pl and exs.pl. Returns what bias.pl says, with the types under the relations' names."""
    declarations = read_bias(files[BIAS]) if BIAS in files else Declarations()
    positives, negatives = read_examples(files[EXAMPLES], declarations.heads) if EXAMPLES in files else ({}, {})
    if recursive := [name for name in declarations.body if name in positives]:
        declarations.body, declarations.bias = (
            [name for name in declarations.body if name not in recursive],
            declarations.bias._replace(recursion=True),
        )
    background, undefined = read_background(files[BACKGROUND], declarations.body) if BACKGROUND in files else ({}, [])
    if undefined:
        declarations.notes.append(f"{BIAS} names {listed(undefined, spell=str)}, which {BACKGROUND} does not define.")

    # A predicate drops its arity from its name, unless that would give two the same name.
    stems = {key: key.rpartition("/")[0] for key in background | positives}
    uses = Counter(stems.values())
    names = {key: stem if uses[stem] == 1 else key for key, stem in stems.items()}
    for relations, more in ((inputs, background), (expected, positives), (negative, negatives)):
        for key, rows in more.items():
            if relations.setdefault(names[key], rows) is not rows:
                raise InputError(f"{names[key]} has a file of its own, and is in a .pl file too. Keep it in one.")
    declarations.types = {names[key]: kinds for key, kinds in declarations.types.items() if key in names}
    return declarations


def check_tuples(folder: Path, inputs: Relations, expected: Relations, negative: Relations) -> dict[str, int]:
    """Returns the arity of each relation that has a tuple."""
    if not any(expected.values()):
        raise InputError(
            f"{folder} has no expected tuples. List those to derive in a <Relation>.expected file, or in {EXAMPLES}."
        )
    if not any(inputs.values()):
        raise InputError(
            f"{folder} has no input tuples. List those to derive from in a <Relation>.facts file, or in {BACKGROUND}."
        )
    if both := sorted(inputs.keys() & expected.keys()):
        raise InputError(f"{folder} gives {both[0]} both as an input and as expected. Remove or rename one.")
    if alone := sorted(negative.keys() - expected.keys()):
        raise InputError(f"{folder} has negative tuples of {alone[0]}, but no {alone[0]}{EXPECTED}. Add that file.")
    arities = {relation: len(rows[0]) for relation, rows in (negative | inputs | expected).items() if rows}
    if (arity := arities[widest := max(arities, key=arities.__getitem__)]) > MAX_ARITY:
        raise InputError(f"{widest} in {folder} has {arity} columns and the limit is {MAX_ARITY}. Split it.")
    return arities


def without_tag(rule: Rule) -> Rule:
    """Benchmarks switch candidate k on with an atom `Rule(k)`; here every rule is a candidate."""
    body = [atom for atom in rule.body if atom.relation != TAG or list(map(type, atom.terms)) != [Constant]]
    return Rule(rule.head, tuple(body), *rule[2:])
