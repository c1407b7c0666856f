#include "collector/inject/calls.h"

#include "collector/inject/actions.h"
#include "collector/inject/correlation.h"
#include "collector/inject/cupti.h"
#include "collector/inject/driver.h"
#include "collector/inject/hooks.h"
#include "collector/inject/shared.h"
#include "collector/inject/thread.h"
#include "collector/inject/window.h"

enum {
    MAX_CALLBACK_IDS = 1536,
    /* A call that takes this long did more than queue work or read a setting. */
    SLOW_NS = 100000,
    /* Only the loaded CUPTI knows these; CUDA 12.0's headers do not. */
    STATE_DOMAIN = 6,
    STATE_FATAL_ERROR = 1,
};

static CUpti_SubscriberHandle subscriber;
static struct gt_function runtime_functions[MAX_CALLBACK_IDS], driver_functions[MAX_CALLBACK_IDS];

static uint32_t name_of(struct gt_function *function)
{
    uint32_t id = function->name_id;
    if (!id)
        function->name_id = id = gt_inject_string(function->name);
    return id;
}

static void add_time(uint32_t *total, int64_t time_ns)
{
    int64_t sum = *total + (time_ns > 0 ? time_ns : 0);
    *total = sum < UINT32_MAX ? (uint32_t)sum : UINT32_MAX;
}

static void begin_outermost(struct gt_thread *thread, struct gt_function *function,
                            const CUpti_CallbackData *data)
{
    struct gt_call_state *state = &thread->calls;
    struct gt_wire_call *call = &thread->slot->call;
    *call = (struct gt_wire_call){
        .head = {GT_WIRE_CALL, sizeof *call},
        .thread = thread->id,
        .correlation = gt_correlation_advance(data->correlationId),
        .name = name_of(function),
        .context = data->context ? data->contextUid : 0,
        .flags = function->flags,
    };
    state->in_window = gt_window_is_open();
    state->matters = function->interest != GT_QUIET;
    state->has_full_stack = state->in_window && function->interest == GT_MAY_WAIT;
    if (state->in_window && state->matters)
        call->stack = gt_stack_capture(&thread->stacks,
                                       state->has_full_stack ? GT_STACK_FULL : GT_STACK_BRIEF);
}

static struct gt_hook_call hook_call(struct gt_thread *thread, const struct gt_open_call *open,
                                     const CUpti_CallbackData *data)
{
    return (struct gt_hook_call){
        .cause = open->function->cause,
        .name = open->function->name,
        .parameters = data->functionParams,
        .call = &thread->slot->call,
        .device = open->function->cause ? open->device : gt_open_call_device(open),
    };
}

static void run_hooks(const struct gt_hook_call *call, bool after)
{
    /* Without a name it is a resource callback, in which the driver must not be called. */
    int capture_mode = call->name ? gt_driver_spare_captures() : -1;
    for (const struct gt_hooks *const *hooks = gt_hooks; *hooks; hooks++) {
        void (*hook)(const struct gt_hook_call *) = after ? (*hooks)->after : (*hooks)->before;
        if (hook)
            hook(call);
    }
    gt_driver_restore_captures(capture_mode);
}

/* Stacks are numbered as they are first seen. */
static bool is_first_launch(const struct gt_wire_call *call)
{
    static _Atomic uint32_t newest_stack;
    if (call->stack <= atomic_load_explicit(&newest_stack, memory_order_relaxed))
        return false;
    newest_stack = call->stack;
    return true;
}

