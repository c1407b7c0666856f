#include "collector/record/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/record/compression.h"
#include "collector/record/destination.h"
#include "collector/record/ingest/ingest.h"
#include "collector/record/machine.h"
#include "collector/record/monitor/readings.h"
#include "collector/record/process/child.h"
#include "collector/record/process/environment.h"
#include "collector/record/process/settings.h"
#include "collector/record/sampling/sampling.h"
#include "collector/record/summary.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/progress.h"
#include "common/text.h"
#include "common/units.h"
#include "schemas/wire_variables.h"

enum {
    EXIT_REFUSED = 2,
    EXIT_CANNOT_RUN = 126,
    PAUSE_MS = 50,
    BUSY_BYTES = 8 << 20, /* after a pass this large, the next starts at once */
    GRACE_NS = 2000000000,
};

typedef struct {
    const gt_record_options *options;
    char *program, *library;
    gt_child *child;
    gt_destination destination;
    gt_session *session;
    gt_readings readings;
    gt_sampling *sampling; /* NULL without samples, and once it has stopped */
    bool has_samples;
    bool has_trace; /* it was kept */
    int status;     /* waitpid's */
} recorder;

static bool has_seen_a_gpu(const gt_session *session)
{
    for (size_t i = 0; i < session->tracees.count; i++) {
        const gt_tracee_state *state = &session->tracees.items[i]->state;
        if (state->flags & GT_WIRE_TRACING && state->driver_version)
            return true;
    }
    return session->devices.count > 0;
}

static void prepare_sampling(recorder *self)
{
    const gt_record_options *options = self->options;
    gt_sampling_settings settings = {options->light, options->delay_ns, options->duration_ns,
                                     options->range || options->profiler_api};
    self->sampling = options->no_samples ? NULL : gt_sampling_new(self->session, settings);
    self->has_samples = self->sampling != NULL;
}

static void stop_sampling(recorder *self)
{
    if (self->sampling)
        gt_sampling_finish(self->sampling);
    self->sampling = NULL;
}

/* Returns how long to pause. */
static int pass(recorder *self)
{
    int64_t bytes = gt_session_drain(self->session);
    gt_readings_update(&self->readings, false);
    if (self->sampling)
        gt_sampling_update(self->sampling);
    if (self->destination.aside && has_seen_a_gpu(self->session))
        gt_destination_settle(&self->destination);
    return bytes < BUSY_BYTES ? PAUSE_MS : 0;
}

static void store_status(recorder *self)
{
    gt_session *session = self->session;
    if (!WIFSIGNALED(self->status)) {
        gt_writer_meta_number(session->writer, "exit_status", WEXITSTATUS(self->status));
        return;
    }
    gt_writer_meta_number(session->writer, "signal", WTERMSIG(self->status));
    /* It says more than the missing exit handlers, which a pass may have noticed first. */
    if (session->problems.entries.count == 0) {
        free(session->incomplete_because);
        session->incomplete_because = NULL;
    }
    gt_session_incomplete(session, "the program was killed by signal %d (%s)",
                          WTERMSIG(self->status), strsignal(WTERMSIG(self->status)));
}

/* Processes that the program left running are followed to their end, unless it was killed. */
static void follow_stragglers(recorder *self)
{
    int64_t deadline_ns = gt_monotonic_ns() + GRACE_NS;
    bool told = false;
    for (int pause = pass(self); gt_session_alive(self->session) && !self->session->stopped &&
                                 !gt_child_interrupted(self->child);
         pause = pass(self)) {
        if (!told && gt_monotonic_ns() > deadline_ns) {
            if (WIFSIGNALED(self->status))
                return;
            gt_warn("%s has ended, and left processes that use CUDA; the recording goes on until "
                    "they end, or until Ctrl-C",
                    self->options->command[0]);
            told = true;
        }
        gt_child_wait(self->child, pause, &self->status);
    }
}

