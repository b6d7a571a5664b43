"""Set up a private environment in .venv, then open the workbench or run its tests.

python start.py lab [DIR] [JupyterLab's arguments]
python start.py test [pytest's arguments]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

NOTEBOOK_OPTIONS = ("--nbval", "--nbval-current-env", "--nbval-cell-timeout=120")
# By scope, so that the cells of one notebook stay together and in order.
PARALLEL = ("-n", "auto", "--maxprocesses=4", "--dist=loadscope")


def install() -> None:
    """Does nothing while pyproject.toml is as it was at the last install."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / "installed.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; this takes a minute or two, once.", flush=True)
    try:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        subprocess.run(
            [PYTHON, "-m", "pip", "install", "-q", "-e", ".[test]"], cwd=ROOT, check=True
        )
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the cause is above. Run the command again to retry.")
    stamp.write_bytes(wanted)


def main() -> int:
    command, *arguments = sys.argv[1:] or [""]
    if command not in ("lab", "test"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("The workbench needs Python 3.11 or later.")
    install()
    # Jupyter finds its kernel, and the tests find the command, on the PATH.
    os.environ["PATH"] = f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if command == "test":
        options = [*NOTEBOOK_OPTIONS, *PARALLEL, "-m", "not slow and not browser"]
        return subprocess.call([PYTHON, "-m", "pytest", *options, *arguments], cwd=ROOT)
    with subprocess.Popen([PYTHON, "-m", "workbench", "lab", *arguments]) as lab:
        while True:
            try:
                return lab.wait()
            except KeyboardInterrupt:
                continue  # JupyterLab got it too, and asks whether to stop


if __name__ == "__main__":
    sys.exit(main())
