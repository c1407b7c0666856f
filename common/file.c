#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/path.h"

gzFile gt_file_open(const char *path)
{
    if (!gt_path_is_standard(path))
        return gzopen(path, "rbe");
    int file = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return file < 0 ? NULL : gzdopen(file, "rb");
}

bool gt_file_write(int file, const void *bytes, size_t length)
{
    for (const char *at = bytes, *end = at + length; at < end;) {
        ssize_t written = write(file, at, (size_t)(end - at));
        if (written < 0 && errno != EINTR)
            return false;
        at += written > 0 ? written : 0;
    }
    return true;
}

bool gt_file_copy(const char *from, int to, bool pack)
{
    gzFile target = to < 0 ? NULL : gzdopen(to, pack ? "wb" : "wbT");
    if (target == NULL)
        return false;
    char block[1 << 16];
    int source = open(from, O_RDONLY | O_CLOEXEC);
    ssize_t length = -1;
    while (source >= 0 && (length = read(source, block, sizeof block)) > 0)
        if (gzwrite(target, block, (unsigned)length) != length)
            break;
    int cause = errno;
    if (source >= 0)
        close(source);
    bool closed = gzclose(target) == Z_OK;
    if (length != 0)
        errno = cause;
    return closed && length == 0;
}
