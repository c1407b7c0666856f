/* CUPTI's subscriber, names and ids. */
#include "tests/fake-cupti/fake.h"

#include <stdlib.h>

enum {
    DOMAINS = 8,
    IDS = 2048,
    STATE_DOMAIN = 6
};

/* Made from the real headers, as lines like DRIVER(1, "cuInit"). */
#define DRIVER(id, name) [CUPTI_CB_DOMAIN_DRIVER_API][id] = (name),
#define RUNTIME(id, name) [CUPTI_CB_DOMAIN_RUNTIME_API][id] = (name),
static const char *const names[DOMAINS][IDS] = {
#include "fake_callback_names.h"
};

static _Atomic CUpti_CallbackFunc subscriber;
static void *user_data;
static atomic_bool enabled[DOMAINS][IDS];

static bool call_subscriber(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = subscriber;
    if (!callback || !enabled[domain][id])
        return false;
    callback(user_data, domain, id, data);
    return true;
}

__attribute__((constructor)) static void attach(void)
{
    static const struct fake_tool tool = {call_subscriber, fake_cupti_op, fake_cupti_overhead,
                                          fake_cupti_is_enabled};
    fake_tool = &tool;
}

uint32_t fake_cupti_version(void)
{
    static _Atomic uint32_t version;
    if (!version)
        version = (uint32_t)fake_setting("FAKE_CUPTI_VERSION", CUPTI_API_VERSION);
    return version;
}

void fake_cupti_fail(void)
{
    struct {
        CUptiResult result;
        const char *message;
    } state = {CUPTI_ERROR_UNKNOWN, "as the test asked"};
    call_subscriber((CUpti_CallbackDomain)STATE_DOMAIN, 1, &state);
    subscriber = NULL;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = fake_cupti_version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
#define RESULT(name) result == (name) ? #name:
    *str = RESULT(CUPTI_SUCCESS) RESULT(CUPTI_ERROR_NOT_INITIALIZED)
        RESULT(CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED)
            RESULT(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *userdata)
{
    CUptiResult refusal = (CUptiResult)fake_setting("FAKE_SUBSCRIBE_RESULT", CUPTI_SUCCESS);
    if (refusal || subscriber)
        return refusal ? refusal : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    user_data = userdata;
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    subscriber = NULL;
    return handle ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    if (!handle || (int)domain >= DOMAINS || cbid >= IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (uint32_t id = 0; id < IDS && !result; id++)
        result = cuptiEnableCallback(enable, handle, domain, id);
    return result;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    *name = (int)domain < DOMAINS && cbid < IDS ? names[domain][cbid] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;
    *contextId = context->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;
    if (context->destroyed) /* The real one reads freed memory. */
        abort();
    *deviceId = (uint32_t)context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    if (!stream && !context)
        return CUPTI_ERROR_INVALID_PARAMETER;
    CUstream found = fake_stream(!stream && perThreadStream ? CU_STREAM_PER_THREAD : stream);
    if (context && found->context != context)
        return CUPTI_ERROR_INVALID_STREAM;
    *streamId = found->id;
    return CUPTI_SUCCESS;
}
