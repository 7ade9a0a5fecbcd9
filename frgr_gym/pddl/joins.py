"""The kernels that search a state: one backtracking join, and what is built on it.

They interpret tables that `queries.py` makes, so one compilation serves every domain.
"""

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.pddl.formulas import MOST_VARIABLES
from frgr_gym.pddl.store import CHECKSUM, DIGIT, LIST, OBJECTS, changed, first_from, holds, next_bit
from frgr_gym.support.compiled import inlined, kernel, lean_kernel
from frgr_gym.support.errors import InputError

# The columns of a step. Of its terms, the first KNOWN have values already. Bit i of BINDS says that term i takes its
# value from the atom found; any other term must match it.
KIND, BASE, FLUENT, ARITY, KNOWN, BINDS, TERMS = range(7)

# The kinds of step. Those between OPEN and CLOSE must have no solution; each of the two has the other's place as BASE.
TRUE, FALSE, SCAN, OPEN, CLOSE = range(5)

# The columns of a part: a range of steps that shares no unknown variable with the other parts of its schema. MIDDLE
# is where the sought variable has its value, or where an effect's condition ends and its literals start.
SCHEMA, FIRST, MIDDLE, LAST = range(4)

MOST_CELLS = 1 << 27  # in the table of solutions: 512 MB
MOST_ACTIONS = float(1 << 62)

OTHER_PROBLEM = "This state belongs to another problem. Start from this problem's `initial`."
_TOO_MANY = "This state has too many applicable actions to list. Choose them argument by argument, with `arguments`."
_NO_SUCH = "A schema or an object has a number that this problem does not have. Both are numbered from 0."


