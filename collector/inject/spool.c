#include "collector/inject/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is mapped a piece at a time, to spare address space that a ulimit may ration. */
enum {
    PIECE_CHUNKS = 256,
    PIECE_BYTES = PIECE_CHUNKS * GT_WIRE_CHUNK_BYTES
};

/* Below the usual limit of 1,024, with room for the spools that a child inherits. */
enum {
    HIGH_DESCRIPTOR = 960
};

struct gt_wire_header *gt_spool;
atomic_bool gt_spool_live;

static struct spool_file {
    pthread_mutex_t lock;
    char path[PATH_MAX];
    int descriptor;
    struct stat identity;
    struct gt_wire_chunk *pieces[GT_WIRE_MAX_CHUNKS / PIECE_CHUNKS];
    uint32_t chunks, writers;
    uint64_t sequence;
    bool recorder_absent;
} file;

static bool is_ours(int descriptor)
{
    struct stat now;
    return fstat(descriptor, &now) == 0 && now.st_ino == file.identity.st_ino &&
           now.st_dev == file.identity.st_dev;
}

/* Linux stalls a process with threads for 10 to 30 ms whenever its table of descriptors must grow,
 * as at 64, and a forked child's table is only as large as its highest one needs. The files of
 * CUPTI and NVML could push each new worker over that edge. One high descriptor moves the edge. */
static int move_high(int descriptor)
{
    int high = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0)
        return descriptor;
    close(descriptor);
    return high;
}

static void lock_file(void)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    fcntl(file.descriptor, F_SETLK, &whole);
}

/* The program may have closed our descriptor, and the number may be its own file's now. */
static bool keep_open(void)
{
    if (is_ours(file.descriptor))
        return true;
    file.descriptor = move_high(open(file.path, O_RDWR | O_CLOEXEC));
    if (!is_ours(file.descriptor))
        return false;
    lock_file();
    return true;
}

/* Gives the file real blocks, since a store to a hole on a full disk raises SIGBUS, and growing
 * past the limit raises SIGXFSZ. Returns an errno value. */
static int reserve(off_t offset, off_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)(offset + size))
        return EFBIG;
    if (!keep_open())
        return EBADF;
    int error;
    do
        error = posix_fallocate(file.descriptor, offset, size);
    while (error == EINTR);
    return error;
}

static void *map(off_t offset, size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor, offset);
    return start == MAP_FAILED ? NULL : start;
}

static void describe_process(struct gt_wire_header *header)
{
    header->version = GT_WIRE_VERSION;
    header->pid = (uint32_t)getpid();
    header->parent_pid = (uint32_t)getppid();
    header->attached_ns = gt_inject_now();
    if (readlink("/proc/self/exe", header->executable, sizeof header->executable - 1) < 0)
        header->executable[0] = '\0';
    int arguments = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (arguments < 0)
        return;
    if (read(arguments, header->command, sizeof header->command - 2) < 0)
        header->command[0] = '\0';
    close(arguments);
}

/* Returns an errno value. */
static int prepare(void)
{
    lock_file();
    int error = fstat(file.descriptor, &file.identity) ? errno : reserve(0, GT_WIRE_CHUNKS_OFFSET);
    if (error)
        return error;
    struct gt_wire_header *header = map(0, GT_WIRE_CHUNKS_OFFSET);
    if (!header)
        return errno;
    describe_process(header);
    header->magic = GT_WIRE_MAGIC;
    gt_spool = header;
    gt_spool_live = true;
    return 0;
}

