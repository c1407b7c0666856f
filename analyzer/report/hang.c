#include "analyzer/report/hang.h"

#include <inttypes.h>

#include "analyzer/attribution/site.h"
#include "analyzer/report/phrases.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/text.h"
#include "common/units.h"

enum {
    MOST_HANGS_SHOWN = 4,
    MOST_LINES_SHOWN = 8,
    MOST_RANKS_NAMED = 6,
};

static bool is_current(const gt_standing_row *standing)
{
    return standing->seen_ns != GT_NONE &&
           standing->end_ns - standing->seen_ns <= GT_SIGHTING_LASTS_NS &&
           (standing->fate == GT_FATE_RUNNING || standing->fate == GT_FATE_KILLED);
}

static void add_site(gt_text *text, const char *before, const char *function, const char *file,
                     int64_t line)
{
    if (function == NULL && file == NULL)
        return;
    char *label = gt_site_label(function, file, line, NULL, GT_NONE);
    gt_text_add(text, "%s%s", before, label);
    free(label);
}

static void add_operation(gt_text *text, const gt_last_collective_row *row)
{
    const char *name = gt_collective_kind_name(row->operation);
    gt_text_add(text, "%s %s", name && name[0] == 'a' ? "an" : "a", name ? name : "collective");
    if (row->bytes != GT_NONE)
        gt_text_add(text, " of %s", GT_BYTES(row->bytes));
    if (row->peer != GT_NONE && !gt_collective_is_pairwise(row->operation))
        gt_text_add(text, " with root %" PRId64, row->peer);
}

static const char *activity(int64_t state)
{
    static const char *const phrases[] = {[GT_THREAD_RUNNING] = "running",
                                          [GT_THREAD_RUNNABLE] = "waiting for a core",
                                          [GT_THREAD_GIL] = "waiting for the GIL",
                                          [GT_THREAD_GC] = "collecting garbage",
                                          [GT_THREAD_SLEEP] = "asleep",
                                          [GT_THREAD_IO] = "waiting for a file, socket or child",
                                          [GT_THREAD_LOCK] = "waiting for a lock",
                                          [GT_THREAD_CUDA] = "inside CUDA"};
    return gt_thread_state_name(state) ? phrases[state] : NULL;
}

static void describe_absent(gt_text *text, const gt_hang_rank *rank)
{
    const gt_standing_row *standing = rank->standing;
    if (rank->operation) {
        gt_text_add(text, "began ");
        add_operation(text, rank->operation);
        gt_text_add(text, " instead");
        add_site(text, ", at ", rank->operation->function, rank->operation->file,
                 rank->operation->line);
        return;
    }
    bool current = is_current(standing);
    gt_text_add(text, "never arrived%s",
                standing->fate == GT_FATE_RUNNING || standing->fate == GT_FATE_KILLED
                    ? ""
                    : ", and exited");
    add_site(text,
             !current                           ? "; last seen at "
             : standing->fate == GT_FATE_KILLED ? "; killed at "
                                                : "; now at ",
             standing->function, standing->file, standing->line);
    if (current && standing->call)
        gt_text_add(text, ", in %s", standing->call);
    else if (current && activity(standing->state))
        gt_text_add(text, ", %s", activity(standing->state));
    if (rank->waits_elsewhere)
        gt_text_add(text, "; stuck in another operation");
}

static void describe_waiting(gt_text *text, const gt_hang_rank *rank)
{
    gt_text_add(text, "began it");
    if (rank->operation)
        add_site(text, " at ", rank->operation->function, rank->operation->file,
                 rank->operation->line);
}

/* The ranks of which the same is said. */
typedef struct {
    gt_text names;
    int64_t count;
} hang_line;

static void print_ranks(gt_printer *printer, const gt_hang_rank *ranks, size_t count,
                        void (*describe)(gt_text *, const gt_hang_rank *))
{
    gt_intern sayings = {0};
    hang_line lines[MOST_LINES_SHOWN] = {0};
    int64_t left_out = 0;
    for (const gt_hang_rank *rank = ranks; rank < ranks + count; rank++) {
        gt_text text = {0};
        describe(&text, rank);
        int64_t at = gt_intern_string(&sayings, gt_text_string(&text)) - 1;
        gt_text_free(&text);
        const gt_standing_row *standing = rank->standing;
        if (at >= MOST_LINES_SHOWN)
            left_out++;
        else if (lines[at].count++ < MOST_RANKS_NAMED)
            gt_text_add(&lines[at].names, "%s%s %" PRId64, lines[at].count > 1 ? ", " : "",
                        standing->rank == GT_NONE ? "process" : "rank",
                        gt_or(standing->rank, gt_or(standing->pid, 0)));
    }
    for (int64_t at = 0; at < MOST_LINES_SHOWN && lines[at].count; at++) {
        if (lines[at].count > MOST_RANKS_NAMED)
            gt_text_add(&lines[at].names, " and %s more",
                        GT_NUMBER(lines[at].count - MOST_RANKS_NAMED));
        gt_print_paragraph(printer, 2, GT_STYLE_PLAIN, "%s %s", gt_text_string(&lines[at].names),
                           gt_intern_get(&sayings, at + 1));
        gt_text_free(&lines[at].names);
    }
    if (left_out)
        gt_print(printer, "  and %s more; --json lists all\n", GT_NUMBER(left_out));
    gt_intern_free(&sayings);
}

