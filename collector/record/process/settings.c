#include "collector/record/process/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collector/record/process/environment.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "schemas/wire.h"
#include "schemas/wire_pools.h"
#include "schemas/wire_variables.h"

char *gt_settings_output(const gt_record_options *options, int64_t rank)
{
    if (options->output)
        return gt_strdup(options->output);
    gt_text pattern = {0};
    for (const char *at = gt_path_base(options->command[0]); *at; at++)
        gt_text_add(&pattern, "%c%s", *at, *at == '%' ? "%" : "");
    /* A job's ranks would fight over one file. A batch script by itself is rank 0 to Slurm. */
    bool is_batch_script = gt_wire_rank() == getenv("SLURM_PROCID") && !getenv("SLURM_STEP_ID");
    gt_text_add(&pattern, "%s.gputrace", rank == GT_NONE || is_batch_script ? "" : ".%r");
    return gt_text_take(&pattern);
}

static void set_number(char ***variables, const char *name, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    gt_environment_set(variables, name, value ? text : NULL);
}

/* Puts `ours` first in a list that the user may have begun. */
static void prepend(char ***variables, const char *name, const char *ours, const char *separator)
{
    const char *theirs = getenv(name);
    bool has_theirs = theirs && *theirs;
    char *value = gt_format("%s%s%s", ours, has_theirs ? separator : "", has_theirs ? theirs : "");
    gt_environment_set(variables, name, value);
    free(value);
}

/* XLA's graphs have made kernels fault under CUPTI, traced by node and traced whole. Of two
 * settings XLA takes the later. An XLA_FLAGS that names a file of flags cannot be added to. */
static void turn_off_xla_graphs(char ***variables)
{
    const char *theirs = getenv("XLA_FLAGS");
    theirs = theirs ? theirs + strspn(theirs, " \t\r\n") : "";
    if (gt_text_equal(getenv(GT_ENV_XLA_GRAPHS), "on") ||
        gt_text_ends(theirs, GT_XLA_GRAPHS_OFF_FLAG))
        return;
    gt_environment_set(variables, GT_ENV_XLA_GRAPHS, "off");
    if (*theirs && *theirs != '-') {
        gt_warn("XLA_FLAGS names a file; unless that holds " GT_XLA_GRAPHS_OFF_FLAG
                ", XLA's CUDA graphs stay on, and can fault while they are traced");
        return;
    }
    char *flags = gt_format("%s%s" GT_XLA_GRAPHS_OFF_FLAG, theirs, *theirs ? " " : "");
    gt_environment_set(variables, "XLA_FLAGS", flags);
    free(flags);
}

void gt_settings_export(const gt_record_options *options, const gt_session *session,
                        const char *library, char ***variables)
{
    const char *other = getenv("CUDA_INJECTION64_PATH");
    if (other && *other && strcmp(other, library) != 0)
        gt_warn("CUDA_INJECTION64_PATH names another tool (%s), and the driver loads only one; "
                "that tool is left out of this run",
                other);
    gt_environment_set(variables, "CUDA_INJECTION64_PATH", library);
    gt_environment_set(variables, "NVTX_INJECTION64_PATH", library);
    gt_environment_set(variables, GT_ENV_LIBRARY, library);
    gt_environment_set(variables, GT_ENV_SPOOL, session->scratch.path);
    prepend(variables, "ACC_PROFLIB", library, ";");
    char *python = gt_path_installed("lib/gputrace/" GT_PYTHON_FOLDER);
    if (access(python, X_OK) == 0)
        prepend(variables, "PYTHONPATH", python, ":");
    free(python);

    set_number(variables, GT_ENV_LIGHT, options->light);
    set_number(variables, GT_ENV_ALL_CALLS, options->all_calls);
    set_number(variables, GT_ENV_FROM_NS,
               options->delay_ns ? session->origin_ns + options->delay_ns : 0);
    set_number(variables, GT_ENV_DURATION_NS, options->duration_ns);
    set_number(variables, GT_ENV_PROFILER_API, options->profiler_api);
    gt_environment_set(variables, GT_ENV_RANGE, options->range);
    set_number(variables, GT_ENV_WHOLE_GRAPHS, gt_text_equal(options->graphs, "whole"));
    turn_off_xla_graphs(variables);
    if (options->pools)
        gt_environment_set(variables, GT_ENV_POOLS, options->pools);
    if (options->managed)
        gt_environment_set(variables, GT_ENV_MANAGED, options->managed);
}

/* As it would be typed. */
static char *command_line(char *const *words)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    gt_text line = {0};
    for (; *words; words++) {
        const char *quote = **words && (*words)[strspn(*words, plain)] == '\0' ? "" : "'";
        gt_text_add(&line, "%s%s", line.length ? " " : "", quote);
        for (const char *at = *words; *at; at++)
            gt_text_add(&line, "%c%s", *at, *at == '\'' ? "\\''" : "");
        gt_text_add(&line, "%s", quote);
    }
    return gt_text_take(&line);
}

void gt_settings_store(const gt_record_options *options, gt_session *session, int64_t rank)
{
    gt_writer *writer = session->writer;
    struct utsname host;
    uname(&host);
    char *command = command_line(options->command), *directory = getcwd(NULL, 0);
    gt_writer_meta(writer, "mode", options->light ? "light" : "full");
    gt_writer_meta(writer, "command", command);
    gt_writer_meta(writer, "host", host.nodename);
    gt_writer_meta(writer, "directory", directory);
    if (rank != GT_NONE)
        gt_writer_meta_number(writer, "rank", rank);
    session->size_limit = options->size_limit;
    if (options->size_limit)
        gt_writer_meta_number(writer, "size_limit", options->size_limit);
    free(command);
    free(directory);
}
