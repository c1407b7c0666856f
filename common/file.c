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

static bool is_cancelled(const gt_file_cancel *cancel)
{
    if (cancel == NULL || !cancel->is_requested(cancel->context))
        return false;
    errno = EINTR;
    return true;
}

static bool copy(const char *from, int to, bool pack, const gt_file_cancel *cancel)
{
    gzFile target = to < 0 ? NULL : gzdopen(to, pack ? "wb" : "wbT");
    if (target == NULL)
        return false;
    char block[1 << 16];
    int source = open(from, O_RDONLY | O_CLOEXEC);
    ssize_t length = -1;
    while (source >= 0 && (length = read(source, block, sizeof block)) > 0)
        if (is_cancelled(cancel) || gzwrite(target, block, (unsigned)length) != length)
            break;
    int cause = errno;
    if (source >= 0)
        close(source);
    bool closed = gzclose(target) == Z_OK;
    if (length != 0)
        errno = cause;
    return closed && length == 0;
}

bool gt_file_copy(const char *from, int to, bool pack)
{
    return copy(from, to, pack, NULL);
}

bool gt_file_pack(const char *from, int to, const gt_file_cancel *cancel)
{
    return copy(from, to, true, cancel);
}

bool gt_file_is_gzipped(const char *path)
{
    unsigned char head[2];
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool has_head = pread(file, head, sizeof head, 0) == sizeof head;
    close(file);
    return has_head && head[0] == 0x1f && head[1] == 0x8b;
}

bool gt_file_unpack(const char *from, const char *to)
{
    gzFile source = gzopen(from, "rbe");
    if (source == NULL)
        return false;
    char block[1 << 16];
    int target = open(to, O_WRONLY | O_CLOEXEC), length = -1;
    while (target >= 0 && (length = gzread(source, block, sizeof block)) > 0)
        if (!gt_file_write(target, block, (size_t)length))
            break;
    int cause = target < 0 || length > 0 ? errno : EBADMSG;
    bool closed = target >= 0 && close(target) == 0;
    bool whole = gzclose(source) == Z_OK && length == 0;
    if (!whole)
        errno = cause;
    return closed && whole;
}