static void enter_call(struct gt_thread *thread, struct gt_function *function,
                       const CUpti_CallbackData *data)
{
    struct gt_call_state *state = &thread->calls;
    struct gt_wire_call *call = &thread->slot->call;
    /* Runtime calls do not nest, so the one before never came back: a longjmp, say. */
    if (state->depth && !(function->flags & GT_WIRE_DRIVER_API) &&
        data->correlationId != (uint32_t)call->correlation)
        gt_thread_abandon_calls(thread);
    if (state->depth == GT_MAX_CALL_DEPTH) {
        gt_spool_count(GT_WIRE_TOO_DEEP, 1);
        return;
    }
    bool outermost = state->depth == 0, timed = outermost || function->cause;
    int64_t entered_ns = timed ? gt_inject_now() : 0;
    struct gt_open_call *open = &state->open[state->depth++];
    open->function = function;
    open->context = data->context;
    open->context_id = data->context ? data->contextUid : 0;
    open->freeing = NULL;
    if (outermost)
        begin_outermost(thread, function, data);
    if (function->signature) {
        gt_function_read(function, data->functionParams, &open->arguments);
        gt_actions_before(thread, open);
    }
    if (function->cause) {
        open->device = gt_open_call_device(open);
        gt_driver_describe_devices();
        gt_thread_call_stack(thread);
        struct gt_hook_call hook = hook_call(thread, open, data);
        run_hooks(&hook, false);
    } else if (outermost && function->launches && is_first_launch(call)) {
        struct gt_hook_call hook = hook_call(thread, open, data);
        hook.cause = GT_HOOK_FIRST_LAUNCH;
        run_hooks(&hook, false);
    }
    if (!timed)
        return;
    open->start_ns = gt_inject_now();
    add_time(outermost ? &call->cost_ns : &call->inner_cost_ns, open->start_ns - entered_ns);
    if (outermost)
        call->start_ns = open->start_ns;
    gt_thread_show_call(thread->slot, state->in_window);
}

/* Making a context and loading code are stories of their own, wherever they happen. */
static void write_nested(struct gt_thread *thread, const struct gt_open_call *open,
                         const CUpti_CallbackData *data, int result, int64_t end_ns)
{
    struct gt_function *function = open->function;
    if ((function->cause != GT_HOOK_CONTEXT && function->cause != GT_HOOK_MODULE) ||
        !thread->calls.in_window)
        return;
    struct gt_wire_call call = {
        .thread = thread->id,
        .start_ns = open->start_ns,
        .end_ns = end_ns,
        .correlation = gt_correlation_widen(data->correlationId),
        .name = name_of(function),
        .stack = gt_thread_call_stack(thread),
        .result = result,
        .context = open->context_id,
        .depth = 1,
        .flags = function->flags,
    };
    gt_spool_write(&thread->writer, GT_WIRE_CALL, &call, sizeof call, NULL);
}

static void finish_outermost(struct gt_thread *thread, const struct gt_open_call *open,
                             const CUpti_CallbackData *data, int result, int64_t end_ns)
{
    struct gt_call_state *state = &thread->calls;
    struct gt_wire_call *call = &thread->slot->call;
    bool slow = end_ns - call->start_ns >= SLOW_NS;
    bool wanted = (state->matters || slow) && (state->in_window || gt_window_is_open());
    call->end_ns = end_ns;
    call->result = result;
    if (!call->context && data->context)
        call->context = data->contextUid;
    if (wanted && (slow || !call->stack))
        gt_thread_call_stack(thread);
    if (slow && (open->function->launches || open->function->interest == GT_QUIET)) {
        struct gt_hook_call hook = hook_call(thread, open, data);
        hook.cause = open->function->launches ? GT_HOOK_SLOW_LAUNCH : GT_HOOK_SLOW_QUERY;
        hook.result = result;
        run_hooks(&hook, true);
    }
    if (slow || open->function->cause)
        add_time(&call->cost_ns, gt_inject_now() - end_ns);
    /* In this order, so that a kill finds the call in one place at least. */
    if (wanted)
        gt_spool_write(&thread->writer, GT_WIRE_CALL, call, sizeof *call, NULL);
    gt_thread_show_call(thread->slot, false);
}

