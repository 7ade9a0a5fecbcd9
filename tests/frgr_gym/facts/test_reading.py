import pytest

from frgr_gym import InputError
from frgr_gym.facts import files, read_facts, read_relations, read_souffle, read_splits, read_tuples

CLEAN = "ann,mother,bob\nbob,father,007\nann,mother,NA\nNA,father,null\n"
FACTS = {"father": [("NA", "null"), ("bob", "007")], "mother": [("ann", "NA"), ("ann", "bob")]}
HEADER = "head,relation,tail\n"


def save(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " ", ", ", " ; ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",,\n", "\n,,\n")),
        "\ufeff" + HEADER + CLEAN,
        "Subject,Predicate,Object\n" + CLEAN,
        "Our family,,\n\n" + HEADER + CLEAN,
        "# made on Monday, by Ann, at home\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        HEADER + CLEAN + HEADER + CLEAN,
        2 * ("\ufeff" + CLEAN),
        2 * ("\ufeff" + HEADER + CLEAN),
        2 * ("# made on Monday, by Ann, at home\n" + CLEAN),
        "s,p,o\n" + CLEAN,
        "node1,edge,node2\n" + CLEAN,
        "| head | relation | tail |\n|---|---|---|\n" + "".join(f"|{x.replace(',', '|')}|\n" for x in CLEAN.split()),
        CLEAN.replace(",", ",,"),
        ",head,relation,tail,Notes\n0,ann,mother,bob,sure\n1,bob,father,007\n2,ann,mother,NA,\n3,NA,father,null",
        "source,target,type\nann,bob,mother\nbob,007,father\nann,NA,mother\nNA,null,father",
    ],
)
def test_triples_as_people_save_them(tmp_path, text):
    assert read_facts(save(tmp_path, {"family.csv": text}) / "family.csv") == FACTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nann,mother\n", "family.csv, line 6: expected 3 columns"),
        (CLEAN + "ann,mother,bob,cat\n", "line 5: expected 3 columns"),
        (CLEAN + "ann,,bob\n", "line 5: column 2 is empty"),
        ("Our family\n" + CLEAN, "line 1: .* title"),
        ("who,how,whom\n" + CLEAN, "line 1: .* header"),
        ('ann,mother,"bob\nbob,father,cat"\n', "line 1: .* quote"),
        ("a,b,likes\nb,c,likes\nc,a,likes\n", "relations in column 3"),
        ("ann\tbob\tmother\nbob\tcy\tfather\ncy\tbob\tson\n", "relations in column 3"),
        ("ann,paris,lives\nbob,rome,lives\ncy,rome,lives\n", "relations in column 3"),
        ("mother,ann,bob\nfather,bob,cy\nson,cy,bob\n", "relations in column 1"),
        ("who,how,whom\nann,mother,bob\ncy,father,di\n", "line 1: .* header"),
        (2 * ("who,how,whom\n" + CLEAN), "line 1: .* header"),
        (CLEAN + "tail,relation,head\n" + CLEAN, "line 5: .* header of a second file"),
        ("source,edge,target\na,edge,b\n", "only some recur"),
        ("node1,edge,node2\nnode3,link,node4\n", "only some recur"),
        ("gave(ann,book,bob).\ngave(bob,book,cy).\n", "Prolog"),
        ("% gifts\ngave(ann, book, bob). % kindly\n", "Prolog"),
        ("(ann,mother,bob)\n(bob,mother,cy)\n", "tuple in brackets"),
        ("Zoë,mother,bob\n".encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("Lee, Ann;mother;Lee, Bob\n", "commas or by semicolons"),
        (CLEAN + "ann,Mother,007\n", "'Mother' and a relation 'mother'"),
        ("head,relation,tail,true\nann,mother,bob,0\n", "also a column 'true'"),
        (HEADER + CLEAN + "ann,mother\n", "line 6: expected 3 columns"),
        ("", "no facts in"),
        (HEADER, "no facts in"),
    ],
)
def test_a_doubtful_file_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_facts(save(tmp_path, {"family.csv": text}) / "family.csv")


