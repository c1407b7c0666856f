/* `gputrace import`: another profiler's file as a trace of its own. */
#include <stdio.h>

#include "analyzer/import/convert.h"
#include "analyzer/report/printer.h"
#include "cli/command.h"
#include "common/output.h"
#include "common/path.h"
#include "common/units.h"
#include "store/database.h"
#include "store/trace.h"

static const gt_option options[] = {
    {"output", 'o', "FILE", "the trace to write; .gz compresses it, and - is the standard output"},
    {"force", 'f', NULL, "replace that file if it exists"},
    {0},
};

static int64_t count_rows(const gt_trace *trace, const char *sql)
{
    int64_t count;
    gt_error ignored;
    gt_database_number(trace->db, sql, NULL, &count, &ignored);
    return count;
}

static void summarize(const gt_trace *trace, const char *path)
{
    gt_printer printer = gt_printer_for(gt_path_is_standard(path) ? stderr : stdout);
    int64_t calls = count_rows(trace, "SELECT count(*) FROM call");
    int64_t ops = count_rows(trace, "SELECT count(*) FROM gpu_op");
    int64_t impossible = gt_trace_counter(trace, "impossible");
    gt_print(&printer, "Wrote %s: %s call%s and %s GPU operation%s in %s.\n", path,
             GT_NUMBER(calls), GT_PLURAL(calls), GT_NUMBER(ops), GT_PLURAL(ops),
             GT_TIME(trace->duration_ns));
    if (!trace->complete && gt_trace_meta(trace, "reason"))
        gt_print(&printer, "It is incomplete: %s.\n", gt_trace_meta(trace, "reason"));
    if (impossible > 0)
        gt_print(&printer, "%s record%s had zero or backward times.\n", GT_NUMBER(impossible),
                 GT_PLURAL(impossible));
    for (int64_t id = 1; id <= (int64_t)trace->notes.count; id++)
        gt_print_paragraph(&printer, 0, GT_STYLE_FAINT, "%s", gt_trace_note(trace, id)->text);
}

static int run(const gt_arguments *arguments)
{
    const char *source = arguments->operands[0], *path = gt_arguments_value(arguments, "output");
    gt_error error;
    gt_output output;
    gt_progress progress = gt_progress_terminal();
    if (path == NULL)
        return gt_command_fail(&(gt_error){"import needs -o FILE, the trace to write"});
    bool replace = gt_arguments_value(arguments, "force") != NULL;
    if (!gt_command_may_write_trace(path, &error) ||
        !gt_output_begin(&output, path, source, replace, &error))
        return gt_command_fail(&error);
    gt_trace *trace = gt_convert(source, output.temporary, &progress, &error)
                          ? gt_trace_open(output.temporary, &error)
                          : NULL;
    bool ok = gt_output_end(&output, trace != NULL, &error);
    if (ok && !gt_path_is_standard(path))
        gt_database_remove_logs(path);
    if (ok && trace)
        summarize(trace, path);
    gt_trace_close(trace);
    return ok ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_import = {
    .name = "import",
    .operands = "FILE -o OUT",
    .summary = "convert another profiler's trace",
    .description =
        "Converts an Nsight Systems report or export, an nvprof database or PyTorch profiler\n"
        "JSON, plain or gzipped. Every command that reads a trace also takes those files "
        "directly,\n"
        "and keeps the conversion in your cache; import is for a trace to keep or pass on.",
    .options = {options},
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
