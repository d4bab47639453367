"""Files that are replaced whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edged.base.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write. It takes the place of `path`, durably, only if the block ends without an error."""
    if path.exists() and not path.is_file():  # a pipe or a device would be replaced, not written to
        raise InputError(f"{path}: not a plain file")
    path = path.resolve()  # a link keeps pointing at the file
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        if path.exists():
            draft.chmod(path.stat().st_mode)
        keep_owner(draft, path if path.exists() else path.parent)
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    except OSError as error:
        if error.filename == str(draft):  # a name that the user never gave
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def keep_owner(path: Path, like: Path) -> None:
    """A command under sudo must not lock the service out of its own files."""
    owner = like.stat()
    own = path.stat()
    if os.geteuid() == 0 and owner.st_uid != own.st_uid:
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
