#include <string.h>

#include "analyzer/attribution/site.h"
#include "analyzer/report/memory.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "common/units.h"

enum {
    OWNERS_SHOWN = 6,
    MINOR_OWNERS_SHOWN = 3,
    CHANGES_SHOWN = 20,
    POOLS_SHOWN = 8,
    MODULES_SHOWN = 4,
    SAVINGS_SHOWN = 2,
    LEAST_ITEMIZED = 64 << 10,
};

typedef struct {
    const gt_memory_rows *rows;
    const gt_report_options *options;
    gt_printer *printer;
} memory_section;

static void print_amount(const memory_section *p, int64_t bytes, const char *label)
{
    gt_print(p->printer, "  %9s  %s\n", GT_BYTES(bytes), label ? label : "");
}

static size_t how_many(const memory_section *p, size_t count, size_t usually)
{
    size_t most = p->options->top > (int64_t)usually ? (size_t)p->options->top : usually;
    /* One line for the rest saves nothing if the rest is one line. */
    return count <= most + 1 ? count : most;
}

static void print_owners(const memory_section *p, gt_owner_rows owners, size_t usually)
{
    size_t shown = how_many(p, owners.count, usually);
    int64_t rest = 0;
    for (size_t i = 0; i < owners.count; i++) {
        if (i < shown)
            print_amount(p, owners.items[i].bytes, owners.items[i].label);
        else
            rest = gt_sum(rest, owners.items[i].bytes);
        if (i < shown && owners.items[i].callers)
            gt_print_paragraph(p->printer, 15, GT_STYLE_FAINT, "called from %s",
                               owners.items[i].callers);
    }
    if (shown < owners.count)
        gt_print(p->printer, "  %9s  %s more lines\n", GT_BYTES(rest),
                 GT_NUMBER((int64_t)(owners.count - shown)));
}

/* "at 19.0 s", or "3.20 ms later" where that would pass for the moment of the peak itself. */
static char *moment_beside(const gt_memory_peak_row *peak, int64_t time_ns)
{
    if (time_ns == peak->at_ns || !gt_text_equal(GT_TIME(time_ns), GT_TIME(peak->at_ns)))
        return gt_format("at %s", GT_TIME(time_ns));
    return time_ns > peak->at_ns ? gt_format("%s later", GT_TIME(time_ns - peak->at_ns))
                                 : gt_format("%s earlier", GT_TIME(peak->at_ns - time_ns));
}

static void print_layers(const memory_section *p, const gt_memory_peak_row *peak)
{
    if (peak->driver_bytes == GT_NONE)
        return;
    int64_t allocated = gt_memory_rows_allocated(p->rows, peak->id);
    const char *about = peak->driver_estimated ? "about " : "";
    bool same_moment = allocated == peak->bytes;
    char *moment = moment_beside(peak, peak->driver_at_ns);
    if (same_moment)
        gt_print(p->printer, "  nvidia-smi would show %s%s, which adds:\n", about,
                 GT_BYTES(peak->driver_bytes));
    else
        gt_print(p->printer, "  nvidia-smi would show its most, %s%s, %s:\n", about,
                 GT_BYTES(peak->driver_bytes), moment);
    free(moment);
    GT_EACH_ROW (memory_layer, layer, &p->rows->layers)
        if (layer->peak == peak->id && gt_or(layer->bytes, 0) != 0 &&
            !(same_moment && gt_memory_layer_is_allocated(layer)))
            print_amount(p, layer->bytes, layer->label);
    if (peak->free_bytes == GT_NONE)
        return;
    if (peak->others_bytes > 0)
        gt_print(p->printer, "  Other processes held %s, and %s were free.\n",
                 GT_BYTES(peak->others_bytes), GT_BYTES(peak->free_bytes));
    else
        gt_print(p->printer, "  The GPU still had %s free.\n", GT_BYTES(peak->free_bytes));
}

static char *place_of(const gt_memory_owner_row *owner)
{
    return gt_site_label(owner->function, owner->file, owner->line, owner->module, owner->offset);
}

