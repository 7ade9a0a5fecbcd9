"""`frgr <command>`, which is `python -m agents.<command>`."""

import runpy
import sys
from pathlib import Path

COMMANDS = {
    "reinforce": "train a network on a sequential task, from reward",
    "supervised": "train a network on a one-step task or your own facts, from labels",
    "evaluate": "test a run or a shipped policy at any size",
    "extract": "turn a trained network into a short Datalog program, and check it",
    "plan": "solve a PDDL problem with a trained policy",
    "sweep": "train on tasks × variants × seeds in parallel, and tabulate the results",
    "neural_lp": "learn chain rules from a knowledge graph",
    "difflog": "learn a Datalog program from examples",
}
USAGE = "\n".join(
    [
        "usage: frgr COMMAND [OPTIONS]\n",
        *(f"  {name:<12}{purpose}" for name, purpose in COMMANDS.items()),
        "\n`frgr COMMAND --help` lists a command's options.",
    ]
)


def main() -> None:
    typed = sys.argv[1] if len(sys.argv) > 1 else "--help"
    command = typed.lower().replace("-", "_")
    if command in COMMANDS:
        del sys.argv[1]
        sys.path.append(str(Path.cwd()))  # for --env my_module:…, as under python -m; last, so that it hides nothing
        runpy.run_module(f"agents.{command}", run_name="__main__", alter_sys=True)
    elif typed in ("-h", "--help", "help"):
        print(USAGE)
    else:
        print(f"error: There is no command {typed!r}.\n\n{USAGE}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
