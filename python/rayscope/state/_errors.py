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