/* Says why if it has not. A program that fails to find a GPU still makes a few calls. */
static bool has_recorded_cuda(const recorder *self)
{
    const char *name = self->options->command[0];
    bool was_traced = gt_session_has(self->session, GT_WIRE_TRACING);
    if (has_seen_a_gpu(self->session) || (was_traced && WIFSIGNALED(self->status)))
        return true;
    const char *verdict = self->has_samples ? "no CUDA call was recorded" : "nothing was recorded";
    gt_text found = {0};
    gt_error error;
    bool has_recorded = false;
    if (self->session->problems.entries.count > 0)
        gt_warn("%s", verdict);
    else if (WIFSIGNALED(self->status))
        gt_warn("%s: %s was killed before it used CUDA", verdict, name);
    else if (!gt_machine_driver(&found, &error) || !gt_machine_gpus(&found, &error) ||
             !gt_machine_collector(&found, &error))
        gt_warn("%s: %s", verdict, error.message);
    else if (was_traced)
        has_recorded = true;
    else
        gt_warn("%s: %s never used CUDA. If it does so through sudo, ssh, a container or a job "
                "launcher, put `gputrace record` inside that command",
                verdict, name);
    gt_text_free(&found);
    return has_recorded;
}

static void check_window(const recorder *self)
{
    const gt_record_options *options = self->options;
    gt_session *session = self->session;
    for (size_t i = 0; i < session->tracees.count; i++)
        if (session->tracees.items[i]->state.window_opened_ns != GT_NONE)
            return;
    if (!gt_session_has(session, GT_WIRE_WINDOWED) || session->stopped)
        return;
    gt_text needs = {0};
    if (options->delay_ns)
        gt_text_add(&needs, " after the delay of %s", GT_TIME(options->delay_ns));
    if (options->range)
        gt_text_add(&needs, " inside an NVTX range named \"%s\"", options->range);
    if (options->profiler_api)
        gt_text_add(&needs, " after cudaProfilerStart or inside gputrace.capture()");
    gt_session_problem(session,
                       "only allocations and contexts were recorded: the program never "
                       "ran%s",
                       gt_text_string(&needs));
    gt_text_free(&needs);
}

static void discard(recorder *self)
{
    stop_sampling(self);
    gt_scratch_close(&self->session->scratch, true);
    gt_session_free(self->session);
    gt_destination_close(&self->destination, false);
}

/* A run without CUDA must not cost the user a trace that has some. Returns where its samples went,
 * for the caller to free. */
static char *keep_both(recorder *self)
{
    char *beside = gt_destination_make_way(&self->destination);
    gt_warn("%s is kept as it was%s%s", self->destination.path,
            beside ? "; this run's samples are in " : "", beside ? beside : "");
    return beside;
}

static bool is_interrupted(void *child)
{
    return gt_child_interrupted(child);
}

static void finish(recorder *self, int64_t end_ns)
{
    gt_session *session = self->session;
    bool has_cuda = has_recorded_cuda(self);
    if (!has_cuda && !self->has_samples) {
        discard(self);
        return;
    }
    self->has_trace = has_cuda || !gt_destination_guards_calls(&self->destination);
    if (has_cuda)
        check_window(self);
    else
        gt_writer_meta_number(session->writer, "no_cuda", 1);
    bool has_told = session->problems.entries.count > 0;
    gt_error error;
    bool closed = gt_session_close(session, end_ns, &error);
    bool is_sound = gt_destination_is_in_place(&self->destination, &error) && closed;
    char *beside = is_sound && !self->has_trace ? keep_both(self) : NULL;
    char *written = is_sound && self->has_trace ? gt_strdup(self->destination.path) : beside;
    if (!is_sound)
        gt_warn("%s", error.message);
    else if (!self->options->quiet && written)
        gt_summary_print(written, !has_told && has_cuda);
    gt_destination_close(&self->destination, self->has_trace);
    if (written)
        gt_compression_apply(written, self->options->quiet,
                             &(gt_file_cancel){is_interrupted, self->child});
    free(written);
}

