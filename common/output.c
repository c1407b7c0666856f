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
#include "common/temporary.h"
#include "common/text.h"

static char *create_beside(const char *path, gt_error *error)
{
    for (int attempt = 0;; attempt++) {
        char *temporary = gt_format("%s-partial-%d-%d", path, (int)getpid(), attempt);
        if (gt_temporary_create(temporary, 0666))
            return temporary;
        int cause = errno;
        free(temporary);
        if (cause != EEXIST) {
            gt_error_set(error, "cannot write %s: %s; choose another place", path, strerror(cause));
            errno = cause;
            return NULL;
        }
    }
}

static bool may_write(const char *path, const char *input, bool replace, gt_error *error)
{
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (input && gt_path_same_file(path, input))
        return gt_error_set(error, "%s is the input; choose another name for the output", path);
    if (exists && !S_ISREG(existing.st_mode))
        return gt_error_set(error, "%s is not a plain file; choose another name", path);
    if (!replace && lstat(path, &existing) == 0)
        return gt_error_set(error, "%s exists already; add -f to replace it", path);
    return true;
}

bool gt_output_begin(gt_output *output, const char *path, const char *input, bool replace,
                     gt_error *error)
{
    char *temporary = gt_path_is_standard(path)                ? gt_temporary_new("", error)
                      : may_write(path, input, replace, error) ? create_beside(path, error)
                                                               : NULL;
    if (temporary)
        *output = (gt_output){gt_strdup(path), temporary, replace};
    return temporary != NULL;
}

bool gt_output_is_disposable(const char *path, const char *suffix)
{
    /* gputrace's and other profilers' databases, gzip, JSON, and Nsight Systems' reports. */
    static const char *const traces[] = {"SQLite format", "\x1f\x8b", "{", "[", "NVIDIA"};
    char head[32] = "";
    if (gt_path_is_standard(path))
        return true;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT;
    /* Only a name that asks for gzip can have held an earlier gzipped report. */
    gzFile packed = gt_text_ends(path, ".gz") ? gzdopen(file, "rb") : NULL;
    ssize_t length =
        packed ? gzread(packed, head, sizeof head - 1) : read(file, head, sizeof head - 1);
    if (packed)
        gzclose(packed);
    else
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

static bool fail(const gt_output *output, gt_error *error)
{
    return gt_error_set(error, "cannot write %s: %s",
                        gt_path_is_standard(output->path) ? "the output" : output->path,
                        strerror(errno));
}

/* Puts a gzipped file in the temporary one's place. */
static bool pack(gt_output *output, gt_error *error)
{
    char *packed = create_beside(output->path, error);
    if (packed == NULL)
        return false;
    bool ok = gt_file_copy(output->temporary, open(packed, O_WRONLY | O_CLOEXEC), true) ||
              fail(output, error);
    gt_temporary_remove(output->temporary);
    free(output->temporary);
    output->temporary = packed;
    return ok;
}

static bool deliver(gt_output *output, gt_error *error)
{
    if (gt_path_is_standard(output->path))
        return (fflush(stdout) == 0 &&
                gt_file_copy(output->temporary, dup(STDOUT_FILENO), false)) ||
               fail(output, error);
    return (!gt_text_ends(output->path, ".gz") || pack(output, error)) &&
           (move_into_place(output) || fail(output, error));
}

bool gt_output_end(gt_output *output, bool written, gt_error *error)
{
    written = written && deliver(output, error);
    gt_temporary_remove(output->temporary);
    free(output->temporary);
    free(output->path);
    return written;
}

bool gt_output_gzip_in_place(const char *path, const gt_file_cancel *cancel, gt_error *error)
{
    char *packed = create_beside(path, error);
    bool ok = packed && gt_file_pack(path, open(packed, O_WRONLY | O_CLOEXEC), cancel) &&
              rename(packed, path) == 0;
    if (!ok)
        gt_error_set(error, "%s", errno == EINTR ? "interrupted" : strerror(errno));
    if (packed)
        gt_temporary_remove(packed);
    free(packed);
    return ok;
}