bool gt_spool_open(const char *directory)
{
    file = (struct spool_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(file.path, sizeof file.path, "%s/%d-XXXXXX" GT_WIRE_SUFFIX, directory, (int)getpid());
    file.descriptor = move_high(mkostemps(file.path, sizeof GT_WIRE_SUFFIX - 1, O_CLOEXEC));
    int error = file.descriptor < 0 ? errno : prepare();
    if (!error)
        return true;
    if (file.descriptor >= 0) {
        unlink(file.path);
        close(file.descriptor);
    }
    dprintf(STDERR_FILENO, "gputrace: process %d runs untraced: cannot write in %s: %s\n",
            (int)getpid(), directory, strerror(error));
    return false;
}

void gt_spool_forget(void)
{
    gt_spool_live = false;
    gt_spool = NULL;
}

void gt_spool_stop(enum gt_wire_stop reason, const char *format, ...)
{
    if (!atomic_exchange(&gt_spool_live, false))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(gt_spool->problem, sizeof gt_spool->problem, format, arguments);
    va_end(arguments);
    gt_spool->ended_ns = gt_inject_now();
    uint32_t running = GT_WIRE_RUNNING;
    atomic_compare_exchange_strong(&gt_spool->stopped, &running, reason);
}

void gt_spool_out_of_memory(void)
{
    gt_spool_stop(GT_WIRE_STOP_NO_MEMORY, "the program ran out of host memory");
}

bool gt_spool_poll(void)
{
    if (gt_spool_live && gt_spool->stopped)
        gt_spool_stop(GT_WIRE_STOP_REQUESTED, "%s", "");
    return gt_spool_live;
}

void gt_spool_count(enum gt_wire_counter counter, uint64_t amount)
{
    if (amount && gt_spool_live)
        gt_spool->counters[counter] += amount;
}

struct gt_wire_slot *gt_spool_slot(void)
{
    uint32_t used = gt_spool->slots_used;
    while (used < GT_WIRE_SLOTS)
        if (atomic_compare_exchange_weak(&gt_spool->slots_used, &used, used + 1))
            return (struct gt_wire_slot *)((char *)gt_spool + GT_WIRE_SLOTS_OFFSET) + used;
    return NULL;
}

static struct gt_wire_chunk *free_chunk(void)
{
    /* With the recorder gone, looking through an ever longer file each time would be quadratic. */
    uint32_t count = file.chunks;
    if (file.recorder_absent && count > GT_WIRE_SOFT_CHUNKS + file.writers)
        count = GT_WIRE_SOFT_CHUNKS + file.writers;
    for (uint32_t i = 0; i < count; i++) {
        struct gt_wire_chunk *chunk = &file.pieces[i / PIECE_CHUNKS][i % PIECE_CHUNKS];
        if (chunk->state == GT_WIRE_FREE) {
            file.recorder_absent = false;
            return chunk;
        }
    }
    return NULL;
}

static struct gt_wire_chunk *await_chunk(void)
{
    if (file.recorder_absent || file.chunks < GT_WIRE_SOFT_CHUNKS + file.writers)
        return NULL;
    int64_t start = gt_inject_now(), waited = 0;
    struct gt_wire_chunk *chunk = NULL;
    while (!chunk && waited < GT_WIRE_PATIENCE_MS * INT64_C(1000000) && gt_spool_poll()) {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        chunk = free_chunk();
        waited = gt_inject_now() - start;
    }
    gt_spool_count(GT_WIRE_HELD_BACK_NS, waited > 0 ? (uint64_t)waited : 0);
    file.recorder_absent = !chunk;
    return chunk;
}

static struct gt_wire_chunk *new_chunk(void)
{
    if (file.chunks == GT_WIRE_MAX_CHUNKS) {
        gt_spool_stop(GT_WIRE_STOP_SPOOL_FULL, "the recorder fell 8 GiB behind the program; "
                                               "record less, with --light or --duration");
        return NULL;
    }
    off_t offset = GT_WIRE_CHUNKS_OFFSET + (off_t)file.chunks * GT_WIRE_CHUNK_BYTES;
    struct gt_wire_chunk **piece = &file.pieces[file.chunks / PIECE_CHUNKS];
    int error = reserve(offset, GT_WIRE_CHUNK_BYTES);
    if (!error && !*piece) {
        *piece = map(offset, PIECE_BYTES);
        error = *piece ? 0 : errno;
    }
    if (error) {
        gt_spool_stop(GT_WIRE_STOP_DISK_FULL,
                      "the scratch file could not grow (%s); make room, or record to another disk",
                      strerror(error));
        return NULL;
    }
    struct gt_wire_chunk *chunk = &(*piece)[file.chunks % PIECE_CHUNKS];
    gt_spool->chunk_count = ++file.chunks;
    return chunk;
}

static void replace_chunk(struct gt_lane_writer *writer)
{
    /* Sleeping is a cancellation point, and a thread cancelled here would keep its locks. */
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    pthread_mutex_lock(&file.lock);
    if (writer->chunk)
        writer->chunk->state = GT_WIRE_SEALED;
    else
        file.writers++;
    struct gt_wire_chunk *chunk = free_chunk();
    if (!chunk)
        chunk = await_chunk();
    if (!chunk && gt_spool_poll())
        chunk = new_chunk();
    if (chunk) {
        chunk->used = 0;
        chunk->sequence = ++file.sequence;
        chunk->lane = writer->lane;
        chunk->state = GT_WIRE_OPEN;
        gt_spool->last_sequence = file.sequence;
    }
    writer->chunk = chunk;
    pthread_mutex_unlock(&file.lock);
    pthread_setcancelstate(cancellable, NULL);
}

void gt_spool_write(struct gt_lane_writer *writer, enum gt_wire_type type, const void *record,
                    size_t size, const char *text)
{
    if (!atomic_load_explicit(&gt_spool_live, memory_order_relaxed))
        return;
    size_t length = text ? strnlen(text, GT_WIRE_MAX_TEXT) : 0;
    size_t total = (size + (text ? length + 1 : 0) + 7) & ~(size_t)7;
    struct gt_wire_chunk *chunk = writer->chunk;
    uint32_t used = chunk ? atomic_load_explicit(&chunk->used, memory_order_relaxed) : 0;
    if (!chunk || used + total > sizeof chunk->records) {
        replace_chunk(writer);
        chunk = writer->chunk;
        used = 0;
        if (!chunk)
            return;
    }
    unsigned char *place = chunk->records + used;
    struct gt_wire_head head = {(uint16_t)type, (uint16_t)total};
    memset(place + total - 8, 0, 8);
    memcpy(place, record, size);
    memcpy(place, &head, sizeof head);
    if (length)
        memcpy(place + size, text, length);
    atomic_store_explicit(&chunk->used, used + (uint32_t)total, memory_order_release);
    /* The recorder read this memory last, so it is in another core's cache. */
    __builtin_prefetch(place + total + 64, 1);
    __builtin_prefetch(place + total + 128, 1);
}
