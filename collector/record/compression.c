#include "collector/record/compression.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/record/destination.h"
#include "common/alloc.h"
#include "common/output.h"
#include "common/text.h"
#include "common/units.h"

/* The file alone is not the whole trace while it has a write-ahead log. */
static bool is_single_file(const char *path, gt_error *error)
{
    char *log = gt_format("%s-wal", path);
    bool has_log = access(log, F_OK) == 0;
    free(log);
    return !has_log || gt_error_set(error, "a reader has it open");
}

static bool compress_under_lock(const char *path, const gt_file_cancel *cancel, gt_error *error)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return gt_error_set(error, "%s", strerror(errno));
    bool ok = gt_destination_lock(file) || gt_error_set(error, "another gputrace is writing it");
    if (ok && !gt_file_is_gzipped(path))
        ok = is_single_file(path, error) && gt_output_gzip_in_place(path, cancel, error);
    close(file);
    return ok;
}

void gt_compression_apply(const char *path, bool quiet, const gt_file_cancel *cancel)
{
    if (!gt_text_ends(path, ".gz") || gt_file_is_gzipped(path))
        return;
    gt_error error;
    struct stat packed;
    if (!compress_under_lock(path, cancel, &error))
        gt_warn("%s is not gzipped (%s); gputrace reads it as it is, and `gputrace recover %s` "
                "gzips it",
                path, error.message, path);
    else if (!quiet && stat(path, &packed) == 0)
        gt_warn("gzipped %s to %s", path, GT_BYTES(packed.st_size));
}
