#include <math.h>

#include "analyzer/report/memory.h"
#include "common/text.h"

static void write_site(gt_json *json, const char *function, const char *file, int64_t line)
{
    gt_json_begin_object(json, "site");
    gt_json_string(json, "function", function);
    gt_json_string(json, "file", file);
    gt_json_number(json, "line", line);
    gt_json_end_object(json);
}

static void write_owners(gt_json *json, const char *key, gt_owner_rows owners)
{
    gt_json_begin_array(json, key);
    for (size_t i = 0; i < owners.count; i++) {
        const gt_memory_owner_row *owner = &owners.items[i];
        gt_json_begin_object(json, NULL);
        gt_json_number(json, "bytes", owner->bytes);
        gt_json_number(json, "count", owner->count);
        write_site(json, owner->function, owner->file, owner->line);
        gt_json_string(json, "via", owner->via);
        gt_json_string(json, "role", owner->role);
        gt_json_string(json, "label", owner->label);
        gt_json_string(json, "memory", owner->memory);
        gt_json_number(json, "device", owner->device);
        gt_json_number(json, "padding_bytes", owner->padding_bytes);
        if (owner->peak) {
            gt_json_number(json, "lowers_peak_bytes", owner->lowers_bytes);
            gt_json_number(json, "next_peak_at_ns", owner->next_peak_ns);
        }
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}

static void write_null(gt_json *json, const char *key)
{
    gt_json_string(json, key, NULL);
}

static void write_layers(const gt_memory_rows *rows, const gt_memory_peak_row *peak, gt_json *json)
{
    int64_t unexplained = gt_memory_rows_layer(rows, peak->id, "unexplained");
    gt_json_number(json, "unexplained_bytes", unexplained);
    if (unexplained == GT_NONE || peak->driver_bytes <= 0) {
        write_null(json, "unexplained_percent");
    } else {
        char digits[32];
        snprintf(digits, sizeof digits, "%.2f",
                 100 * fabs((double)unexplained) / (double)peak->driver_bytes);
        gt_json_decimal(json, "unexplained_percent", digits);
    }
    if (peak->driver_bytes == GT_NONE) {
        write_null(json, "layers");
        return;
    }
    gt_json_begin_object(json, "layers");
    GT_EACH_ROW (memory_layer, layer, &rows->layers)
        if (layer->peak == peak->id && layer->name)
            gt_json_number(json, layer->name, layer->bytes);
    gt_json_end_object(json);
}

static void write_roles(const gt_memory_rows *rows, int64_t device, gt_json *json)
{
    int64_t at_ns = GT_NONE;
    GT_EACH_ROW (memory_role, role, &rows->roles)
        at_ns = role->device == device ? role->at_ns : at_ns;
    gt_json_number(json, "roles_at_ns", at_ns);
    if (at_ns == GT_NONE) {
        write_null(json, "roles");
        write_null(json, "activation_modules");
        return;
    }
    gt_json_begin_object(json, "roles");
    GT_EACH_ROW (memory_role, role, &rows->roles)
        if (role->device == device && role->role)
            gt_json_number(json, role->role, role->bytes);
    gt_json_end_object(json);
    gt_json_begin_array(json, "activation_modules");
    GT_EACH_ROW (memory_module, module, &rows->modules) {
        if (module->device != device)
            continue;
        gt_json_begin_object(json, NULL);
        gt_json_string(json, "module", module->module);
        gt_json_number(json, "bytes", module->bytes);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}

static void write_device(const gt_memory_rows *rows, const gt_memory_peak_row *peak, gt_json *json)
{
    gt_json_begin_object(json, NULL);
    gt_json_number(json, "device", peak->device);
    gt_json_number(json, "peak_bytes", peak->bytes);
    gt_json_number(json, "peak_at_ns", peak->at_ns);
    write_owners(json, "owners", gt_memory_rows_owners(rows, "peak", peak->id));
    gt_json_number(json, "driver_peak_bytes", peak->driver_bytes);
    gt_json_number(json, "driver_peak_at_ns", peak->driver_at_ns);
    gt_json_bool(json, "driver_peak_estimated", peak->driver_estimated);
    write_layers(rows, peak, json);
    gt_json_number(json, "pool_used_peak_bytes", peak->pool_used_bytes);
    gt_json_number(json, "pool_reserved_peak_bytes", peak->pool_reserved_bytes);
    write_roles(rows, peak->device, json);
    gt_json_number(json, "device_bytes", peak->device_bytes);
    gt_json_number(json, "device_free_bytes", peak->free_bytes);
    gt_json_number(json, "other_processes_bytes", peak->others_bytes);
    gt_json_string(json, "note", peak->note);
    gt_json_end_object(json);
}

static void write_host(const gt_memory_rows *rows, gt_json *json)
{
    const gt_memory_peak_row *pinned = gt_memory_rows_peak(rows, "pinned");
    const gt_memory_peak_row *managed = gt_memory_rows_peak(rows, "managed");
    gt_json_begin_object(json, "host");
    gt_json_number(json, "pinned_peak_bytes", pinned->bytes);
    gt_json_number(json, "pinned_peak_at_ns", pinned->at_ns);
    write_owners(json, "pinned_owners", gt_memory_rows_owners(rows, "peak", pinned->id));
    gt_json_number(json, "managed_peak_bytes", managed->bytes);
    gt_json_number(json, "managed_peak_at_ns", managed->at_ns);
    write_owners(json, "managed_owners", gt_memory_rows_owners(rows, "peak", managed->id));
    gt_json_end_object(json);
}

static void write_pool(const gt_memory_rows *rows, const gt_memory_pool_row *pool, gt_json *json)
{
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "kind", pool->kind);
    gt_json_string(json, "name", pool->name);
    gt_json_number(json, "pid", pool->pid);
    gt_json_number(json, "device", pool->device);
    gt_json_number(json, "used_peak_bytes", pool->used_bytes);
    gt_json_number(json, "reserved_peak_bytes", pool->reserved_bytes);
    gt_json_number(json, "limit_bytes", pool->limit_bytes);
    write_owners(json, "owners", gt_memory_rows_owners(rows, "peak", pool->peak));
    gt_json_end_object(json);
}

static void write_refusal(const gt_memory_rows *rows, const gt_memory_refusal_row *refusal,
                          gt_json *json)
{
    gt_json_begin_object(json, NULL);
    gt_json_number(json, "at_ns", refusal->at_ns);
    gt_json_number(json, "pid", refusal->pid);
    gt_json_number(json, "rank", refusal->rank);
    gt_json_number(json, "device", refusal->device);
    write_site(json, refusal->function, refusal->file, refusal->line);
    gt_json_string(json, "limit", refusal->limit_name);
    gt_json_number(json, "limit_bytes", refusal->limit_bytes);
    gt_json_number(json, "asked_bytes", refusal->asked_bytes);
    gt_json_number(json, "padded_bytes", refusal->padded_bytes);
    gt_json_number(json, "free_bytes", refusal->free_bytes);
    gt_json_number(json, "largest_free_bytes", refusal->largest_free_bytes);
    gt_json_number(json, "device_free_bytes", refusal->device_free_bytes);
    gt_json_number(json, "other_processes_bytes", refusal->others_bytes);
    write_owners(json, "owners", gt_memory_rows_owners(rows, "refusal", refusal->id));
    gt_json_end_object(json);
}

static void write_stage(const gt_footprint_stage_row *stage, gt_json *json)
{
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "kind", stage->kind);
    gt_json_string(json, "label", stage->label);
    gt_json_string(json, "library", stage->library);
    write_site(json, NULL, stage->file, stage->line);
    gt_json_number(json, "count", stage->count);
    gt_json_number(json, "duration_ns", stage->duration_ns);
    gt_json_number(json, "host_bytes", stage->host_bytes);
    gt_json_number(json, "anonymous_bytes", stage->anonymous_bytes);
    gt_json_number(json, "file_bytes", stage->file_bytes);
    gt_json_number(json, "shared_bytes", stage->shared_bytes);
    gt_json_number(json, "device_bytes", stage->device_bytes);
    gt_json_end_object(json);
}

