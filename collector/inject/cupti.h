/* Finds and loads CUPTI. It is never linked: the program may bring a copy of its own, and then
 * that one must be used. */
#ifndef GT_COLLECTOR_INJECT_CUPTI_H
#define GT_COLLECTOR_INJECT_CUPTI_H

#include <cupti.h>
#include <stdbool.h>

#define GT_CUPTI_FUNCTIONS(X)                                                                      \
    X(GetVersion)                                                                                  \
    X(GetResultString)                                                                             \
    X(GetTimestamp)                                                                                \
    X(SetThreadIdType)                                                                             \
    X(Subscribe)                                                                                   \
    X(EnableCallback)                                                                              \
    X(EnableDomain)                                                                                \
    X(GetCallbackName)                                                                             \
    X(GetContextId)                                                                                \
    X(GetDeviceId)                                                                                 \
    X(GetStreamIdEx)                                                                               \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivityGetAttribute)                                                                        \
    X(ActivitySetAttribute)                                                                        \
    X(ActivityEnable)                                                                              \
    X(ActivityDisable)                                                                             \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityConfigureUnifiedMemoryCounter)

/* Values of cuptiGetVersion. */
enum {
    GT_CUPTI_12_0 = 18,
    GT_CUPTI_12_3 = 21,
    GT_CUPTI_12_4 = 22,
    GT_CUPTI_14_0 = 140000,
};

struct gt_cupti {
    uint32_t version;
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define GT_CUPTI_MEMBER(name) __typeof__(cupti##name) *name;
    GT_CUPTI_FUNCTIONS(GT_CUPTI_MEMBER)
};

extern struct gt_cupti gt_cupti;

/* Fills in gt_cupti, or stops the recording with the reason. */
bool gt_cupti_load(void);
const char *gt_cupti_error(CUptiResult result);
/* The device of a context, or -1. */
int gt_cupti_device(CUcontext context);

/* What CUPTI takes for each context as it is made; zeros if it does not say. */
struct gt_cupti_buffers {
    int64_t host_bytes, device_bytes;
};
struct gt_cupti_buffers gt_cupti_buffers(void);

#endif