static void exit_call(struct gt_thread *thread, struct gt_function *function,
                      const CUpti_CallbackData *data)
{
    struct gt_call_state *state = &thread->calls;
    unsigned depth = state->depth;
    while (depth && state->open[depth - 1].function != function)
        depth--;
    if (!depth) /* It began before we subscribed. */
        return;
    state->depth = depth;
    struct gt_open_call *open = &state->open[depth - 1];
    int64_t end_ns = depth == 1 || function->cause ? gt_inject_now() : 0;
    /* The few runtime functions that return no status are all ignored ones. */
    int result = data->functionReturnValue && function->interest != GT_IGNORED
                     ? *(const int *)data->functionReturnValue
                     : 0;
    struct gt_wire_allocation allocation;
    bool has_allocation =
        function->signature && gt_actions_after(thread, open, result, end_ns, &allocation);
    if (function->cause) {
        struct gt_hook_call hook = hook_call(thread, open, data);
        hook.result = result;
        hook.allocation = has_allocation ? &allocation : NULL;
        run_hooks(&hook, true);
    }
    if (depth == 1) {
        finish_outermost(thread, open, data, result, end_ns);
    } else if (function->cause) {
        write_nested(thread, open, data, result, end_ns);
        add_time(&thread->slot->call.inner_cost_ns, gt_inject_now() - end_ns);
    }
    state->depth--;
}

/* Not MODULE_LOADED: to report that, CUPTI keeps a copy of each module. */
static const CUpti_CallbackId resource_ids[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
};

static void on_resource(struct gt_thread *thread, CUpti_CallbackId id,
                        const CUpti_ResourceData *data)
{
    struct gt_hook_call hook = {.cause = GT_HOOK_CUDA_STARTED, .device = -1};
    if (id != CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
        bool destroyed = id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING;
        hook.cause = destroyed ? GT_HOOK_CONTEXT_ENDS : GT_HOOK_CONTEXT_MADE;
        hook.device = gt_actions_context(thread, data->context, destroyed);
    }
    run_hooks(&hook, true);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    struct gt_thread *thread = gt_thread_enter();
    if (!thread)
        return;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        const CUpti_CallbackData *call = data;
        struct gt_function *functions =
            domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_functions : runtime_functions;
        if (id < MAX_CALLBACK_IDS && functions[id].name)
            (call->callbackSite == CUPTI_API_ENTER ? enter_call : exit_call)(thread, &functions[id],
                                                                             call);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_resource(thread, id, data);
    } else if ((int)domain == STATE_DOMAIN && id == STATE_FATAL_ERROR) {
        gt_spool_stop(GT_WIRE_STOP_CUPTI_FAILED,
                      "CUPTI shut itself down after %s; --light asks less of it",
                      gt_cupti_error(*(const CUptiResult *)data));
    }
    gt_thread_leave(thread);
}

static void enable_functions(CUpti_CallbackDomain domain, struct gt_function *functions, bool light,
                             bool all_calls)
{
    for (uint32_t id = 1; id < MAX_CALLBACK_IDS; id++) {
        struct gt_function *function = &functions[id];
        const char *name = NULL;
        if (gt_cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        if (!gt_function_describe(name, function))
            gt_spool_out_of_memory();
        else if (all_calls || function->interest >= (light ? GT_MAY_WAIT : GT_QUIET))
            gt_cupti.EnableCallback(1, subscriber, domain, id);
    }
}

bool gt_calls_start(bool light, bool all_calls)
{
    CUptiResult result = gt_cupti.Subscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        gt_spool_stop(GT_WIRE_STOP_CUPTI_IN_USE,
                      "another profiler or debugger in the program already uses CUPTI, which "
                      "serves only one; turn it off (torch.profiler, Nsight, cuda-gdb) and record "
                      "again");
    else if (result != CUPTI_SUCCESS)
        gt_spool_stop(GT_WIRE_STOP_CUPTI_FAILED,
                      "CUPTI refused to trace (%s); it may be newer than the driver: run "
                      "`gputrace doctor`, or name another libcupti in " GT_ENV_CUPTI,
                      gt_cupti_error(result));
    if (result != CUPTI_SUCCESS)
        return false;
    enable_functions(CUPTI_CB_DOMAIN_DRIVER_API, driver_functions, light, all_calls);
    enable_functions(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_functions, light, all_calls);
    for (size_t i = 0; i < sizeof resource_ids / sizeof *resource_ids; i++)
        gt_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resource_ids[i]);
    gt_cupti.EnableCallback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, STATE_FATAL_ERROR);
    return true;
}

void gt_calls_stop(void)
{
    gt_cupti.EnableDomain(0, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    gt_cupti.EnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}
