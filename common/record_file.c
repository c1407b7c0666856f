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
    gt_record_file *tape = GT_NEW(gt_record_file);
    tape->capacity = memory_bytes + LONGEST_RECORD;
    tape->bytes = gt_alloc(tape->capacity, 1);
    return tape;
}

void gt_record_file_free(gt_record_file *tape)
{
    if (!tape)
        return;
    if (tape->file)
        fclose(tape->file);
    free(tape->bytes);
    free(tape);
}

static void open_file(gt_record_file *tape)
{
    char *path = gt_format("%s/gputrace-replay-XXXXXX", scratch_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0 || unlink(path) != 0 || !(tape->file = fdopen(descriptor, "w+")))
        tape->failure = errno;
    if (descriptor >= 0 && !tape->file)
        close(descriptor);
    free(path);
}

static void spill(gt_record_file *tape)
{
    if (!tape->file && !tape->failure)
        open_file(tape);
    if (tape->file && !tape->failure &&
        (fwrite(tape->bytes, 1, tape->length, tape->file) != tape->length || fflush(tape->file)))
        tape->failure = errno;
    tape->length = 0;
}

static unsigned char *put_number(unsigned char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (unsigned char)(number | 0x80);
    *out++ = (unsigned char)number;
    return out;
}

void gt_record_file_put(gt_record_file *tape, const void *record, size_t size)
{
    if (tape->capacity - tape->length < LONGEST_RECORD)
        spill(tape);
    const int64_t *fields = record;
    uint64_t mask = 0;
    for (size_t i = 0; i < size / sizeof *fields; i++)
        mask |= (uint64_t)(fields[i] != 0) << i;
    unsigned char *out = put_number(tape->bytes + tape->length, mask);
    for (; mask; mask &= mask - 1) {
        int64_t field = fields[__builtin_ctzll(mask)];
        out = put_number(out, ((uint64_t)field << 1) ^ (field < 0 ? UINT64_MAX : 0));
    }
    tape->length = (size_t)(out - tape->bytes);
}

void gt_record_file_rewind(gt_record_file *tape)
{
    if (tape->file && !tape->reading)
        spill(tape);
    tape->reading = true;
    tape->position = 0;
    if (!tape->file)
        return;
    tape->length = 0;
    if (fseek(tape->file, 0, SEEK_SET) != 0)
        tape->failure = errno;
}

static void refill(gt_record_file *tape)
{
    tape->length -= tape->position;
    memmove(tape->bytes, tape->bytes + tape->position, tape->length);
    tape->position = 0;
    tape->length += fread(tape->bytes + tape->length, 1, tape->capacity - tape->length, tape->file);
    if (ferror(tape->file))
        tape->failure = errno ? errno : EIO;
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

bool gt_record_file_get(gt_record_file *tape, void *record, size_t size)
{
    if (tape->file && tape->length - tape->position < LONGEST_RECORD && !feof(tape->file))
        refill(tape);
    if (tape->failure || tape->position == tape->length)
        return false;
    int64_t *fields = memset(record, 0, size);
    const unsigned char *in = tape->bytes + tape->position;
    for (uint64_t mask = get_number(&in); mask; mask &= mask - 1) {
        uint64_t number = get_number(&in);
        fields[__builtin_ctzll(mask)] = (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
    }
    tape->position = (size_t)(in - tape->bytes);
    return true;
}

bool gt_record_file_check(const gt_record_file *tape, gt_error *error)
{
    return !tape->failure ||
           gt_error_set(error,
                        "cannot keep replay's scratch file in %s: %s; set TMPDIR to a folder with "
                        "room",
                        scratch_folder(), strerror(tape->failure));
}
