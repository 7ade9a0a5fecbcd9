"""Textbook tasks that no recipe knows of, written through frgr_gym's public interface. From the folder `examples`:

python -m agents.supervised --env suite:suite/Even-v0
python -m agents.reinforce --env suite:suite/Spanner-v0
"""

import frgr_gym

from .barber import Barber
from .clash import Clash
from .clear import Clear
from .cyclic import Cyclic
from .delivery import Delivery
from .doors import Doors
from .eastbound import Eastbound
from .even import Even
from .ferry import Ferry
from .fizz import Fizz
from .less_than import LessThan
from .lock import Lock
from .maze import Maze
from .member import Member
from .miconic import Miconic
from .on import On
from .reachable import Reachable
from .same_generation import SameGeneration
from .shelves import Shelves
from .spanner import Spanner
from .tireworld import Tireworld
from .tower import Tower
from .triangle import Triangle
from .two_children import TwoChildren
from .visit_all import VisitAll
from .win import Win

DEVELOPMENT = (
    *(Barber, Eastbound, Even, Fizz, Member, Reachable, SameGeneration, TwoChildren, Win),
    *(Clear, Delivery, Ferry, Lock, Maze, Spanner, Tireworld, VisitAll),
)
HELD_OUT = (Clash, Cyclic, LessThan, Triangle, Doors, Miconic, On, Shelves, Tower)  # the recipe was not tuned on these
TASKS = DEVELOPMENT + HELD_OUT

for task in TASKS:
    frgr_gym.register_task(f"suite/{task.__name__}-v0", task)
