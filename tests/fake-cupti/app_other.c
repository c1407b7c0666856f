/* The script's other commands: NVTX, ways to end, and what CUPTI and other profilers can do. */
#include "tests/fake-cupti/app.h"
#include "tests/fake-cupti/fake.h"

#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CUPTI(function) ((__typeof__(function) *)dlsym(cupti(), #function))

static void *cupti(void)
{
    return dlopen("libcupti.so.13", RTLD_NOW);
}

static nvtxDomainHandle_t domain(const char *name)
{
    return name ? nvtxDomainCreateA(name) : NULL;
}

/* clang-format off */
COMMAND(mark) { nvtxMarkA(s->words[1]); return 0; }
COMMAND(start) { *(uint64_t *)variable(s->words[1]) = nvtxRangeStartA(s->words[1]); return 0; }
COMMAND(end) { nvtxRangeEnd((uintptr_t)*variable(s->words[1])); return 0; }
COMMAND(name_thread) { nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), s->words[1]); return 0; }
COMMAND(name_stream) { nvtxNameCudaStreamA(*variable(s->words[1]), s->words[2]); return 0; }

COMMAND(sleep) { return usleep((useconds_t)NUMBER(1) * 1000); }
COMMAND(print) { return puts(s->words[1]) < 0; }
COMMAND(pid) { return printf("%d\n", (int)getpid()) < 0; }
COMMAND(read) { return getchar() == EOF && ferror(stdin); }
COMMAND(chdir) { return chdir(s->words[1]); }
COMMAND(close_files) { for (int file = 3; file < 4096; file++) close(file); return 0; }
COMMAND(exit) { exit((int)NUMBER(1)); }
COMMAND(quit) { _exit((int)NUMBER(1)); }
COMMAND(abort) { abort(); }
COMMAND(kill) { return kill(getpid(), (int)NUMBER(1)); }

COMMAND(drop) { CUPTI(fake_cupti_drop)((int)NUMBER(1)); return 0; }
COMMAND(cupti_fails) { CUPTI(fake_cupti_fail)(); return 0; }
/* clang-format on */

COMMAND(push)
{
    nvtxDomainHandle_t handle = domain(s->words[2]);
    if (!handle)
        return nvtxRangePushA(s->words[1]), 0;
    nvtxEventAttributes_t event = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(handle, s->words[1]),
    };
    return nvtxDomainRangePushEx(handle, &event), 0;
}

COMMAND(pop)
{
    return s->words[1] ? nvtxDomainRangePop(domain(s->words[1])) : nvtxRangePop(), 0;
}

static volatile sig_atomic_t exit_status;

static void exit_now(int signal_number)
{
    (void)signal_number;
    exit(exit_status); /* NOLINT(bugprone-signal-handler): many programs do */
}

COMMAND(exit_in)
{
    exit_status = (int)NUMBER(2);
    signal(SIGALRM, exit_now);
    ualarm((useconds_t)NUMBER(1) * 1000, 0);
    return 0;
}

/* Long enough for the tracer's thread to hand over the last GPU records. */
static void freeze_and_die(int signal_number)
{
    (void)signal_number;
    poll(NULL, 0, 300);
    raise(SIGKILL);
}

COMMAND(freeze_in)
{
    signal(SIGALRM, freeze_and_die);
    ualarm((useconds_t)NUMBER(1), 0);
    return 0;
}

/* Prints how many times it has been run, over all threads. */
COMMAND(count)
{
    static atomic_long count;
    return printf("%ld\n", ++count) < 0;
}

/* Prints the anonymous memory that the process holds, in KiB. */
COMMAND(memory)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", 8) == 0)
            printf("%ld\n", strtol(line + 8, NULL, 10));
    return !status || fclose(status);
}

/* Fails if the body, which must not touch errno itself, changes it. */
COMMAND(keeps_errno)
{
    errno = EXDEV;
    run_block(s->body);
    return errno != EXDEV;
}

COMMAND(maps)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[4096]; maps && fgets(line, sizeof line, maps);)
        fputs(line, stdout);
    return !maps || fclose(maps);
}

COMMAND(library)
{
    return !dlopen(s->words[1], RTLD_NOW);
}

