"""If Matebox is killed while it changes a checkout, this finishes or rolls back the change at once."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path

from matebox import process
from matebox.box.project import Project
from matebox.process import Environ

_RECOVER = """
import os, sys
from pathlib import Path
from matebox.box.project import Project
from matebox.box.results.journal import recover
recover(Project(Path(sys.argv[1]), bool(sys.argv[2])), Path(sys.argv[3]), os.environ)
"""


def guarded(project: Project, box_dir: Path, environ: Environ) -> AbstractContextManager[object]:
    arguments = (str(project.root), "1" * project.is_repository, str(box_dir))
    return process.run_if_killed([sys.executable, "-P", "-c", _RECOVER, *arguments], env=environ)
