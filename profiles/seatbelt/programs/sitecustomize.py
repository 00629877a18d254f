# Python loads this as it starts. From version 24.2, pip has macOS verify certificates, which a box cannot, unless it is
# given an option that every older pip refuses. So the option is set here, where the version is known.
import os
import sys

if any("pip" in word for word in getattr(sys, "orig_argv", [])[1:4]):
    try:
        import pip

        if tuple(int(part) for part in pip.__version__.split(".")[:2]) >= (24, 2):
            os.environ.setdefault("PIP_USE_DEPRECATED", "legacy-certs")
    except (ImportError, ValueError):
        pass

# This file hides any other of its name, such as Homebrew's, so that one is loaded next.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules["sitecustomize"] = _this
