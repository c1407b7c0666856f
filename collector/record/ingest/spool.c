#include "collector/record/ingest/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/number.h"
#include "schemas/wire_pools.h"

static const struct {
    uint16_t size;
    bool has_text;
} layouts[GT_WIRE_TYPES] = {
    [GT_WIRE_STRING] = {sizeof(struct gt_wire_string), true},
    [GT_WIRE_MODULE] = {sizeof(struct gt_wire_module), true},
    [GT_WIRE_STACK] = {sizeof(struct gt_wire_stack), false},
    [GT_WIRE_NOTE] = {sizeof(struct gt_wire_note), true},
    [GT_WIRE_THREAD] = {sizeof(struct gt_wire_thread), true},
    [GT_WIRE_VARIABLE] = {sizeof(struct gt_wire_variable), true},
    [GT_WIRE_WINDOW] = {sizeof(struct gt_wire_window), false},
    [GT_WIRE_DEVICE] = {sizeof(struct gt_wire_device), true},
    [GT_WIRE_CONTEXT] = {sizeof(struct gt_wire_context), false},
    [GT_WIRE_STREAM] = {sizeof(struct gt_wire_stream), false},
    [GT_WIRE_STREAM_NAME] = {sizeof(struct gt_wire_stream_name), false},
    [GT_WIRE_ALLOCATION] = {sizeof(struct gt_wire_allocation), false},
    [GT_WIRE_RELEASE] = {sizeof(struct gt_wire_release), false},
    [GT_WIRE_CALL] = {sizeof(struct gt_wire_call), false},
    [GT_WIRE_ADVICE] = {sizeof(struct gt_wire_advice), false},
    [GT_WIRE_RANGE] = {sizeof(struct gt_wire_range), true},
    [GT_WIRE_COMMUNICATOR] = {sizeof(struct gt_wire_communicator), false},
    [GT_WIRE_COLLECTIVE] = {sizeof(struct gt_wire_collective), false},
    [GT_WIRE_GPU_OP] = {sizeof(struct gt_wire_gpu_op), false},
    [GT_WIRE_OVERHEAD] = {sizeof(struct gt_wire_overhead), false},
    [GT_WIRE_MANAGED] = {sizeof(struct gt_wire_managed), false},
    [GT_WIRE_POOL] = {sizeof(struct gt_wire_pool), false},
    [GT_WIRE_PIECE] = {sizeof(struct gt_wire_piece), false},
    [GT_WIRE_POOL_SAMPLE] = {sizeof(struct gt_wire_pool_sample), false},
    [GT_WIRE_READING] = {sizeof(struct gt_wire_reading), false},
};

/* Maps all that the file holds by now. */
static bool map(gt_spool *spool)
{
    struct stat file;
    if (fstat(spool->file, &file) != 0)
        return false;
    size_t size = (size_t)file.st_size;
    if (size <= spool->mapped)
        return true;
    void *start = spool->header
                      ? mremap(spool->header, spool->mapped, size, MREMAP_MAYMOVE)
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, spool->file, 0);
    if (start == MAP_FAILED)
        return false;
    spool->header = start;
    spool->mapped = size;
    return true;
}

gt_spool_status gt_spool_open(gt_spool *spool, int folder, const char *name)
{
    *spool = (gt_spool){.name = gt_strdup(name),
                        .file = openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW)};
    gt_spool_status status = GT_SPOOL_READY;
    if (spool->file < 0 || !map(spool))
        status = GT_SPOOL_UNREADABLE;
    else if (spool->mapped < GT_WIRE_CHUNKS_OFFSET || spool->header->magic != GT_WIRE_MAGIC)
        status = GT_SPOOL_NOT_READY;
    else if (spool->header->version != GT_WIRE_VERSION)
        status = GT_SPOOL_OTHER_VERSION;
    if (status != GT_SPOOL_READY)
        gt_spool_close(spool);
    return status;
}

void gt_spool_close(gt_spool *spool)
{
    if (spool->header)
        munmap(spool->header, spool->mapped);
    if (spool->file >= 0)
        close(spool->file);
    free(spool->name);
    *spool = (gt_spool){.file = -1};
}

static bool has_mapped(pid_t pid, const char *name)
{
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    FILE *maps = pid == getpid() ? NULL : fopen(path, "re");
    if (maps == NULL)
        return false;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, maps) > 0;)
        found = strstr(line, name) != NULL;
    free(line);
    fclose(maps);
    return found;
}

