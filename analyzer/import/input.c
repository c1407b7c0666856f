#include "analyzer/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/path.h"

enum {
    BLOCK_BYTES = 1 << 17,
    /* zlib reads straight into a block that is at least twice its own buffer. */
    ZLIB_BUFFER_BYTES = BLOCK_BYTES / 4,
};

bool gt_input_open(gt_input *input, const char *path, gt_error *error)
{
    bool is_standard = gt_path_is_standard(path);
    *input = (gt_input){.path = is_standard ? "stdin" : path};
    struct stat file = {0};
    if (!is_standard && stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return gt_error_set(error, "%s is a folder; name a trace in it", path);
    input->file = gt_file_open(path);
    if (input->file == NULL) {
        gt_error_set(error, "cannot open %s: %s", input->path, strerror(errno));
        gt_input_close(input);
        return false;
    }
    gzbuffer(input->file, ZLIB_BUFFER_BYTES);
    input->regular = S_ISREG(file.st_mode);
    input->size = file.st_size;
    input->block = gt_realloc(NULL, BLOCK_BYTES, 1);
    if (!gt_input_advance(input, error)) {
        gt_input_close(input);
        return false;
    }
    input->packed = !gzdirect(input->file);
    return true;
}

bool gt_input_advance(gt_input *input, gt_error *error)
{
    int length = gzread(input->file, input->block, BLOCK_BYTES), cause = errno, status;
    gzerror(input->file, &status);
    input->length = length > 0 ? (size_t)length : 0;
    input->cut_short |= status == Z_BUF_ERROR;
    if (status == Z_ERRNO)
        return gt_error_set(error, "cannot read %s: %s", input->path, strerror(cause));
    return status == Z_OK || status == Z_BUF_ERROR ||
           gt_error_set(error,
                        "%s is damaged: gzip cannot unpack it; copy it again from its source",
                        input->path);
}

double gt_input_fraction(const gt_input *input)
{
    int64_t offset = input->regular ? gzoffset(input->file) : 0;
    return offset <= 0 ? 0 : offset >= input->size ? 0.999 : (double)offset / (double)input->size;
}

static bool copy_blocks(gt_input *input, int file, const char *target, const gt_progress *progress,
                        gt_error *error)
{
    while (input->length > 0) {
        if (!gt_file_write(file, input->block, input->length))
            return gt_error_set(error, "cannot unpack %s to %s: %s", input->path, target,
                                strerror(errno));
        if (!gt_progress_report(progress, "Unpacking", gt_input_fraction(input)))
            return gt_error_set(error, "cancelled");
        if (!gt_input_advance(input, error))
            return false;
    }
    return !input->cut_short ||
           gt_error_set(error, "%s is cut short; copy it again from its source", input->path);
}

bool gt_input_unpack(gt_input *input, const char *target, const gt_progress *progress,
                     gt_error *error)
{
    int file = open(target, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return gt_error_set(error, "cannot write %s: %s", target, strerror(errno));
    bool ok = copy_blocks(input, file, target, progress, error);
    gt_progress_report(progress, "Unpacking", 1);
    if (close(file) != 0 && ok)
        return gt_error_set(error, "cannot write %s: %s", target, strerror(errno));
    return ok;
}

void gt_input_close(gt_input *input)
{
    if (input->file)
        gzclose(input->file);
    free(input->block);
    *input = (gt_input){0};
}
