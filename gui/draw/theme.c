#include "gui/draw/theme.h"

static const gt_theme light = {
    .paper = 0xffffff,
    .margin = 0xf6f7f9,
    .heading = 0xe9ecf1,
    .rule = 0xd5d9e0,
    .grid = 0xeef0f3,
    .ink = 0x1d2430,
    .faint = 0x5f6b7c,
    .accent = 0x1c71d8,
    .chosen_wait = 0xc44e00,
    .hidden_wait = 0xf2a970,
    .other_wait = 0xb9c0cb,
    .idle = 0xd9a900,
    .alarm = 0xb3123a,
    .kernels = {0x1f70b5, 0x86c9f2, 0x16386b, 0x3db8c6, 0x4848c4, 0xb0bcf7, 0x4d6675},
    .ranges = {0xe2d9bd, 0xcfdcc0, 0xd9cfe6, 0xc8d9e0, 0xe6d2cb},
    .collective = 0x8a3fa8,
    .copy = 0x00805c,
    .memset = 0x7b5cb0,
    .migration = 0xb04f87,
    .to_host = 0x1b8fa3,
    .fault = 0x6d4a63,
    .states = {0xc2c8d2, 0x4fb58c, 0xe69f00, 0xcc79a7, 0x9a7b4f, 0xdde1e8, 0xb39ae0, 0xb9c0cb,
               0x9cc4ec},
    .library_frame = 0xe6e9ee,
    .bands = {0xe69f00, 0x56b4e9, 0x2fa884, 0xcc79a7, 0x1f70b5, 0xe3d65b},
    .launch_call = 0x9cc4ec,
    .copy_call = 0x96d6bf,
    .memory_call = 0xd3b3e3,
    .other_call = 0xc2c8d2,
    .layers = {[GT_TRACK_DRIVER] = 0xdde1e8,
               [GT_TRACK_ALLOCATED] = 0x9cc4ec,
               [GT_TRACK_POOL_RESERVED] = 0xc6b2e6,
               [GT_TRACK_POOL_USED] = 0x7b5cb0,
               [GT_TRACK_CLOCK] = 0xd3dae4,
               [GT_TRACK_POWER] = 0xe2d9bd,
               [GT_TRACK_HOST] = 0xdde1e8,
               [GT_TRACK_PINNED] = 0x62bf9f,
               [GT_TRACK_MANAGED] = 0xe7b4d1},
};

static const gt_theme dark = {
    .dark = true,
    .paper = 0x1e2126,
    .margin = 0x262a30,
    .heading = 0x30353d,
    .rule = 0x414752,
    .grid = 0x292d34,
    .ink = 0xe9ecf1,
    .faint = 0x9da8b8,
    .accent = 0x78aeed,
    .chosen_wait = 0xff8a3d,
    .hidden_wait = 0x96521f,
    .other_wait = 0x59616e,
    .idle = 0xe8c930,
    .alarm = 0xff7b94,
    .kernels = {0x56a7e9, 0x2459a6, 0xbfe2fa, 0x157f91, 0x9aa5fa, 0x4f4fcf, 0x7adbe6},
    .ranges = {0x57513d, 0x445339, 0x504662, 0x3c5059, 0x5c4740},
    .collective = 0xc77de0,
    .copy = 0x3cc49b,
    .memset = 0xb39ae0,
    .migration = 0xdf92bd,
    .to_host = 0x4cc3d6,
    .fault = 0xb9a0b1,
    .states = {0x535b68, 0x2f8566, 0xc98d0a, 0xb5638f, 0x94794f, 0x383e48, 0x6f57a3, 0x59616e,
               0x35618f},
    .library_frame = 0x383e48,
    .bands = {0xd9980f, 0x4ba3d6, 0x2f9473, 0xb96d98, 0x2d64ab, 0xb8ad47},
    .launch_call = 0x35618f,
    .copy_call = 0x2a6b57,
    .memory_call = 0x6d4d85,
    .other_call = 0x535b68,
    .layers = {[GT_TRACK_DRIVER] = 0x383e48,
               [GT_TRACK_ALLOCATED] = 0x35618f,
               [GT_TRACK_POOL_RESERVED] = 0x5f4a8a,
               [GT_TRACK_POOL_USED] = 0xa68ad9,
               [GT_TRACK_CLOCK] = 0x3f4754,
               [GT_TRACK_POWER] = 0x57513d,
               [GT_TRACK_HOST] = 0x383e48,
               [GT_TRACK_PINNED] = 0x2f9473,
               [GT_TRACK_MANAGED] = 0x754060},
};

const gt_theme *gt_theme_of(bool is_dark)
{
    return is_dark ? &dark : &light;
}

static gt_colour call_colour(const gt_theme *theme, gt_role role)
{
    if (role == GT_ROLE_LAUNCH)
        return theme->launch_call;
    if (role >= GT_ROLE_COPY && role <= GT_ROLE_MEMSET_ASYNC)
        return theme->copy_call;
    return role >= GT_ROLE_ALLOCATE && role <= GT_ROLE_FREE_ASYNC ? theme->memory_call
                                                                  : theme->other_call;
}

gt_colour gt_theme_event(const gt_theme *theme, const gt_track *track, int64_t label)
{
    switch (track->type) {
    case GT_TRACK_CALLS:
        return call_colour(theme, gt_name_of(track, label)->role);
    case GT_TRACK_OPS:
        return gt_label_kind(label) == GT_OP_COPY     ? theme->copy
               : gt_label_kind(label) == GT_OP_MEMSET ? theme->memset
               : gt_name_of(track, label)->collective
                   ? theme->collective
                   : theme->kernels[gt_name_of(track, label)->shade % GT_KERNEL_SHADES];
    case GT_TRACK_MIGRATIONS:
    case GT_TRACK_ADDRESSES:
        return gt_label_kind(label) == GT_MIGRATION_TO_HOST ? theme->to_host : theme->migration;
    case GT_TRACK_STEPS:
        return gt_label_kind(label)
                   ? theme->library_frame
                   : gt_colour_mix(theme->paper, theme->faint, label & 16 ? 60 : 95);
    case GT_TRACK_STATES:
        return theme->states[gt_label_kind(label) <= GT_THREAD_CUDA ? gt_label_kind(label) : 0];
    case GT_TRACK_FRAMES:
        return gt_label_kind(label)
                   ? theme->ranges[gt_name_of(track, label)->shade % GT_RANGE_SHADES]
                   : theme->library_frame;
    case GT_TRACK_FAULTS:
        return theme->fault;
    case GT_TRACK_MARKS:
        return theme->faint;
    default:
        return theme->ranges[gt_name_of(track, label)->shade % GT_RANGE_SHADES];
    }
}

gt_colour gt_theme_band(const gt_theme *theme, const gt_memory_band_row *row, size_t band)
{
    return row->kind == GT_BAND_UNUSED   ? theme->layers[GT_TRACK_DRIVER]
           : row->kind == GT_BAND_OTHERS ? theme->other_wait
                                         : theme->bands[band % GT_MOST_NAMED_BANDS];
}

gt_colour gt_colour_ink(gt_colour fill)
{
    unsigned brightness = 3 * (fill >> 16 & 255) + 6 * (fill >> 8 & 255) + (fill & 255);
    return brightness > 1350 ? 0x11151c : 0xffffff;
}
