"""Finds the rayscope executable that was installed with this package."""

import os
import shutil
import sysconfig


def find_binary() -> str:
    """Raises FileNotFoundError if there is none. RAYSCOPE_BINARY overrides the search."""
    chosen = os.environ.get("RAYSCOPE_BINARY")
    if chosen:
        if not os.access(chosen, os.X_OK):
            raise FileNotFoundError(f"RAYSCOPE_BINARY names {chosen}, which is not an executable.")
        return chosen
    folders = [
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", "posix_user"),
        # Where `pip install --target` puts it.
        os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin"),
        os.environ.get("PATH", ""),
    ]
    found = shutil.which("rayscope", path=os.pathsep.join(folders))
    if found is None:
        raise FileNotFoundError(
            "The rayscope executable is missing. Reinstall the package, or set RAYSCOPE_BINARY."
        )
    return found
