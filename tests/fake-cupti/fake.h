/* What the stand-ins for the driver, the runtime and CUPTI share. README.md says how to use them.
 */
#ifndef GT_TESTS_FAKE_CUPTI_FAKE_H
#define GT_TESTS_FAKE_CUPTI_FAKE_H

#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    FAKE_DEVICES = 2,
    FAKE_MEMORY_MIB = 16384,
    FAKE_CONTEXT_MIB = 518
};

#define FAKE_FOREVER (INT64_MAX / 4)

/* What a CUfunction points to. */
struct CUfunc_st {
    const char *name; /* must stay valid */
    int64_t duration_ns;
    /* If set, the kernel waits for other processes, and `duration_ns` counts from when they are all
     * there. This is called by its thread's next use of a stream, and blocks until it can say when.
     */
    int64_t (*meet)(void);
};

struct CUstream_st {
    struct CUctx_st *context;
    uint32_t id;
    bool blocking;
    int64_t busy_until;
    struct CUgraph_st *capture;
    struct CUstream_st *next;
};

struct CUctx_st {
    uint32_t id;
    int device;
    atomic_bool destroyed;
    struct CUstream_st legacy, *streams;
};

/* A kernel, a copy or a memset. */
struct fake_op {
    CUpti_ActivityKind kind;
    const char *name;
    int64_t duration_ns, start_ns;
    uint64_t bytes, graph_node;
    unsigned grid, block, source, target;
    uint32_t correlation, graph;
    struct CUstream_st *stream;
    int64_t (*meet)(void);
};

struct CUgraph_st {
    uint32_t id;
    unsigned count;
    struct fake_op ops[64];
};

struct fake_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t user_data;
    bool reported;
};

/* How CUPTI hears from the driver. */
struct fake_tool {
    /* Says whether the subscriber was called. */
    bool (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    void (*op)(const struct fake_op *op);
    void (*overhead)(CUpti_ActivityOverheadKind kind, int64_t start_ns, uint32_t correlation);
    bool (*is_enabled)(CUpti_ActivityKind kind);
};
extern const struct fake_tool *_Atomic fake_tool;

/* Their headers come in a package of their own. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

/* gpu.c */
int64_t fake_now(void);
/* An environment variable as a number. */
int64_t fake_setting(const char *name, int64_t otherwise);
void fake_enter(struct fake_call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const char *name, const void *parameters);
int fake_exit(struct fake_call *call, int result);
uint32_t fake_correlation(void);
CUcontext fake_context(void);
void fake_make_current(CUcontext context);
CUcontext fake_primary_context(int device);
CUresult fake_end_context(int device);
/* The stream that a handle means, given the current context. */
CUstream fake_stream(CUstream handle);
CUstream fake_new_stream(bool blocking);
void fake_end_stream(CUstream stream);
/* Queues the work, or captures it. Returns when it will end. */
int64_t fake_submit(CUstream handle, struct fake_op op);
int64_t fake_busy_until(CUstream handle);
void fake_hold_until(CUstream handle, int64_t time_ns);
CUresult fake_wait_until(int64_t time_ns);
CUresult fake_wait_for_device(void);

/* driver.c: for a call that spoils stream captures, unless its thread's mode is relaxed. */
void fake_unsafe_call(void);

/* memory.c */
void fake_free_context(CUcontext context);
/* What the driver would charge the process on a device, for a stand-in for NVML. */
uint64_t fake_used_bytes(int device);

/* charges.c */
enum {
    FAKE_MODULE_MIB = 6,
    FAKE_CUPTI_MIB = 12
};
/* Memory that the process is charged for until its context ends. */
void fake_charge(int device, int64_t bytes);
void fake_set_stack(uint64_t bytes);
void fake_reset_charges(int device);
uint64_t fake_charged_bytes(int device);
void fake_pool_change(int device, int64_t bytes, bool trims);

/* runtime.c: a launch that is easy to make from Python. A negative time never ends. */
int fake_launch(const char *name, int microseconds, void *stream);

/* buffers.c, for tests to reach with dlsym. */
void fake_cupti_counter(int kind, uint64_t address, uint64_t value, unsigned cause);
void fake_cupti_drop(int records);
/* callbacks.c */
void fake_cupti_fail(void);
uint32_t fake_cupti_version(void);
bool fake_cupti_is_enabled(CUpti_ActivityKind kind);
void fake_cupti_op(const struct fake_op *op);
void fake_cupti_overhead(CUpti_ActivityOverheadKind kind, int64_t start_ns, uint32_t correlation);

/* The body of a traced function: `work` runs between the two callbacks. */
#define FAKE_TRACED(api, name, work, ...)                                                          \
    name##_params parameters = {__VA_ARGS__};                                                      \
    FAKE_TRACED_WITH(api, name, work, &parameters)
#define FAKE_TRACED_WITH(api, name, work, parameters)                                              \
    struct fake_call call;                                                                         \
    fake_enter(&call, CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##name, #name,         \
               parameters);                                                                        \
    return fake_exit(&call, work)

#endif