pid_t gt_spool_writer(const gt_spool *spool)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    pid_t pid = (pid_t)spool->header->pid;
    if (fcntl(spool->file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return lock.l_pid > 0 ? lock.l_pid : pid;
    /* A program that closes all its descriptors loses the lock, and goes on writing. */
    return has_mapped(pid, spool->name) ? pid : 0;
}

void gt_spool_request_stop(gt_spool *spool)
{
    uint32_t running = GT_WIRE_RUNNING;
    atomic_compare_exchange_strong(&spool->header->stopped, &running, GT_WIRE_STOP_REQUESTED);
}

void gt_spool_open_calls(const gt_spool *spool, gt_spool_calls *calls)
{
    struct gt_wire_slot *slots = (void *)((char *)spool->header + GT_WIRE_SLOTS_OFFSET);
    int64_t count = gt_min(spool->header->slots_used, GT_WIRE_SLOTS);
    calls->count = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t turn = slots[i].turn;
        if (turn % 2 == 0)
            continue;
        struct gt_wire_call call = slots[i].call;
        atomic_thread_fence(memory_order_acquire);
        if (slots[i].turn == turn)
            gt_vector_push(calls, call);
    }
}

static struct gt_wire_chunk *chunk_at(const gt_spool *spool, uint32_t index)
{
    return (struct gt_wire_chunk *)((char *)spool->header + GT_WIRE_CHUNKS_OFFSET) + index;
}

static bool scan_lane(gt_spool *spool, bool shared, bool last, gt_spool_chunks *chunks)
{
    /* A process can die between opening a chunk and saying so. */
    uint64_t newest = last ? UINT64_MAX : spool->header->last_sequence;
    int64_t count = spool->header->chunk_count;
    if (!map(spool))
        return false;
    count = gt_min(count, (int64_t)(spool->mapped - GT_WIRE_CHUNKS_OFFSET) / GT_WIRE_CHUNK_BYTES);
    for (uint32_t i = 0; i < count; i++) {
        struct gt_wire_chunk *chunk = chunk_at(spool, i);
        uint32_t state = chunk->state;
        if (state == GT_WIRE_FREE || (chunk->lane == GT_WIRE_LANE_SHARED) != shared)
            continue;
        uint32_t used = (uint32_t)gt_min(chunk->used, sizeof chunk->records);
        gt_spool_chunk seen = {chunk->sequence, i, used, state == GT_WIRE_SEALED, shared};
        if (seen.sequence <= newest)
            gt_vector_push(chunks, seen);
    }
    return true;
}

static int by_sequence(const void *left, const void *right)
{
    const gt_spool_chunk *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

bool gt_spool_scan(gt_spool *spool, bool last, gt_spool_chunks *chunks)
{
    chunks->count = 0;
    if (!scan_lane(spool, false, last, chunks) || !scan_lane(spool, true, last, chunks))
        return false;
    gt_vector_sort(chunks, by_sequence);
    return true;
}

void gt_spool_free_chunk(gt_spool *spool, uint32_t index)
{
    chunk_at(spool, index)->state = GT_WIRE_FREE;
}

void gt_spool_read(const gt_spool *spool, const gt_spool_chunk *chunk, uint32_t from,
                   gt_spool_records *records)
{
    records->position = 0;
    records->size = from < chunk->used ? chunk->used - from : 0;
    if (records->size)
        memcpy(records->bytes, chunk_at(spool, chunk->index)->records + from, records->size);
}

static bool is_whole(const struct gt_wire_head *head)
{
    if (head->type >= GT_WIRE_TYPES || layouts[head->type].size == 0 ||
        head->size < layouts[head->type].size)
        return false;
    size_t fixed = layouts[head->type].size, rest = head->size - fixed;
    if (head->type == GT_WIRE_STACK)
        return ((const struct gt_wire_stack *)head)->count <= rest / sizeof(struct gt_wire_frame);
    return !layouts[head->type].has_text || memchr((const char *)head + fixed, 0, rest);
}

const struct gt_wire_head *gt_spool_next(gt_spool_records *records)
{
    const struct gt_wire_head *head = (const void *)(records->bytes + records->position);
    size_t left = records->size - records->position;
    if (left < sizeof *head || head->size > left || head->size % 8 || !is_whole(head))
        return NULL;
    records->position += head->size;
    return head;
}