static void write_footprint(const gt_memory_rows *rows, const gt_footprint_total_row *total,
                            gt_json *json)
{
    gt_json_begin_object(json, NULL);
    gt_json_number(json, "pid", total->pid);
    gt_json_number(json, "at_ns", total->at_ns);
    gt_json_number(json, "host_bytes", total->host_bytes);
    gt_json_number(json, "device_bytes", total->device_bytes);
    int64_t host = GT_NONE, device = GT_NONE;
    gt_json_begin_array(json, "steps");
    GT_EACH_ROW (footprint_stage, stage, &rows->stages) {
        if (stage->total != total->id)
            continue;
        write_stage(stage, json);
        if (!gt_text_equal(stage->kind, "other")) {
            host = gt_sum(host, stage->host_bytes);
            device = gt_sum(device, stage->device_bytes);
        }
    }
    gt_json_end_array(json);
    gt_json_number(json, "steps_host_bytes", host);
    gt_json_number(json, "steps_device_bytes", device);
    gt_json_end_object(json);
}

static void write_idle(const gt_memory_idle_row *idle, gt_json *json)
{
    gt_json_begin_object(json, NULL);
    gt_json_number(json, "pid", idle->pid);
    gt_json_number(json, "device", idle->device);
    gt_json_number(json, "from_ns", idle->from_ns);
    gt_json_number(json, "idle_ns", idle->idle_ns);
    gt_json_number(json, "bytes", idle->bytes);
    gt_json_number(json, "clock_mhz", idle->clock_mhz);
    gt_json_number(json, "power_mw", idle->power_mw);
    gt_json_number(json, "making_ns", idle->making_ns);
    gt_json_end_object(json);
}

