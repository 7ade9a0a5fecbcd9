"""Build the wheel, check what it holds, and run it from another folder. `make wheel` calls this."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("agents", "curricula", "frgr_gym")


def check_contents(wheel: Path) -> None:
    """It must hold every file of the three packages, shipped policies included, and nothing else."""
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    wanted = {
        file.relative_to(ROOT).as_posix()
        for package in PACKAGES
        for file in (ROOT / package).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    if held != wanted:
        sys.exit(f"{wheel.name} lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}.")


def check_commands(wheel: Path, folder: Path) -> None:
    """Install it alone, and borrow this environment's other packages."""
    target = folder / "installed"
    install = ["install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", *install, wheel], check=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(target), sysconfig.get_path("purelib")])}

    def frgr(*arguments: str) -> str:
        # -S reads no .pth file, so an editable install of the checkout cannot stand in for the wheel.
        command = [sys.executable, "-S", str(target / "bin" / "frgr"), *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    assert "reinforce" in frgr("--help")
    (folder / "tower.json").write_text('{"start": [0, 0, 1], "goal": [2, 3, 0]}')
    assert "Solved in" in frgr("evaluate", "BlocksWorld", "--instance", "tower.json", "--video", "tower.gif")
    assert (folder / "tower.gif").read_bytes().startswith(b"GIF")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "build", "--quiet", "--wheel", "--outdir", folder, ROOT], check=True)
        (wheel,) = Path(folder).glob("*.whl")
        check_contents(wheel)
        check_commands(wheel, Path(folder))
        print(f"{wheel.name} ({wheel.stat().st_size // 1024:,} KiB) holds the packages and runs a shipped policy.")