@pytest.mark.parametrize(
    "rows",
    [
        "node2,edge,node1 node1,edge,node3 node3,edge,node2",
        "node1,edge,node2 node2,edge,node3",
        "s,edge,t a,edge,b",
        "s,edge,t s,edge,a a,edge,t",
        "head,relation,tail tail,relation,head",
        "f(a),next,f(b) f(b),next,f(c)",
    ],
)
def test_a_row_whose_names_recur_is_a_fact_whatever_its_words(tmp_path, rows):
    facts = read_facts(save(tmp_path, {"graph.csv": rows.replace(" ", "\n")}) / "graph.csv")
    assert sorted(map(",".join, facts.triples())) == sorted(rows.split())


def test_the_standard_header_stays_one_among_heads_and_tails(tmp_path):
    save(tmp_path, {"dog.csv": HEADER + "dog,has,head\ndog,has,tail\n"})
    assert read_facts(tmp_path / "dog.csv") == {"has": [("dog", "head"), ("dog", "tail")]}


@pytest.mark.parametrize(
    "text",
    [
        "from,to,Remarks\na,b,fine\nb,c,see above\n",
        "from,to,Remarks\na,b\nb,c,see above\n",
        ",source,target\n0,a,b\n1,b,c\n",
        "\ufefffrom,to\na,b\n\ufefffrom,to\nb,c\n",
        "arg2,arg1\nb,a\nc,b\n",
    ],
)
def test_a_relation_as_people_save_it(tmp_path, text):
    assert read_facts(save(tmp_path, {"edge.csv": text})) == {"edge": [("a", "b"), ("b", "c")]}


def test_names_with_spaces_are_whole_where_another_file_has_them(tmp_path):
    save(tmp_path, {"big.facts": "New York\n", "near.expected": "New York\tNewark\n", "small.csv": "arg1\nSan Leo"})
    assert read_relations(tmp_path, [".facts", ".csv"]) == {"big": [("New York",)], "small": [("San Leo",)]}


def test_souffle_files_keep_their_quotes(tmp_path):
    save(tmp_path, {"said.facts": 'ann\t"hi"\nann\thi\nbob\t"\n#\t5" nail\n'})
    assert read_tuples(tmp_path / "said.facts") == [("ann", '"hi"'), ("ann", "hi"), ("bob", '"'), ("#", '5" nail')]


def test_a_file_that_a_directive_describes(tmp_path):
    roads = save(tmp_path, {"roads.csv": 'x,y\n"a",b c\n', "big.facts": "New York\n"}) / "roads.csv"
    assert read_souffle(roads, 2, ",") == [("x", "y"), ('"a"', "b c")]
    assert read_souffle(roads, 2, ",", header=True, rfc4180=True) == [("a", "b c")]
    assert read_relations(tmp_path, [".facts"], {"big": 1}) == {"big": [("New York",)]}
    with pytest.raises(InputError, match=r"expected 2 columns \(as declared, with tabs"):
        read_souffle(roads, 2)


def test_names_may_hold_other_separators(tmp_path):
    save(tmp_path, {"a.csv": "head;relation;tail\nLee, Ann;mother;Lee, Bob\nLee, Bob;father;Lee, Cat\n"})
    assert read_facts(tmp_path / "a.csv").entities == ["Lee, Ann", "Lee, Bob", "Lee, Cat"]


def test_names_that_look_the_same_are_one_and_near_twins_get_a_note(tmp_path, caplog):
    save(tmp_path, {"a.csv": "Zoe\u0308 Lee,likes,ann\nZoë\xa0Lee,likes,Ann\n"})
    assert read_facts(tmp_path / "a.csv").entities == ["Ann", "Zoë Lee", "ann"]
    assert "'Ann' and 'ann' count as two" in caplog.text


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_facts(tmp_path / "absent.csv")
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_facts(save(tmp_path, {"a.csv": CLEAN}) / "a.csv")


def test_splits_are_kept_apart_or_merged(tmp_path):
    save(tmp_path, {"Train.csv": CLEAN, "dev.tsv": "bob\tfather\tNA\n", "test.txt": "", "README.txt": "Hello"})
    assert read_splits(tmp_path) == {"train": FACTS, "valid": {"father": [("bob", "NA")]}, "test": {}}
    assert read_facts(tmp_path).size == 5


