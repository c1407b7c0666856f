/* The tool side of NVTX. Handling it here instead of through CUPTI means that a range is in the
 * spool at once, works before cuInit and with --light, and can open the window. */
#include "collector/inject/nvtx.h"

#include "collector/inject/inject.h"
#include "collector/inject/nccl.h"
#include "schemas/python_objects.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* A domain or a registered string: what NVTX's handles point to. They are never freed. */
struct name {
    struct name *older;
    _Atomic uint64_t string; /* pid << 32 | its id, since a forked child has a new spool */
    char text[];
};

static struct name *_Atomic domains, *_Atomic messages;

static const char *narrow(const wchar_t *wide, char text[GT_NVTX_TEXT_BYTES])
{
    char *out = text;
    for (; wide && *wide && out + 5 < text + GT_NVTX_TEXT_BYTES; wide++)
        out = gt_put_utf8(out, (uint32_t)*wide);
    *out = '\0';
    return text;
}

static struct name *add_name(struct name *_Atomic *list, const char *text)
{
    size_t size = strlen(text) + 1;
    struct name *name = calloc(1, sizeof *name + size);
    if (!name)
        return NULL;
    memcpy(name->text, text, size);
    name->older = *list;
    while (!atomic_compare_exchange_weak(list, &name->older, name))
        continue;
    return name;
}

static struct name *create_domain(const char *text)
{
    for (struct name *domain = domains; domain && text; domain = domain->older)
        if (strcmp(domain->text, text) == 0)
            return domain;
    return add_name(&domains, text ? text : "");
}

static struct name *create_wide_domain(const wchar_t *wide)
{
    char text[GT_NVTX_TEXT_BYTES];
    return create_domain(narrow(wide, text));
}

static struct name *register_string(struct name *domain, const char *text)
{
    (void)domain;
    return add_name(&messages, text ? text : "");
}

static struct name *register_wide_string(struct name *domain, const wchar_t *wide)
{
    char text[GT_NVTX_TEXT_BYTES];
    return register_string(domain, narrow(wide, text));
}

static uint32_t string_of(struct name *domain)
{
    if (!domain)
        return 0;
    uint64_t string = domain->string;
    if (string >> 32 != gt_spool->pid)
        domain->string = string = (uint64_t)gt_spool->pid << 32 | gt_inject_string(domain->text);
    return (uint32_t)string;
}

const char *gt_nvtx_message(uint32_t type, const void *message, char text[GT_NVTX_TEXT_BYTES])
{
    if (!message)
        return "";
    switch (type) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return message;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(message, text);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return ((const struct name *)message)->text;
    default:
        return "";
    }
}

static const char *message_of(const nvtxEventAttributes_t *event, char text[GT_NVTX_TEXT_BYTES])
{
    return event ? gt_nvtx_message((uint32_t)event->messageType, event->message.ascii, text) : "";
}

static struct gt_thread *enter(void)
{
    return gt_spool_live || gt_inject_attach() ? gt_thread_enter() : NULL;
}

static int pushed_depth(const struct gt_thread *thread, const struct name *domain)
{
    int depth = 0;
    for (unsigned i = 0; i < thread->pushed_count; i++)
        depth += i >= GT_MAX_PUSHED_RANGES || thread->pushed[i].domain == domain;
    return depth;
}

static bool is_nccl(const struct name *domain)
{
    return domain && strcmp(domain->text, GT_NCCL_DOMAIN) == 0;
}

/* With the payload extension's type, the value points to as many payloads as `reserved0` says. */
static const struct gt_nvtx_payload *payload_of(const nvtxEventAttributes_t *event)
{
    if (!event || (uint32_t)event->payloadType != 0xDFBD0009 || event->reserved0 < 1)
        return NULL;
    const void *first;
    memcpy(&first, &event->payload, sizeof first);
    return first;
}

/* Without `event`, the range has no name and is only counted. */
static int domain_push(struct name *domain, const nvtxEventAttributes_t *event)
{
    struct gt_thread *thread = enter();
    if (!thread)
        return NVTX_NO_PUSH_POP_TRACKING;
    char text[GT_NVTX_TEXT_BYTES];
    int depth = pushed_depth(thread, domain);
    const char *message = message_of(event, text);
    if (thread->pushed_count < GT_MAX_PUSHED_RANGES)
        thread->pushed[thread->pushed_count] = (struct gt_pushed_range){
            domain, event ? gt_range_begin(string_of(domain), message, true, 0) : 0};
    else
        gt_spool_count(GT_WIRE_TOO_DEEP, 1);
    thread->pushed_count++;
    if (is_nccl(domain))
        gt_nccl_enter(thread, message, payload_of(event));
    gt_thread_leave(thread);
    return depth;
}

/* Each domain has a stack of its own; here they share one array. */
static int pop_with_payloads(struct name *domain, const struct gt_nvtx_payload *payloads,
                             size_t count)
{
    struct gt_thread *thread = enter();
    if (!thread)
        return NVTX_NO_PUSH_POP_TRACKING;
    if (is_nccl(domain))
        gt_nccl_leave(thread, count ? payloads : NULL);
    int depth = pushed_depth(thread, domain) - 1;
    if (depth >= 0 && --thread->pushed_count < GT_MAX_PUSHED_RANGES) {
        unsigned i = thread->pushed_count;
        while (thread->pushed[i].domain != domain)
            i--;
        gt_range_end(thread->pushed[i].range, true);
        memmove(&thread->pushed[i], &thread->pushed[i + 1],
                (thread->pushed_count - i) * sizeof *thread->pushed);
    }
    gt_thread_leave(thread);
    return depth;
}