@inlined
def _begin(steps: np.ndarray, static: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Room for a join: the variables' values, then a cursor and a limit for each step."""
    if state[CHECKSUM] != static[CHECKSUM]:
        raise InputError(OTHER_PROBLEM)
    return np.empty(MOST_VARIABLES + 2 * len(steps), np.int64)


@inlined
def _code(steps: np.ndarray, step: int, digit: int, work: np.ndarray) -> int:
    """The lowest code that agrees with the step's known terms."""
    code = 0
    for place in range(steps[step, KNOWN]):
        term = steps[step, TERMS + place]
        code = code << digit | (work[term] if term >= 0 else ~term)
    return steps[step, BASE] + (code << digit * (steps[step, ARITY] - steps[step, KNOWN]))


@inlined
def _scan(steps: np.ndarray, step: int, fresh: bool, store: np.ndarray, work: np.ndarray) -> bool:
    """Binds a step's unknown terms to its first or next matching atom."""
    at, digit, arity = MOST_VARIABLES + 2 * step, store[DIGIT], steps[step, ARITY]
    if fresh:
        code = _code(steps, step, digit, work)
        work[at] = code if arity == 1 else first_from(store, store[LIST], code)
        work[at + 1] = code + (1 << digit * (arity - steps[step, KNOWN]))
    cursor, limit, found = work[at], work[at + 1], False
    while not found:
        if arity == 1:
            code = cursor = next_bit(store, cursor, limit)
        else:
            code = store[cursor] if cursor < len(store) else limit
        if code >= limit:
            break
        cursor, found = cursor + 1, True
        for place in range(steps[step, KNOWN], arity):
            term = steps[step, TERMS + place]
            value = (code - steps[step, BASE]) >> digit * (arity - 1 - place) & (1 << digit) - 1
            if steps[step, BINDS] >> place & 1:
                work[term] = value
            elif value != (work[term] if term >= 0 else ~term):
                found = False
    work[at] = cursor
    return found


@lean_kernel
def _solve(
    steps: np.ndarray, first: int, last: int, fresh: bool, static: np.ndarray, state: np.ndarray, work: np.ndarray
) -> bool:
    """Finds the first solution of a range of steps or, unless `fresh`, the one after that in `work`."""
    step = first if fresh else last - 1
    while first <= step < last:
        kind = steps[step, KIND]
        store = state if steps[step, FLUENT] else static
        if kind == SCAN:
            fresh = _scan(steps, step, fresh, store, work)
        elif kind < SCAN:
            fresh = fresh and holds(store, _code(steps, step, store[DIGIT], work)) == (kind == TRUE)
        elif kind == CLOSE:  # the excluded condition holds, or the search is on its way back
            step, fresh = steps[step, BASE], False
        elif not fresh:  # the excluded condition has no solution
            step, fresh = steps[step, BASE], True
        step += 1 if fresh else -1
    return fresh


@inlined
def _start(parts: np.ndarray) -> bool:
    """True, as a value: numba would compile `_solve` again for the literal."""
    return len(parts) >= 0


@kernel
def solutions(
    steps: np.ndarray,
    parts: np.ndarray,
    static: np.ndarray,
    state: np.ndarray,
    width: int,
    leader: int,
    cells: int,
    enough: int,
) -> tuple[np.ndarray, int]:
    """Each part's solutions, and the number of actions that they combine into.

    Row i of the table has part i's schema and where its solutions end. A solution is the row of an action, without
    the objects that other parts choose. `leader` is every action's first object, or NO_OBJECT. The table
    may grow to `cells`, and a part stops at `enough` solutions.
    """
    work = _begin(steps, static, state)
    table = np.empty((len(parts) + 64, max(width, 2)), np.int32)
    count, total, product, estimate = len(parts), 0, 1, 1.0
    for part in range(len(parts)):
        schema, start = parts[part, SCHEMA], count
        first, last = parts[part, FIRST], parts[part, LAST]
        for place in range(width):
            work[place] = NO_OBJECT
        work[0] = leader
        fresh = _start(parts)
        while product > 0 and count - start < enough and _solve(steps, first, last, fresh, static, state, work):
            if count == len(table):
                table = _grown(table, cells)
            table[count, 0] = schema
            for place in range(parts[part, MIDDLE]):
                table[count, 1 + place] = work[place]
            for place in range(parts[part, MIDDLE] + 1, width):
                table[count, place] = NO_OBJECT
            count, fresh = count + 1, False
        table[part, 0], table[part, 1] = schema, count
        estimate *= count - start
        product = product * (count - start) if estimate < MOST_ACTIONS else 1
        if part + 1 == len(parts) or parts[part + 1, SCHEMA] != schema:
            if total + estimate >= MOST_ACTIONS:
                raise InputError(_TOO_MANY)
            total, product, estimate = total + product, 1, 1.0
    return table, total


@kernel
def _grown(table: np.ndarray, most_cells: int) -> np.ndarray:
    if table.size >= most_cells:
        raise InputError(_TOO_MANY)
    larger = np.empty((min(4 * len(table), most_cells // table.shape[1] + 1), table.shape[1]), np.int32)
    source, target = table.reshape(-1), larger.reshape(-1)
    for i in range(table.size):
        target[i] = source[i]
    return larger


@kernel
def combinations(table: np.ndarray, parts: int, width: int, start: int, stop: int) -> np.ndarray:
    """The rows of the applicable actions from `start` to `stop`."""
    rows = np.full((stop - start, width), NO_OBJECT, np.int32)
    first, before = 0, 0
    while first < parts and before < stop:
        last, product = first, 1
        while last < parts and table[last, 0] == table[first, 0]:
            product *= table[last, 1] - (table[last - 1, 1] if last else parts)
            last += 1
        for action in range(max(start, before), min(stop, before + product)):
            rest = action - before
            for part in range(last - 1, first - 1, -1):
                low = table[part - 1, 1] if part else parts
                rest, chosen = divmod(rest, table[part, 1] - low)
                for place in range(width):
                    rows[action - start, place] = max(rows[action - start, place], table[low + chosen, place])
        first, before = last, before + product
    return rows


@kernel
def extensions(
    steps: np.ndarray, parts: np.ndarray, static: np.ndarray, state: np.ndarray, schemas: np.ndarray, prefix: np.ndarray
) -> np.ndarray:
    """Rows (schema, object) for the objects that can follow `prefix` in an applicable action.

    A schema's last part has the sought variable, if there is one. The others only have to have a solution.
    """
    work = _begin(steps, static, state)
    sought, objects = len(prefix), static[OBJECTS]
    for place in range(sought):
        if not 0 <= prefix[place] < objects:
            raise InputError(_NO_SUCH)
        work[place] = prefix[place]
    rows, count = np.empty((64, 2), np.int32), 0
    found = np.empty(objects // 64 + 1, np.int64)
    start = _start(parts)
    for schema in schemas:
        if not 0 <= schema < parts[-1, SCHEMA]:
            raise InputError(_NO_SUCH)
        part = first_from(parts[:, SCHEMA], 0, schema)
        possible = parts[part, SCHEMA] == schema
        while possible and parts[part, SCHEMA] == schema and parts[part, MIDDLE] < 0:
            possible = _solve(steps, parts[part, FIRST], parts[part, LAST], start, static, state, work)
            part += 1
        if not possible:
            continue
        while count + objects >= len(rows):
            rows = _grown(rows, np.int64(MOST_CELLS))
        if parts[part, SCHEMA] != schema:
            rows[count, 0], rows[count, 1] = schema, NO_OBJECT
            count += 1
            continue
        found[:] = 0
        first, middle, last, fresh = parts[part, FIRST], parts[part, MIDDLE], parts[part, LAST], start
        while _solve(steps, first, middle, fresh, static, state, work):
            value, fresh = work[sought], False
            if not found[value >> 6] >> (value & 63) & 1 and _solve(steps, middle, last, start, static, state, work):
                found[value >> 6] |= 1 << (value & 63)
        value = next_bit(found, 0, objects)
        while value < objects:
            rows[count, 0], rows[count, 1] = schema, value
            count += 1
            value = next_bit(found, value + 1, objects)
    return rows[:count].copy()


@kernel
def unsolved(
    steps: np.ndarray, parts: np.ndarray, static: np.ndarray, state: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Which parts have no solution, when the first variables have these values."""
    work = _begin(steps, static, state)
    for place in range(len(values)):
        work[place] = values[place]
    failed = np.empty(len(parts), np.bool_)
    for part in range(len(parts)):
        failed[part] = not _solve(steps, parts[part, FIRST], parts[part, LAST], _start(parts), static, state, work)
    return failed


@kernel
def successor(
    steps: np.ndarray, parts: np.ndarray, static: np.ndarray, state: np.ndarray, goals: np.ndarray, action: np.ndarray
) -> np.ndarray:
    """The next state, or an empty array if the action is not applicable.

    A schema's first part is its precondition, and the others are its effects.
    """
    work = _begin(steps, static, state)
    schema = action[0, 0]
    for place in range(1, action.shape[1]):
        work[place - 1] = action[0, place]
    part, start = first_from(parts[:, SCHEMA], 0, schema), _start(parts)
    if not _solve(steps, parts[part, FIRST], parts[part, LAST], start, static, state, work):
        return np.empty(0, np.int64)
    changes, count = np.empty(32, np.int64), 0
    while parts[part + 1, SCHEMA] == schema:
        part += 1
        first, middle, last, fresh = parts[part, FIRST], parts[part, MIDDLE], parts[part, LAST], start
        while _solve(steps, first, middle, fresh, static, state, work):
            fresh = False
            if count + last - middle > len(changes):
                larger = np.empty(2 * (count + last - middle), np.int64)
                for i in range(count):
                    larger[i] = changes[i]
                changes = larger
            for step in range(middle, last):
                changes[count] = 2 * _code(steps, step, state[DIGIT], work) + (steps[step, KIND] == TRUE)
                count += 1
    _sort(changes, count)
    return changed(state, changes[:count], goals)


@inlined
def _sort(values: np.ndarray, count: int) -> None:
    """Shell's sort, which on an action's few changes is an insertion sort. Numba's own allocates at each call."""
    gap = count
    while gap > 1:
        gap = 1 if gap < 16 else gap * 4 // 9
        for i in range(gap, count):
            value, j = values[i], i
            while j >= gap and values[j - gap] > value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value
