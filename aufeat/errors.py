"""The exception hierarchy, and the conversion of any exception into a message for the user."""

import errno

DISK_FULL_MESSAGE = "The disk is full. Free some space, then try again. Nothing that was saved is lost."
DATABASE_CORRUPT_MESSAGE = "The study's database is damaged. Stop aufeat, and run: aufeat restore BACKUP --replace"
DATABASE_UNWRITABLE_MESSAGE = (
    "The study's database cannot be written. Check the disk, its free space and the folder's permissions."
)
WINDOWS_LIBRARY_MESSAGE = (
    "A Windows library is missing or outdated: install the latest Microsoft Visual C++ Redistributable for x64 "
    "(on Windows N, the Media Feature Pack too) and start aufeat again."
)
# Keyed by the name of SQLite's primary result code.
SQLITE_ERROR_MESSAGES = {
    "BUSY": "The study's database is busy with other work. Try again in a moment.",
    "CANTOPEN": DATABASE_UNWRITABLE_MESSAGE,
    "CORRUPT": DATABASE_CORRUPT_MESSAGE,
    "FULL": DISK_FULL_MESSAGE,
    "IOERR": "The disk is full, or is not answering. Free some space, then try again. Nothing that was saved is lost.",
    "NOTADB": DATABASE_CORRUPT_MESSAGE,
    "READONLY": DATABASE_UNWRITABLE_MESSAGE,
}


class AufeatError(Exception):
    """Base class of the errors whose message is shown to the user. Raise a subclass, with the cause and next step."""


class InvalidInputError(AufeatError):
    """An argument, option or form value is malformed or outside its allowed range."""


class NotFoundError(AufeatError):
    """A requested file, directory, record or name does not exist."""


class AlreadyExistsError(AufeatError):
    """The operation would overwrite a file or duplicate a record."""


class InvalidStateError(AufeatError):
    """The operation is not allowed in the study's current state, such as before a file's analysis has finished."""


class InsufficientDataError(AufeatError):
    """There are too few labels, people or frames to train a model or compute a statistic."""


class AuthenticationError(AufeatError):
    """The user is not logged in, or the credentials are wrong."""


class AuthorizationError(AufeatError):
    """The current user's role or assignment does not permit the operation."""


class FileFormatError(AufeatError):
    """A table, annotation file, model file or backup cannot be parsed."""


class MediaError(AufeatError):
    """A video or image cannot be decoded. The message omits the file name, which the caller adds."""


class StorageError(AufeatError):
    """The workspace's database or files are corrupt, locked or unwritable, or the disk is full."""


class WorkerError(AufeatError):
    """A worker process or cluster is unreachable, incompatible or has terminated."""


class DependencyError(AufeatError):
    """A required package or system library is missing or fails to load."""


def format_error(error: Exception) -> str:
    """Return a one-line message for `error`, with the next step. Users are never shown a traceback."""
    if isinstance(error, AufeatError):
        return str(error)
    if sqlite_error_name := getattr(error, "sqlite_errorname", ""):
        primary_code_name = sqlite_error_name.split("_")[1]  # As in SQLITE_IOERR_WRITE.
        if primary_code_name in SQLITE_ERROR_MESSAGES:
            return SQLITE_ERROR_MESSAGES[primary_code_name]
    if isinstance(error, OSError):
        # NumPy reports a short write with this phrase, and with no errno.
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or "requested and" in str(error):
            return DISK_FULL_MESSAGE
        if error.strerror:
            location = f" ({error.filename})" if error.filename else ""
            return f"{error.strerror}{location}. Check the disk and its permissions, then try again."
    if isinstance(error, ImportError) and "DLL load failed" in str(error):
        return WINDOWS_LIBRARY_MESSAGE
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs, then try again."
    detail = " ".join(str(error).split())
    return f"An unexpected error ({type(error).__name__}: {detail}). Try again, and report it if it happens again."
