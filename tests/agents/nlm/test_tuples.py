import itertools

import numpy as np
import pytest

from agents.nlm import tuples

sizes = pytest.mark.parametrize(("n", "arity"), [(0, 2), (1, 1), (2, 3), (6, 1), (6, 2), (6, 3), (5, 4), (5, 5)])
with_and_without_repeats = pytest.mark.parametrize("repeats", [False, True])


@sizes
@with_and_without_repeats
def test_rows_are_the_sets_in_colexicographic_order(n, arity, repeats):
    choose = itertools.combinations_with_replacement if repeats else itertools.combinations
    rows = tuples.list_rows(n, arity, repeats)
    assert [tuple(row) for row in rows] == sorted(choose(range(n), arity), key=lambda row: row[::-1])
    assert len(rows) == tuples.count_rows(n, arity, repeats)
    assert tuples.find_rows(rows, n, repeats).tolist() == list(range(len(rows)))


@sizes
@with_and_without_repeats
def test_each_tuple_has_one_cell_that_is_no_duplicate(n, arity, repeats):
    cells = tuples.list_cells(n, arity, arity * repeats)
    expected = itertools.product(range(n), repeat=arity) if repeats else itertools.permutations(range(n), arity)
    assert sorted(map(tuple, cells.objects[cells.targets != tuples.DUPLICATE])) == list(expected)
    assert len(cells.objects) == tuples.count_cells(n, arity, repeats)


@sizes
@pytest.mark.parametrize("repeats_up_to", [0, 2, 5])
def test_faces_are_the_tuple_without_one_object(n, arity, repeats_up_to):
    cells, below = (tuples.list_cells(n, r, repeats_up_to) for r in (arity, arity - 1))
    for k in range(arity):
        assert np.array_equal(below.objects[cells.faces[:, k]], np.delete(cells.objects, k, axis=1))
    distinct = np.array([len(set(objects)) == arity for objects in cells.objects], bool)
    assert np.array_equal(cells.targets >= 0, distinct)
    assert np.array_equal(cells.targets[distinct], cells.faces[distinct, -1])


@sizes
def test_the_tables_for_more_objects_start_with_those_for_fewer(n, arity):
    for few, many in zip(tuples.list_cells(n, arity, 2), tuples.list_cells(n + 2, arity, 2), strict=True):
        assert np.array_equal(few, many[: len(few)])


@pytest.mark.parametrize("arity", [2, 3, 4])
def test_twins_swap_the_two_smallest_objects(arity):
    orderings = np.array(tuples.orderings(arity))
    assert np.array_equal(np.array([1, 0, 2, 3])[orderings[::2]], orderings[1::2])


@pytest.mark.parametrize("arity", [1, 2, 3, 4])
def test_transpositions_say_what_permuting_a_tensor_reads(arity):
    orderings, shape = tuples.orderings(arity), (arity,) * arity
    tensor = np.arange(arity**arity).reshape(shape)
    transposed = [tensor.transpose(axes) for axes in itertools.permutations(range(arity))]
    for (i, reader), (j, read) in itertools.product(enumerate(orderings), repeat=2):
        assert transposed[tuples.transpositions(arity)[i, j]][reader] == tensor[read]