/* The owners that would lower the peak most, where their sizes do not already say by how much. */
static void print_savings(const memory_section *p, const gt_memory_peak_row *peak,
                          gt_owner_rows owners)
{
    const gt_memory_owner_row *said = NULL;
    for (int round = 0; owners.count > 1 && round < SAVINGS_SHOWN; round++) {
        const gt_memory_owner_row *best = NULL;
        for (const gt_memory_owner_row *o = owners.items; o < owners.items + owners.count; o++)
            if (o != said && !gt_text_equal(o->role, "workspace") &&
                (o->function || o->file || o->module) &&
                o->lowers_bytes > owners.items->bytes / 20 &&
                (!best || o->lowers_bytes > best->lowers_bytes))
                best = o;
        if (!best || (said && (best->next_peak_ns == GT_NONE ||
                               best->lowers_bytes < said->lowers_bytes / 4)))
            return;
        char *place = place_of(best), *moment = moment_beside(peak, best->next_peak_ns);
        const char *what =
            gt_text_equal(best->role, "tensors") ? "the pool's peak use" : "the peak";
        if (best->next_peak_ns == GT_NONE)
            gt_print_paragraph(p->printer, 2, GT_STYLE_ADVICE,
                               "Holding less at %s lowers %s byte for byte, by up to %s.", place,
                               what, GT_BYTES(best->lowers_bytes));
        else
            gt_print_paragraph(p->printer, 2, GT_STYLE_ADVICE,
                               "Holding less at %s lowers %s by up to %s; then the peak %s "
                               "takes over.",
                               place, what, GT_BYTES(best->lowers_bytes), moment);
        free(moment);
        free(place);
        said = best;
    }
}

static void print_pool(const memory_section *p, const gt_memory_pool_row *pool, bool one_of_many)
{
    gt_text line = {0};
    gt_text_add(&line, "In %s", pool->label ? pool->label : "a pool");
    if (one_of_many && pool->pid != GT_NONE)
        gt_text_add(&line, " (pid %lld)", (long long)pool->pid);
    gt_text_add(&line, ", at most %s were in use", GT_BYTES(pool->used_bytes));
    if (pool->reserved_bytes != GT_NONE)
        gt_text_add(&line, " of %s reserved", GT_BYTES(pool->reserved_bytes));
    gt_owner_rows owners = gt_memory_rows_owners(p->rows, "peak", pool->peak);
    gt_print(p->printer, "  %s%s\n", line.data, owners.count ? ":" : ".");
    print_owners(p, owners, MINOR_OWNERS_SHOWN);
    gt_text_free(&line);
}

static void print_pools(const memory_section *p, int64_t device)
{
    size_t count = 0, seen = 0;
    bool many_processes = false;
    const gt_memory_pool_row *first = p->rows->pools.items;
    GT_EACH_ROW (memory_pool, pool, &p->rows->pools) {
        count += pool->device == device;
        many_processes |= pool->pid != first->pid;
    }
    size_t shown = how_many(p, count, POOLS_SHOWN);
    GT_EACH_ROW (memory_pool, pool, &p->rows->pools)
        if (pool->device == device && seen++ < shown)
            print_pool(p, pool, many_processes);
    if (shown < count)
        gt_print(p->printer, "  --json lists %s more pools.\n",
                 GT_NUMBER((int64_t)(count - shown)));
}

static void print_modules(const memory_section *p, int64_t device)
{
    gt_text list = {0};
    int64_t shown = 0;
    GT_EACH_ROW (memory_module, module, &p->rows->modules)
        if (module->device == device && module->module &&
            shown++ < gt_max(MODULES_SHOWN, p->options->top))
            gt_text_add(&list, "%s%s (%s)", list.length ? ", " : "", module->module,
                        GT_BYTES(module->bytes));
    if (list.length)
        gt_print_paragraph(p->printer, 15, GT_STYLE_FAINT, "most from %s", list.data);
    gt_text_free(&list);
}

/* Left out where no tensor has a role in training. */
static void print_roles(const memory_section *p, int64_t device)
{
    bool has_roles = false;
    GT_EACH_ROW (memory_role, role, &p->rows->roles)
        has_roles |=
            role->device == device && role->bytes > 0 && !gt_text_equal(role->role, "other");
    if (!has_roles)
        return;
    gt_print(p->printer, "  When most was in use, the tensors were:\n");
    GT_EACH_ROW (memory_role, role, &p->rows->roles) {
        if (role->device != device || role->bytes <= 0)
            continue;
        print_amount(p, role->bytes,
                     gt_text_equal(role->role, "optimizer") ? "optimizer state"
                     : gt_text_equal(role->role, "other")
                         ? "others: inputs, temporaries, workspaces"
                         : role->role);
        if (gt_text_equal(role->role, "activations"))
            print_modules(p, device);
    }
}

