import pytest

from agents.datalog import format_program, parse_program
from agents.relaxation.reading import read_problem
from agents.relaxation.synthesis import solve
from frgr_gym import InputError

DECLARATION = ".decl edge(a: symbol, b: symbol)\n"


@pytest.fixture
def read(tmp_path):
    def read(files):
        for name, text in ({"path.expected": "a\tb\nb\tc\n"} | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_problem(tmp_path)

    return read


def test_quotes_are_part_of_a_name_as_in_souffle(read):
    problem = read({"says.facts": 'a\t"hi"\nb\thi\nc\t"\n', "path.expected": 'a\t"hi"\nb\thi\nc\t"\n'})
    assert problem.inputs == {"says": [("a", '"hi"'), ("b", "hi"), ("c", '"')]}
    assert problem.expected["path"] == problem.inputs["says"]


@pytest.mark.parametrize(
    ("parameters", "file", "text"),
    [
        ('filename="data/roads.csv", delimiter=","', "data/roads.csv", "a,b\nb,c\n"),
        ('IO=file, filename="roads.facts"', "roads.facts", "a\tb\nb\tc\n"),
        ('delimiter=" "', "edge.facts", "a b\nb c\n"),
        ('filename="roads.csv", rfc4180=true, headers=true', "roads.csv", 'town,next\n"a",b\nb,"c"\n'),
    ],
)
def test_an_input_is_read_as_its_directive_says(read, parameters, file, text):
    problem = read({"rules.dl": f"{DECLARATION}.input edge({parameters})\n", file: text})
    assert problem.inputs == {"edge": [("a", "b"), ("b", "c")]}
    saved = parse_program(format_program(problem.program(solve(problem).rules)))
    assert (saved.inputs, saved.parameters, len(saved.rules)) == (["edge"], problem.parameters, 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"edge.facts": "a b\nb c\n"}, r"edge\.facts should be separated by tabs, but its rows hold spaces"),
        ({"edge.facts": "a    b\nb    c\n", "rules.dl": DECLARATION}, r"edge\.facts .* hold spaces"),
        ({"rules.dl": DECLARATION + '.input edge(filename="x.csv")'}, r"rules\.dl:1: .*x\.csv, which is not a file"),
        ({"rules.dl": '.input edge(delimiter=",")'}, r"add \.decl edge"),
        ({"rules.dl": DECLARATION + ".input edge(IO=sqlite)"}, "IO=sqlite is not supported"),
        ({"rules.dl": DECLARATION + '.input edge(columns="1:0")'}, "the parameter columns is not supported"),
        ({"edge.facts": "a\tb\n", "road.negative": "a\tc\n"}, r"no road\.expected"),
        ({"edge.facts": "a\tb\n", "path.negative": "a\n"}, "differ in their columns"),
    ],
)
def test_a_fault_is_named(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_a_list_of_negative_tuples_leaves_the_others_unknown(read):
    problem = read({"edge.facts": "a\tb\nb\tc\nc\td\n", "path.negative": "b\ta\n"})
    result = solve(problem)
    assert (result.status, problem.count_labels()) == ("solved", 3)
    assert result.rules == parse_program("path(x, y) :- edge(x, y).").rules
