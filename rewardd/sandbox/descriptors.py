"""What becomes of the descriptors that a child inherits, such as those of files that a module opened at import."""

import contextlib
import errno
import fcntl
import gc
import io
import os
import stat
from collections.abc import Callable

from trainer_client.contract.batches import anonymous_file


def files_being_written() -> list[io.IOBase]:
    """The file objects that may hold unwritten data. A child is killed, so it has to flush them after each task."""
    files = []
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter):
            with contextlib.suppress(OSError, ValueError):
                if each.writable() and each.fileno() > 2:
                    each.flush()  # Otherwise every child would write what the import left in the buffer.
                    files.append(each)
    return files


def shed_descriptors(keep: set[int], may_write: Callable[[str], bool] | None) -> dict[int, str]:
    """Opens files again, as far as the confinement allows, and puts the null device in place of all else.

    Closing them would let a later file take a number that some object from the fork server still writes to. A log
    that may not be written gets a stand-in, whose size shows that it was. Those are returned, with the logs' paths.
    """
    null, stand_ins = os.open(os.devnull, os.O_RDWR), {}
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - keep - {null}:
        replacement = null
        try:
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                link = f"/dev/fd/{descriptor}"
                flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
                refused = flags & os.O_ACCMODE and may_write and not may_write(link)
                if refused and flags & os.O_WRONLY:
                    replacement, stand_ins[descriptor] = anonymous_file("refused"), os.path.realpath(link)
                else:
                    flags |= os.O_APPEND if flags & os.O_WRONLY else 0  # Many children may share a log.
                    replacement = os.open(link, os.O_RDONLY if refused else flags)
                    os.lseek(replacement, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        except OSError as error:
            if error.errno == errno.EBADF:  # It was the listing's own descriptor.
                continue
        os.dup2(replacement, descriptor, inheritable=False)
        if replacement != null:
            os.close(replacement)
    return stand_ins