static int domain_pop(struct name *domain)
{
    return pop_with_payloads(domain, NULL, 0);
}

/* Such a range has its name inside a payload. It is pushed only to keep the pops in step. */
static int push_with_payloads(struct name *domain, const struct gt_nvtx_payload *payloads,
                              size_t count)
{
    (void)payloads, (void)count;
    return domain_push(domain, NULL);
}

static uint64_t register_schema(struct name *domain, const void *schema)
{
    if (is_nccl(domain))
        gt_nccl_payload_learn(schema);
    return gt_nvtx_schema_id(schema);
}

void gt_nvtx_handle_payloads(intptr_t slots[GT_NVTX_PAYLOAD_SLOTS])
{
    slots[0] = (intptr_t)register_schema;
    slots[3] = (intptr_t)push_with_payloads;
    slots[4] = (intptr_t)pop_with_payloads;
}

static nvtxRangeId_t domain_start(struct name *domain, const nvtxEventAttributes_t *event)
{
    struct gt_thread *thread = enter();
    if (!thread)
        return 0;
    char text[GT_NVTX_TEXT_BYTES];
    uint64_t range = gt_range_begin(string_of(domain), message_of(event, text), false, 0);
    gt_thread_leave(thread);
    return range;
}

static void domain_end(struct name *domain, nvtxRangeId_t range)
{
    (void)domain;
    struct gt_thread *thread = enter();
    if (!thread)
        return;
    gt_range_end(range, false);
    gt_thread_leave(thread);
}

static void domain_mark(struct name *domain, const nvtxEventAttributes_t *event)
{
    struct gt_thread *thread = enter();
    if (!thread)
        return;
    char text[GT_NVTX_TEXT_BYTES];
    gt_range_mark(string_of(domain), message_of(event, text), 0);
    gt_thread_leave(thread);
}

#define ASCII(text)                                                                                \
    (&(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text)})
#define WIDE(text)                                                                                 \
    (&(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = (text)})

/* clang-format off */
static int push(const nvtxEventAttributes_t *event) { return domain_push(NULL, event); }
static int push_ascii(const char *text) { return domain_push(NULL, ASCII(text)); }
static int push_wide(const wchar_t *text) { return domain_push(NULL, WIDE(text)); }
static int pop(void) { return domain_pop(NULL); }
static nvtxRangeId_t start(const nvtxEventAttributes_t *event) { return domain_start(NULL, event); }
static nvtxRangeId_t start_ascii(const char *text) { return domain_start(NULL, ASCII(text)); }
static nvtxRangeId_t start_wide(const wchar_t *text) { return domain_start(NULL, WIDE(text)); }
static void end(nvtxRangeId_t range) { domain_end(NULL, range); }
static void mark(const nvtxEventAttributes_t *event) { domain_mark(NULL, event); }
static void mark_ascii(const char *text) { domain_mark(NULL, ASCII(text)); }
static void mark_wide(const wchar_t *text) { domain_mark(NULL, WIDE(text)); }
/* clang-format on */

/* The Python module calls these two for gputrace.range. */
GT_EXPORT void gputrace_range_push(const char *name);
GT_EXPORT void gputrace_range_pop(void);

void gputrace_range_push(const char *name)
{
    push_ascii(name);
}

void gputrace_range_pop(void)
{
    pop();
}

static void name_thread(uint32_t id, const char *name)
{
    struct gt_thread *thread = name ? enter() : NULL;
    if (!thread)
        return;
    struct gt_wire_thread record = {.thread = id};
    gt_inject_emit(GT_WIRE_THREAD, &record, sizeof record, name);
    gt_thread_leave(thread);
}

static void name_stream(void *stream, const char *name)
{
    struct gt_thread *thread = name ? enter() : NULL;
    if (!thread)
        return;
    gt_streams_name(stream, name);
    gt_thread_leave(thread);
}

#define HANDLER(module, id, function)                                                              \
    {                                                                                              \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function)        \
    }

static const struct handler {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    HANDLER(CORE, MarkEx, mark),
    HANDLER(CORE, MarkA, mark_ascii),
    HANDLER(CORE, MarkW, mark_wide),
    HANDLER(CORE, RangeStartEx, start),
    HANDLER(CORE, RangeStartA, start_ascii),
    HANDLER(CORE, RangeStartW, start_wide),
    HANDLER(CORE, RangeEnd, end),
    HANDLER(CORE, RangePushEx, push),
    HANDLER(CORE, RangePushA, push_ascii),
    HANDLER(CORE, RangePushW, push_wide),
    HANDLER(CORE, RangePop, pop),
    HANDLER(CORE, NameOsThreadA, name_thread),
    HANDLER(CORE2, DomainMarkEx, domain_mark),
    HANDLER(CORE2, DomainRangeStartEx, domain_start),
    HANDLER(CORE2, DomainRangeEnd, domain_end),
    HANDLER(CORE2, DomainRangePushEx, domain_push),
    HANDLER(CORE2, DomainRangePop, domain_pop),
    HANDLER(CORE2, DomainRegisterStringA, register_string),
    HANDLER(CORE2, DomainRegisterStringW, register_wide_string),
    HANDLER(CORE2, DomainCreateA, create_domain),
    HANDLER(CORE2, DomainCreateW, create_wide_domain),
    HANDLER(CUDA, NameCuStreamA, name_stream),
    HANDLER(CUDART, NameCudaStreamA, name_stream),
};

/* Each executable and library that uses NVTX calls this once, at its first NVTX call. */
GT_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || !gt_inject_attach())
        return 0;
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        /* `size` is the last index, not the count. */
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) && table &&
            handlers[i].id <= size && table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    return 1;
}