static void write_between(const gt_memory_rows *rows, const gt_memory_between_row *between,
                          gt_json *json)
{
    gt_owner_rows changes = gt_memory_rows_owners(rows, "between", 0);
    int64_t bytes = 0, in_pools = 0;
    for (size_t i = 0; i < changes.count; i++) {
        const gt_memory_owner_row *change = &changes.items[i];
        bool is_piece =
            gt_text_equal(change->role, "tensors") || gt_text_equal(change->role, "pieces");
        int64_t *sum = is_piece ? &in_pools : &bytes;
        *sum = gt_sum(*sum, change->bytes);
    }
    gt_json_begin_object(json, "between");
    gt_json_string(json, "from", between->from_name);
    gt_json_string(json, "to", between->to_name);
    gt_json_number(json, "from_ns", between->from_ns);
    gt_json_number(json, "to_ns", between->to_ns);
    gt_json_number(json, "bytes", bytes);
    gt_json_number(json, "pool_used_bytes", in_pools);
    write_owners(json, "changes", changes);
    gt_json_end_object(json);
}

void gt_memory_json(const gt_memory_rows *rows, gt_json *json)
{
    gt_json_begin_array(json, "memory");
    GT_EACH_ROW (memory_peak, peak, &rows->peaks)
        if (gt_text_equal(peak->kind, "device"))
            write_device(rows, peak, json);
    gt_json_end_array(json);
    write_host(rows, json);

    gt_json_begin_array(json, "pools");
    GT_EACH_ROW (memory_pool, pool, &rows->pools)
        write_pool(rows, pool, json);
    gt_json_end_array(json);
    write_owners(json, "held_at_exit", gt_memory_rows_owners(rows, "exit", 0));

    gt_json_begin_array(json, "refusals");
    GT_EACH_ROW (memory_refusal, refusal, &rows->refusals)
        write_refusal(rows, refusal, json);
    gt_json_end_array(json);

    gt_json_begin_array(json, "footprint");
    GT_EACH_ROW (footprint_total, total, &rows->totals)
        write_footprint(rows, total, json);
    gt_json_end_array(json);

    gt_json_begin_array(json, "idle_contexts");
    GT_EACH_ROW (memory_idle, idle, &rows->idle)
        write_idle(idle, json);
    gt_json_end_array(json);

    if (rows->between.count)
        write_between(rows, rows->between.items, json);
    else
        write_null(json, "between");
}
