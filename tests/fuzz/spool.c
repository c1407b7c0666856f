/* libFuzzer's target for the spool reader. An input is a list of patches to a blank spool, each a
 * 32-bit offset, a 16-bit length and that many bytes. A patch without bytes is a pass of the
 * recorder, or, at an odd offset, its death; `recover` then finishes the trace. Whatever the spool
 * holds, the trace must open. Without libFuzzer, this runs the files that it is given. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collector/record/ingest/ingest.h"
#include "collector/record/recover.h"
#include "common/alloc.h"
#include "store/trace.h"

enum {
    SPOOL_BYTES = GT_WIRE_CHUNKS_OFFSET + 4 * GT_WIRE_CHUNK_BYTES,
    ORIGIN_NS = 1000,
    MOST_PASSES = 8,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static gt_error error;

static void require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", error.message);
    abort();
}

/* The lock makes its process seem alive. */
static unsigned char *make_spool(const gt_scratch *scratch, int *file)
{
    *file = openat(dirfd(scratch->entries), "1" GT_WIRE_SUFFIX, O_RDWR | O_CREAT, 0600);
    require(*file >= 0 && ftruncate(*file, SPOOL_BYTES) == 0);
    fcntl(*file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    void *start = mmap(NULL, SPOOL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
    require(start != MAP_FAILED);
    return start;
}

/* True if the recorder is to die. */
static bool play(gt_session *session, unsigned char *spool, const uint8_t *data, size_t size)
{
    bool dies = false;
    for (int passes = 0; size >= 6 && passes < MOST_PASSES;) {
        uint32_t offset;
        uint16_t wanted;
        memcpy(&offset, data, sizeof offset);
        memcpy(&wanted, data + 4, sizeof wanted);
        offset %= SPOOL_BYTES;
        size_t length = (size_t)gt_min(wanted, gt_min((int64_t)size - 6, SPOOL_BYTES - offset));
        memcpy(spool + offset, data + 6, length);
        data += 6 + length;
        size -= 6 + length;
        /* No other process's files in /proc are to be read. */
        ((struct gt_wire_header *)spool)->pid = (uint32_t)getpid();
        dies |= length == 0 && offset % 2;
        if (length == 0 && !dies) {
            gt_session_drain(session);
            passes++;
        }
    }
    return dies;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = gt_format("%s/gputrace-fuzz-%d", gt_scratch_parent(), (int)getpid());
    gt_scratch scratch;
    require(gt_scratch_create(&scratch, &error));
    int file;
    unsigned char *spool = make_spool(&scratch, &file);
    gt_session *session = gt_session_create(path, scratch, &error);
    require(session != NULL);
    session->origin_ns = ORIGIN_NS;
    gt_writer_meta_number(session->writer, "origin_ns", ORIGIN_NS);
    gt_session_commit(session);
    bool dies = play(session, spool, data, size), was_finished;
    munmap(spool, SPOOL_BYTES);
    close(file);
    if (dies) {
        gt_session_free(session);
        require(gt_recover(path, &was_finished, &error));
    } else {
        gt_session_drain(session);
        require(!session->failed && gt_session_close(session, GT_NONE, &error));
    }
    gt_trace *trace = gt_trace_open(path, &error);
    require(trace && !trace->recording);
    gt_trace_close(trace);
    unlink(path);
    free(path);
    return 0;
}

#ifdef GT_LIBFUZZER
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* A run makes a database, so it had better try many things. Plain mutations mostly break the
 * framing; this gives several fields odd values and leaves the framing alone. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    static const int64_t odd[] = {0,         1,         2,         7,         -1,           2000,
                                  INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, INT64_MIN + 1};
    if (rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, most);
    int rarity = 8 << rand_r(&seed) % 5;
    for (size_t at = 0; at + 6 <= size;) {
        size_t end = at + 6 + (data[at + 4] | (size_t)data[at + 5] << 8);
        for (at += 6; at + 8 <= end && at + 8 <= size; at += 4) {
            bool is_head = data[at] < GT_WIRE_TYPES && data[at + 2] && data[at + 2] % 8 == 0;
            if (!is_head && rand_r(&seed) % rarity == 0)
                memcpy(data + at, &odd[(size_t)rand_r(&seed) % GT_COUNT(odd)],
                       4U << rand_r(&seed) % 2);
        }
        at = end;
    }
    return size;
}
#else
int main(int argc, char **argv)
{
    static uint8_t input[1 << 20];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (file == NULL)
            return 2;
        size_t size = fread(input, 1, sizeof input, file);
        fclose(file);
        LLVMFuzzerTestOneInput(input, size);
    }
    return 0;
}
#endif