def test_a_file_for_each_relation(tmp_path):
    files = {
        "male.csv": "name\nbob\n",
        "mother.csv": "Mothers\nto;from\nbob;ann\n",
        "gave.tsv": "ann\tbob\t007\n",
        "none.facts": "",
        "~$mother.csv": "lock",
    }
    assert read_facts(save(tmp_path, files)) == {
        "male": [("bob",)],
        "mother": [("ann", "bob")],
        "gave": [("ann", "bob", "007")],
        "none": [],
    }


def test_expected_tuples_are_read_apart_from_facts(tmp_path):
    save(tmp_path, {"edge.facts": "x\ty\nx\ty\n", "path.expected": "y\tz\nx\ty\n", "loop.expected": ""})
    assert read_relations(tmp_path, [".expected"]) == {"loop": [], "path": [("y", "z"), ("x", "y")]}
    assert read_tuples(tmp_path / "edge.facts") == [("x", "y")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"edge.facts": "a\tb\nb\nc\td\n"}, "edge.facts, line 2: expected 2 columns"),
        ({"edge.facts": "a,b\nb,c\n"}, "separated by tabs"),
        ({"edge.facts": "from\tto\na\tb\n"}, "header"),
        ({"edge.csv": "dad,kid\na,b\nb,c\n", "link.csv": "dad,kid\na,c\n"}, "line 1: .* header"),
        ({"lives.csv": "person,city\nann,paris\nbob,rome\n"}, "line 1: 'person, city' may be a header"),
        ({"lives.csv": "person,city\n", "male.csv": "name\nbob\n"}, "line 1: .* header"),
        ({"male.csv": "men\nbob\ncy\n"}, "line 1: .* header"),
        ({"said.csv": "id,comment\nann,hi\n"}, "line 1: .* header"),
        ({"flow.csv": "source,target\nsource,a\na,sink\n"}, "only some recur"),
        ({"edge.csv": "a,b\nb,c\nfrom,to\nc,d\n"}, "line 3: .* second file"),
        ({"lives.facts": "who\twhere\n" + "".join(f"p{i}\trome\n" for i in range(10))}, "line 1: .* header"),
        ({"edge.facts": "a b\nb c\n", "path.expected": "a b\na c\n"}, "separated by tabs, but its rows hold spaces"),
        ({"edge.csv": "a b\nb c\n"}, "separated by commas, but its rows hold spaces"),
        ({"gave.facts": "gave(ann,book,bob).\n"}, "Prolog"),
        ({"family.csv": HEADER + CLEAN}, "holds triples"),
        ({"edge.csv": "a,b\nb,c\n", "link.xlsx": ""}, "link.xlsx would be left unread"),
        ({"train.csv": CLEAN, "test.csv": "cy,di,mother\n"}, "test.csv seems to hold its relations in column 3"),
        ({"edge.csv": "a;1,5\nb;2,5\n"}, "commas or by semicolons"),
        ({"edge.csv": "a,b\n", "edge.tsv": "a\tb\n"}, "Both"),
        ({"edge.csv": "a,b\n", "link.txt": "a\tb\n"}, "link.txt would be left unread"),
        ({"train.csv": CLEAN, "tset.csv": CLEAN}, "tset.csv would be left unread"),
        ({}, "no facts in"),
    ],
)
def test_a_doubtful_folder_gets_a_message(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_facts(save(tmp_path, files))


def test_published_data_is_read_line_for_line(outside_data):
    for folder in (outside_data / "kg").glob("*/"):
        for name, facts in read_splits(folder).items():
            lines = {f"{head}\t{relation}\t{tail}" for relation in facts for head, tail in facts[relation]}
            assert lines == set((folder / f"{name}.txt").read_text().splitlines())
    for file in [*outside_data.glob("datalog/*/*.facts"), *outside_data.glob("datalog/*/*.expected")]:
        assert set(map("\t".join, read_tuples(file))) == set(file.read_text().splitlines())