char *gt_memory_peak_heading(const gt_memory_rows *rows, const gt_memory_peak_row *peak)
{
    gt_text text = {0};
    if (!gt_text_equal(peak->kind, "device"))
        gt_text_add(&text,
                    "%s memory: ", gt_text_equal(peak->kind, "pinned") ? "Pinned host" : "Managed");
    else if (peak->device == GT_NONE)
        gt_text_add(&text, "Memory on an unknown GPU: ");
    else
        gt_text_add(&text, "Memory on GPU %s: ", GT_NUMBER(peak->device));
    if (peak->bytes > 0)
        gt_text_add(&text, "peak %s at %s", GT_BYTES(peak->bytes), GT_TIME(peak->at_ns));
    else if (gt_memory_rows_owners(rows, "peak", peak->id).count)
        gt_text_add(&text, "tensors peak at %s at %s", GT_BYTES(peak->pool_used_bytes),
                    GT_TIME(peak->at_ns));
    else
        gt_text_add(&text, peak->bytes == 0 ? "nothing was allocated" : "allocations not recorded");
    return gt_text_take(&text);
}

static void print_heading(const memory_section *p, const gt_memory_peak_row *peak)
{
    char *heading = gt_memory_peak_heading(p->rows, peak);
    gt_print_styled(p->printer, GT_STYLE_STRONG, "\n%s\n", heading);
    free(heading);
}

static void print_device(const memory_section *p, const gt_memory_peak_row *peak)
{
    gt_owner_rows owners = gt_memory_rows_owners(p->rows, "peak", peak->id);
    if (!owners.count && peak->driver_bytes == GT_NONE && peak->pool_used_bytes == GT_NONE)
        return;
    print_heading(p, peak);
    print_owners(p, owners, OWNERS_SHOWN);
    print_layers(p, peak);
    print_pools(p, peak->device);
    print_roles(p, peak->device);
    print_savings(p, peak, owners);
    if (peak->note)
        gt_print_paragraph(p->printer, 2, GT_STYLE_FAINT, "%s", peak->note);
}

static void print_host(const memory_section *p, const char *kind)
{
    const gt_memory_peak_row *peak = gt_memory_rows_peak(p->rows, kind);
    if (peak->bytes <= 0)
        return;
    print_heading(p, peak);
    if (peak->bytes >= LEAST_ITEMIZED || p->options->top)
        print_owners(p, gt_memory_rows_owners(p->rows, "peak", peak->id), MINOR_OWNERS_SHOWN);
}

static void print_homeless_pools(const memory_section *p)
{
    GT_EACH_ROW (memory_peak, peak, &p->rows->peaks)
        if (peak->device == GT_NONE && gt_text_equal(peak->kind, "device"))
            return;
    GT_EACH_ROW (memory_pool, pool, &p->rows->pools)
        if (pool->device == GT_NONE) {
            gt_print_styled(p->printer, GT_STYLE_STRONG, "\nOther pools\n");
            print_pools(p, GT_NONE);
            return;
        }
}

static void print_held(const memory_section *p)
{
    gt_owner_rows held = gt_memory_rows_owners(p->rows, "exit", 0);
    if (!held.count)
        return;
    gt_print_styled(p->printer, GT_STYLE_STRONG, "\nHeld until exit, without piling up\n");
    print_owners(p, held, MINOR_OWNERS_SHOWN);
}

static void print_between(const memory_section *p, const gt_memory_between_row *between)
{
    gt_owner_rows changes = gt_memory_rows_owners(p->rows, "between", 0);
    gt_print_styled(p->printer, GT_STYLE_STRONG, "\nMemory from \"%s\" at %s to \"%s\" at %s%s\n",
                    between->from_name ? between->from_name : "", GT_TIME(between->from_ns),
                    between->to_name ? between->to_name : "", GT_TIME(between->to_ns),
                    changes.count ? "" : ": no change");
    size_t shown = how_many(p, changes.count, CHANGES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const gt_memory_owner_row *change = &changes.items[i];
        char *amount = gt_format("%s%s", change->bytes > 0 ? "+" : "", GT_BYTES(change->bytes));
        char *where = gt_text_equal(change->memory, "device") && change->device != GT_NONE
                          ? gt_format("GPU %s", GT_NUMBER(change->device))
                          : gt_format("%s", change->memory ? change->memory : "");
        gt_print(p->printer, "  %9s  %-7s  %s\n", amount, where,
                 change->label ? change->label : "");
        free(where);
        free(amount);
    }
    if (shown < changes.count)
        gt_print(p->printer, "  --json lists %s more.\n",
                 GT_NUMBER((int64_t)(changes.count - shown)));
}

