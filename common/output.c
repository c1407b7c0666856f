#include "common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"

bool gt_output_begin(gt_output *output, const char *path, const char *input, bool replace,
                     gt_error *error)
{
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (input && gt_path_same_file(path, input))
        return gt_error_set(error, "%s is the input; choose another name for the output", path);
    if (exists && !S_ISREG(existing.st_mode))
        return gt_error_set(error, "%s is not a plain file; choose another name", path);
    if (!replace && lstat(path, &existing) == 0)
        return gt_error_set(error, "%s exists already; add -f to replace it", path);
    for (int attempt = 0;; attempt++) {
        char *temporary = gt_format("%s-partial-%d-%d", path, (int)getpid(), attempt);
        int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), cause = errno;
        if (file >= 0) {
            close(file);
            *output = (gt_output){gt_strdup(path), temporary, replace};
            return true;
        }
        free(temporary);
        if (cause != EEXIST)
            return gt_error_set(error, "cannot write %s: %s; choose another place with -o", path,
                                strerror(cause));
    }
}

bool gt_output_is_disposable(const char *path, const char *suffix)
{
    /* gputrace's and other profilers' databases, gzip, JSON, and Nsight Systems' reports. */
    static const char *const traces[] = {"SQLite format", "\x1f\x8b", "{", "[", "NVIDIA"};
    char head[32] = "";
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT;
    ssize_t length = read(file, head, sizeof head - 1);
    close(file);
    for (size_t i = 0; i < GT_COUNT(traces); i++)
        if (gt_text_starts(head, traces[i]))
            return false;
    return length == 0 || head[0] == '<' || gt_text_ends(path, suffix);
}

bool gt_output_write(const gt_output *output, const void *bytes, size_t size, gt_error *error)
{
    FILE *file = fopen(output->temporary, "we");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    if (file && fclose(file) == 0 && written)
        return true;
    return gt_error_set(error, "cannot write %s: %s", output->path, strerror(errno));
}

/* Another command may have made the file meanwhile. Not every file system can be asked to mind. */
static bool move_into_place(const gt_output *output)
{
    if (!output->replace &&
        renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE) == 0)
        return true;
    if (!output->replace && access(output->path, F_OK) == 0) {
        errno = EEXIST;
        return false;
    }
    return rename(output->temporary, output->path) == 0;
}

bool gt_output_end(gt_output *output, bool written, gt_error *error)
{
    if (written && !move_into_place(output))
        written = gt_error_set(error, "cannot write %s: %s", output->path, strerror(errno));
    if (!written)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    return written;
}