/* Whoever is at the other end must see it when the program closes its input or output. */
static void let_go_of_streams(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0)
        return;
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
}

static void follow(recorder *self)
{
    if (self->sampling)
        gt_sampling_start(self->sampling);
    let_go_of_streams();
    gt_readings_start(&self->readings, self->session);
    for (int pause = PAUSE_MS; !gt_child_wait(self->child, pause, &self->status);)
        pause = pass(self);
    int64_t end_ns = gt_session_clock() - self->session->origin_ns;
    store_status(self);
    follow_stragglers(self);
    /* The Ctrl-C that ended the recording must not also cancel its compression. */
    gt_child_clear_interrupt(self->child);
    stop_sampling(self);
    gt_readings_update(&self->readings, true);
    finish(self, end_ns);
}

static int64_t own_rank(void)
{
    return gt_wire_rank() ? strtoll(gt_wire_rank(), NULL, 10) : GT_NONE;
}

static char *trace_path(const recorder *self, gt_error *error)
{
    char *pattern = gt_settings_output(self->options, own_rank());
    char *path = gt_destination_name(pattern, self->child ? gt_child_pid(self->child) : 0,
                                     own_rank(), error);
    free(pattern);
    return path;
}

/* The trace that -f would have replaced is kept, but a CI job that checks it must not pass. */
static void mark_as_stale(const recorder *self)
{
    char *path = trace_path(self, &(gt_error){""});
    char *mark = path ? gt_path_stale_mark(path) : NULL;
    int file = mark ? open(mark, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (file >= 0)
        close(file);
    free(mark);
    free(path);
}

static bool open_trace(recorder *self, gt_error *error)
{
    char *path = trace_path(self, error);
    bool is_open = path && gt_destination_open(&self->destination, path, self->program,
                                               self->options->replace, error);
    gt_scratch scratch;
    if (is_open && gt_scratch_create(&scratch, error))
        self->session = gt_session_create(path, scratch, error);
    if (is_open && self->session == NULL)
        gt_destination_close(&self->destination, false);
    free(path);
    return self->session != NULL;
}

/* Descriptors are held for each traced process and sampled thread. The program keeps its limit. */
static void raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* 0 if the program is running, and otherwise the status to exit with. */
static int start(recorder *self, gt_error *error)
{
    int status = EXIT_REFUSED;
    char *const *command = self->options->command;
    if ((self->program = gt_child_find(command[0], &status, error)) == NULL ||
        (self->library = gt_machine_library(error)) == NULL ||
        (self->child = gt_child_prepare(self->program, command, error)) == NULL)
        return status;
    char **variables = gt_environment_copy();
    if (open_trace(self, error)) {
        self->session->app = gt_child_pid(self->child);
        gt_settings_store(self->options, self->session, own_rank());
        gt_settings_export(self->options, self->session, self->library, &variables);
        raise_file_limit();
        prepare_sampling(self);
        gt_session_commit(self->session);
        status = gt_child_release(self->child, variables, error) ? 0 : EXIT_CANNOT_RUN;
        if (status != 0)
            discard(self);
    }
    gt_environment_free(variables);
    return status;
}

/* Else the trace could become descriptor 2, and get our messages. The program finds them closed. */
static void fill_closed_streams(void)
{
    int file;
    do
        file = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (file >= 0 && file <= STDERR_FILENO);
    if (file >= 0)
        close(file);
}

int gt_record(const gt_record_options *options)
{
    recorder self = {.options = options};
    gt_error error;
    fill_closed_streams();
    int refusal = start(&self, &error);
    if (refusal)
        gt_warn("%s", error.message);
    else
        follow(&self);
    if (options->replace && !self.has_trace)
        mark_as_stale(&self);
    if (self.child)
        gt_child_free(self.child);
    free(self.program);
    free(self.library);
    return refusal ? refusal : gt_child_mirror(self.status);
}