/* Less than this is noise in a table of MiB. */
static gt_figure cell(int64_t bytes)
{
    return bytes == GT_NONE || llabs(bytes) < 512 << 10 ? (gt_figure){"-"} : gt_units_bytes(bytes);
}

static void print_stage(const memory_section *p, const gt_footprint_stage_row *stage)
{
    gt_figure anonymous = cell(gt_or(stage->anonymous_bytes, stage->host_bytes)),
              device = cell(stage->device_bytes);
    gt_figure mapped = cell(gt_sum(stage->file_bytes, stage->shared_bytes));
    if (!stage->library && stage->duration_ns < 1000000 && strcmp(anonymous.text, "-") == 0 &&
        strcmp(mapped.text, "-") == 0 && strcmp(device.text, "-") == 0)
        return;
    gt_text label = {0};
    gt_text_add(&label, "%s", stage->label ? stage->label : "");
    if (stage->count > 1)
        gt_text_add(&label, ", %s times", GT_NUMBER(stage->count));
    if (stage->file && stage->line != GT_NONE)
        gt_text_add(&label, " (%s:%lld)", gt_path_base(stage->file), (long long)stage->line);
    gt_print(p->printer, "  %9s  %9s  %11s  %9s  %s\n",
             stage->duration_ns <= 0 ? "-" : GT_TIME(stage->duration_ns), anonymous.text,
             mapped.text, device.text, label.data);
    gt_text_free(&label);
}

static void print_footprint(const memory_section *p, const gt_footprint_total_row *total)
{
    char *who = p->rows->totals.count > 1 && total->pid != GT_NONE
                    ? gt_format(" of pid %lld", (long long)total->pid)
                    : gt_strdup("");
    gt_print_styled(
        p->printer, GT_STYLE_STRONG, "\nFootprint%s at %s: %s of host memory, %s on the GPU\n", who,
        GT_TIME(total->at_ns), GT_BYTES(total->host_bytes), GT_BYTES(total->device_bytes));
    free(who);
    bool has_sorts = false;
    GT_EACH_ROW (footprint_stage, stage, &p->rows->stages)
        has_sorts |= stage->total == total->id && stage->file_bytes != GT_NONE;
    gt_print_styled(p->printer, GT_STYLE_FAINT, "  %9s  %9s  %11s  %9s\n", "time",
                    has_sorts ? "anonymous" : "host", has_sorts ? "file-backed" : "", "GPU");
    GT_EACH_ROW (footprint_stage, stage, &p->rows->stages)
        if (stage->total == total->id)
            print_stage(p, stage);
}

static bool wants_memory(const gt_report_options *options)
{
    for (int kind = 0; kind < GT_KIND_COUNT; kind++)
        if (options->only[kind] && gt_kinds[kind].family >= GT_FAMILY_MEMORY)
            return true;
    return !options->filtered;
}

void gt_memory_text(const gt_memory_rows *rows, const gt_report *report, gt_printer *printer)
{
    const gt_report_options *options = report->options;
    /* Beside a fault, the stages of starting would only be in the way. */
    bool faultless = gt_analysis_finding(report->analysis, 1)->information;
    memory_section p = {rows, options, printer};
    if (rows->between.count)
        print_between(&p, rows->between.items);
    if (!wants_memory(options))
        return;
    GT_EACH_ROW (footprint_total, total, &rows->totals)
        if (options->filtered ? options->only[GT_KIND_FOOTPRINT] : total->notable && faultless)
            print_footprint(&p, total);
    GT_EACH_ROW (memory_peak, peak, &rows->peaks)
        if (gt_text_equal(peak->kind, "device"))
            print_device(&p, peak);
    print_homeless_pools(&p);
    print_host(&p, "pinned");
    print_host(&p, "managed");
    print_held(&p);
}
