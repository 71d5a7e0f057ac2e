import itertools
import sys
import traceback
import warnings


class RayStateApiException(Exception):
    """The base of every error that the SDK raises."""


class InvalidArgument(RayStateApiException, ValueError):
    """A filter, column, id or address cannot be used. The message says why."""


class NotFound(RayStateApiException, LookupError):
    """The cluster has no such thing."""


class ServerUnavailable(RayStateApiException):
    """The cluster or its server could not be reached, refused the token, or is too busy."""


class DataSourceUnavailable(RayStateApiException):
    """A node or the GCS did not answer. `raise_on_missing_output=False` accepts the rest."""


class StateWarning(UserWarning):
    """Something that an answer lacks, such as tasks that Ray had evicted."""


def warn(message: str) -> None:
    """Attributes the warning to the SDK's caller.

    Python shows a warning once for each source line. If that line were the SDK's own, only the
    first caller would see it.
    """
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    own = itertools.takewhile(
        lambda name: name.startswith(("rayscope.state.", "contextlib")), modules
    )
    warnings.warn(message, StateWarning, stacklevel=len(list(own)) + 1)