static void print_hang(const gt_hang *hang, bool is_first, gt_printer *printer)
{
    gt_text what = {0};
    add_operation(&what, hang->operation);
    gt_print(printer, "\n");
    gt_print_paragraph(
        printer, 0, GT_STYLE_PROBLEM, "%s for %s in %s, number %s of communicator %s.",
        is_first ? "The job is stuck" : "It is also stuck", GT_TIME(hang->waited_ns),
        gt_text_string(&what), GT_NUMBER(hang->operation->sequence), hang->operation->communicator);
    gt_text_free(&what);
    print_ranks(printer, hang->absent.items, hang->absent.count, describe_absent);
    print_ranks(printer, hang->waiting.items, hang->waiting.count, describe_waiting);
    if (hang->unseen > 0)
        gt_print(printer,
                 "  %s more of its ranks may be absent too: there is no whole trace of them\n",
                 GT_NUMBER(hang->unseen));
}

void gt_hangs_print(const gt_standings *first, size_t count, size_t stride, gt_printer *printer)
{
    gt_hangs hangs = gt_hangs_find(first, count, stride);
    for (size_t i = 0; i < hangs.count && i < MOST_HANGS_SHOWN; i++)
        print_hang(&hangs.items[i], i == 0, printer);
    if (hangs.count > MOST_HANGS_SHOWN)
        gt_print(printer, "\nIt is stuck in %zu more; --json lists all.\n",
                 hangs.count - MOST_HANGS_SHOWN);
    gt_hangs_free(&hangs);
}

static void write_operation(gt_json *json, const char *key, const gt_last_collective_row *row)
{
    if (row == NULL) {
        gt_json_string(json, key, NULL);
        return;
    }
    gt_json_begin_object(json, key);
    gt_json_string(json, "operation", gt_collective_kind_name(row->operation));
    gt_json_number(json, "bytes", row->bytes);
    gt_json_number(json, "peer", row->peer);
    gt_report_site_json(json, "site", row->function, row->file, row->line, NULL, GT_NONE);
    gt_json_end_object(json);
}

static void write_ranks(gt_json *json, const char *key, const gt_hang_rank *ranks, size_t count)
{
    gt_json_begin_array(json, key);
    for (const gt_hang_rank *rank = ranks; rank < ranks + count; rank++) {
        const gt_standing_row *standing = rank->standing;
        bool current = is_current(standing);
        gt_json_begin_object(json, NULL);
        gt_json_number(json, "rank", standing->rank);
        gt_json_number(json, "pid", standing->pid);
        gt_json_string(json, "process",
                       standing->fate == GT_FATE_RUNNING  ? "running"
                       : standing->fate == GT_FATE_KILLED ? "killed"
                                                          : "exited");
        write_operation(json, "began", rank->operation);
        gt_report_site_json(json, "site", standing->function, standing->file, standing->line, NULL,
                            GT_NONE);
        gt_json_bool(json, "site_is_current", current);
        gt_json_string(json, "state", current ? gt_thread_state_name(standing->state) : NULL);
        gt_json_string(json, "call", current ? standing->call : NULL);
        gt_json_bool(json, "waits_elsewhere", rank->waits_elsewhere);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}

void gt_hangs_json(const gt_standings *first, size_t count, size_t stride, gt_json *json)
{
    gt_hangs hangs = gt_hangs_find(first, count, stride);
    if (hangs.count)
        gt_json_begin_array(json, "hangs");
    for (size_t i = 0; i < hangs.count; i++) {
        const gt_hang *hang = &hangs.items[i];
        gt_json_begin_object(json, NULL);
        gt_json_string(json, "communicator", hang->operation->communicator);
        gt_json_number(json, "size", hang->operation->size);
        gt_json_number(json, "sequence", hang->operation->sequence);
        write_operation(json, "collective", hang->operation);
        gt_json_number(json, "waited_ns", hang->waited_ns);
        gt_json_number(json, "unseen", hang->unseen);
        write_ranks(json, "absent", hang->absent.items, hang->absent.count);
        write_ranks(json, "waiting", hang->waiting.items, hang->waiting.count);
        gt_json_end_object(json);
    }
    if (hangs.count)
        gt_json_end_array(json);
    gt_hangs_free(&hangs);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    gt_standings rows;
    bool ok = gt_standings_load(&rows, report->analysis->derived, &report->error);
    if (ok)
        gt_hangs_print(&rows, 1, sizeof rows, printer);
    gt_standings_free(&rows);
    return ok;
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_standings rows;
    bool ok = gt_standings_load(&rows, report->analysis->derived, &report->error);
    if (ok)
        gt_hangs_json(&rows, 1, sizeof rows, json);
    gt_standings_free(&rows);
    return ok;
}

const gt_section gt_section_hang = {write_text, write_json};
