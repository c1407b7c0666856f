#include "common/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"

/* A mask of the fields that are not 0, and then those fields, each seven bits to a byte. */
enum {
    LONGEST_RECORD = 10 * (1 + GT_RECORD_FILE_FIELDS)
};

struct gt_record_file {
    unsigned char *bytes;
    size_t capacity, length, position;
    FILE *file; /* NULL while everything fits in `bytes` */
    bool reading;
    int failure; /* an errno */
};

static const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

gt_record_file *gt_record_file_new(size_t memory_bytes)
{
    gt_record_file *records = GT_NEW(gt_record_file);
    records->capacity = memory_bytes + LONGEST_RECORD;
    records->bytes = gt_alloc(records->capacity, 1);
    return records;
}

void gt_record_file_free(gt_record_file *records)
{
    if (!records)
        return;
    if (records->file)
        fclose(records->file);
    free(records->bytes);
    free(records);
}

static void open_file(gt_record_file *records)
{
    char *path = gt_format("%s/gputrace-replay-XXXXXX", scratch_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0 || unlink(path) != 0 || !(records->file = fdopen(descriptor, "w+")))
        records->failure = errno;
    if (descriptor >= 0 && !records->file)
        close(descriptor);
    free(path);
}

static void spill(gt_record_file *records)
{
    if (!records->file && !records->failure)
        open_file(records);
    if (records->file && !records->failure &&
        (fwrite(records->bytes, 1, records->length, records->file) != records->length ||
         fflush(records->file)))
        records->failure = errno;
    records->length = 0;
}

static unsigned char *put_number(unsigned char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (unsigned char)(number | 0x80);
    *out++ = (unsigned char)number;
    return out;
}

void gt_record_file_put(gt_record_file *records, const void *record, size_t size)
{
    if (records->capacity - records->length < LONGEST_RECORD)
        spill(records);
    const int64_t *fields = record;
    uint64_t mask = 0;
    for (size_t i = 0; i < size / sizeof *fields; i++)
        mask |= (uint64_t)(fields[i] != 0) << i;
    unsigned char *out = put_number(records->bytes + records->length, mask);
    for (; mask; mask &= mask - 1) {
        int64_t field = fields[__builtin_ctzll(mask)];
        out = put_number(out, ((uint64_t)field << 1) ^ (field < 0 ? UINT64_MAX : 0));
    }
    records->length = (size_t)(out - records->bytes);
}

void gt_record_file_rewind(gt_record_file *records)
{
    if (records->file && !records->reading)
        spill(records);
    records->reading = true;
    records->position = 0;
    if (!records->file)
        return;
    records->length = 0;
    if (fseek(records->file, 0, SEEK_SET) != 0)
        records->failure = errno;
}

static void refill(gt_record_file *records)
{
    records->length -= records->position;
    memmove(records->bytes, records->bytes + records->position, records->length);
    records->position = 0;
    records->length += fread(records->bytes + records->length, 1,
                             records->capacity - records->length, records->file);
    if (ferror(records->file))
        records->failure = errno ? errno : EIO;
}

static inline uint64_t get_number(const unsigned char **in)
{
    uint64_t number = *(*in)++;
    if (number < 0x80)
        return number;
    number &= 0x7f;
    for (int shift = 7;; shift += 7) {
        uint64_t byte = *(*in)++;
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

bool gt_record_file_get(gt_record_file *records, void *record, size_t size)
{
    if (records->file && records->length - records->position < LONGEST_RECORD &&
        !feof(records->file))
        refill(records);
    if (records->failure || records->position == records->length)
        return false;
    int64_t *fields = memset(record, 0, size);
    const unsigned char *in = records->bytes + records->position;
    for (uint64_t mask = get_number(&in); mask; mask &= mask - 1) {
        uint64_t number = get_number(&in);
        fields[__builtin_ctzll(mask)] = (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
    }
    records->position = (size_t)(in - records->bytes);
    return true;
}

bool gt_record_file_check(const gt_record_file *records, gt_error *error)
{
    return !records->failure ||
           gt_error_set(error,
                        "cannot keep replay's scratch file in %s: %s; set TMPDIR to a folder with "
                        "room",
                        scratch_folder(), strerror(records->failure));
}
