"""One exception type for each way that a call can fail."""

import re

from grpc import StatusCode

# Controls, bidirectional marks, line separators and invisible spaces, as in common/printable.h.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff]")


class Error(Exception):
    """A call failed. The text is the server's message."""


class InvalidRequestError(Error, ValueError):
    """The request is malformed, or no bound can be proven for it."""


class TraceError(InvalidRequestError, TypeError):
    """A Python function does something that a formula cannot."""


class OutsideDomainError(Error, ValueError):
    """A point is outside the network's domain."""


class NotFoundError(Error, LookupError):
    """No network has this id."""


class LimitError(Error):
    """The request is past one of the server's limits."""


class PreconditionError(Error):
    """The network is not built yet, or the format cannot express it."""


class AccessError(Error):
    """The token is missing, wrong or read-only."""


class UnavailableError(Error, ConnectionError):
    """The server, or its store, cannot be reached."""


class DeadlineError(Error, TimeoutError):
    """The call ran out of time."""


class LaterReleaseError(Error, NotImplementedError):
    """The server lacks the call, or a file needs a later release."""


class CancelledError(Error):
    """The build was stopped."""


class DataLossError(Error):
    """A stored network, a download or a file is damaged."""


class VerificationError(Error):
    """A file's bound is false, or could not be proven."""


_TYPES: dict[StatusCode, type[Error]] = {
    StatusCode.INVALID_ARGUMENT: InvalidRequestError,
    StatusCode.OUT_OF_RANGE: OutsideDomainError,
    StatusCode.NOT_FOUND: NotFoundError,
    StatusCode.RESOURCE_EXHAUSTED: LimitError,
    StatusCode.FAILED_PRECONDITION: PreconditionError,
    StatusCode.UNAUTHENTICATED: AccessError,
    StatusCode.PERMISSION_DENIED: AccessError,
    StatusCode.UNAVAILABLE: UnavailableError,
    StatusCode.DEADLINE_EXCEEDED: DeadlineError,
    StatusCode.UNIMPLEMENTED: LaterReleaseError,
    StatusCode.CANCELLED: CancelledError,
    StatusCode.DATA_LOSS: DataLossError,
}


def printable(text: str) -> str:
    """Escapes what could steer a terminal or reorder a line."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def error_for(code: StatusCode, message: str) -> Error:
    return _TYPES.get(code, Error)(printable(message))


def error_for_number(number: int, message: str) -> Error:
    return error_for(
        next((code for code in StatusCode if code.value[0] == number), StatusCode.UNKNOWN), message
    )