COMMAND(plugin)
{
    void *library = dlopen(s->words[1] ? s->words[1] : "libplugin.so", RTLD_NOW);
    int (*work)(void) = library ? (int (*)(void))dlsym(library, "plugin_work") : NULL;
    return !work || work() || dlclose(library);
}

/* Runs the body that many frames further down. */
__attribute__((noinline)) static void descend(int64_t frames, const struct statement *body)
{
    if (frames > 1)
        descend(frames - 1, body);
    else
        run_block(body);
    __asm__ volatile("");
}

COMMAND(deep)
{
    descend(NUMBER(1), s->body);
    return 0;
}

/* Runs the body below a frame whose size changes from one time to the next. */
COMMAND(alloca)
{
    static atomic_uint turn;
    volatile char *room = __builtin_alloca(16 * (1 + turn++ % 7));
    room[0] = 0;
    run_block(s->body);
    return room[0];
}

COMMAND(counter)
{
    int kind = (int)NUMBER(1);
    uint64_t value = kind == 3 ? (uintptr_t)do_counter : (uint64_t)NUMBER(3);
    CUPTI(fake_cupti_counter)(kind, (uintptr_t)*variable(s->words[2]), value, (unsigned)NUMBER(4));
    return 0;
}

static void ignore(void *data, CUpti_CallbackDomain which, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)which, (void)id, (void)call;
}

COMMAND(subscribe)
{
    return CUPTI(cuptiSubscribe)(&(CUpti_SubscriberHandle){NULL}, ignore, NULL);
}

/* Another profiler, which like later versions of torch.profiler takes the buffers and the clock
 * without subscribing. It prints the kernels that it saw. */
enum {
    THEIR_BUFFER_BYTES = 4 << 20
};
static atomic_long their_kernels;
static atomic_bool they_have_ended;

static uint64_t their_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void their_request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = calloc(1, *size = THEIR_BUFFER_BYTES);
    *max_records = 0;
}

static void their_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                           size_t used)
{
    (void)context, (void)stream;
    if (they_have_ended)
        abort();
    if (size != THEIR_BUFFER_BYTES)
        return;
    __typeof__(cuptiActivityGetNextRecord) *next = CUPTI(cuptiActivityGetNextRecord);
    for (CUpti_Activity *record = NULL; next(buffer, used, &record) == CUPTI_SUCCESS;)
        their_kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

/* As a C++ profiler's static objects are destroyed. */
static void they_end(void)
{
    they_have_ended = true;
}

COMMAND(profile)
{
    atexit(they_end);
    CUPTI(cuptiActivityRegisterTimestampCallback)(their_clock);
    CUPTI(cuptiActivityRegisterCallbacks)(their_request, their_complete);
    CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    run_block(s->body);
    CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return printf("%ld\n", (long)their_kernels) < 0;
}

const struct command other_commands[] = {
    {"push", do_push, 1},
    {"pop", do_pop, 0},
    {"mark", do_mark, 1},
    {"start", do_start, 1},
    {"end", do_end, 1},
    {"name-thread", do_name_thread, 1},
    {"name-stream", do_name_stream, 2},
    {"sleep", do_sleep, 1},
    {"print", do_print, 1},
    {"pid", do_pid, 0},
    {"count", do_count, 0},
    {"memory", do_memory, 0},
    {"read", do_read, 0},
    {"chdir", do_chdir, 1},
    {"close-files", do_close_files, 0},
    {"exit", do_exit, 1},
    {"exit-in", do_exit_in, 2},
    {"freeze-in", do_freeze_in, 1},
    {"_exit", do_quit, 1},
    {"abort", do_abort, 0},
    {"kill", do_kill, 1},
    {"keeps-errno", do_keeps_errno, 0},
    {"maps", do_maps, 0},
    {"library", do_library, 1},
    {"plugin", do_plugin, 0},
    {"deep", do_deep, 1},
    {"alloca", do_alloca, 0},
    {"counter", do_counter, 4},
    {"drop", do_drop, 1},
    {"cupti-fails", do_cupti_fails, 0},
    {"subscribe", do_subscribe, 0},
    {"profile", do_profile, 0},
    {NULL, NULL, 0},
};
