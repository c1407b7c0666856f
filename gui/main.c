/* gputrace-view: the window or, with --screenshot, a picture of it or of its timeline. It takes the
 * same arguments as `gputrace view`, which starts it. */
#include <inttypes.h>
#include <locale.h>

#include "analyzer/session/whatif.h"
#include "cli/reading.h"
#include "common/text.h"
#include "gui/draw/picture.h"
#include "gui/scene/focus.h"
#include "gui/window/window.h"
#include "store/database.h"

enum {
    PICTURE_WIDTH = 1600,
    LEAST_WIDTH = 640,
    LEAST_HEIGHT = 400,
    MOST_PIXELS = 16000,
};

static bool read_size(const char *text, gt_request *request, gt_error *error)
{
    char *middle, *end = NULL;
    long width = strtol(text, &middle, 10),
         height = *middle == 'x' ? strtol(middle + 1, &end, 10) : 0;
    if (end == NULL || *end || width < LEAST_WIDTH || height < LEAST_HEIGHT ||
        width > MOST_PIXELS || height > MOST_PIXELS)
        return gt_error_set(error, "--size needs WIDTHxHEIGHT, from %dx%d to %dx%d, not \"%s\"",
                            LEAST_WIDTH, LEAST_HEIGHT, MOST_PIXELS, MOST_PIXELS, text);
    request->width = (int)width;
    request->height = (int)height;
    return true;
}

static bool read_request(const gt_arguments *arguments, gt_request *request, gt_error *error)
{
    const char *size = gt_arguments_value(arguments, "size");
    request->options = gt_reading_options_new(arguments);
    request->source_dir = gt_arguments_value(arguments, "source-dir");
    request->theme = gt_arguments_value(arguments, "theme");
    request->whatif = gt_arguments_value(arguments, "what-if") != NULL;
    if (request->theme && !gt_text_equal(request->theme, "light") &&
        !gt_text_equal(request->theme, "dark"))
        return gt_error_set(error, "--theme is light or dark, not \"%s\"", request->theme);
    const char *page = gt_arguments_value(arguments, "page");
    if (page && (request->page = gt_page_find(page, error)) == NULL)
        return false;
    bool compare = gt_arguments_value(arguments, "compare") != NULL;
    if (compare && arguments->operand_count != 2)
        return gt_error_set(error, "--compare needs two files, BEFORE and AFTER");
    if (request->page == &gt_page_compare && !compare)
        return gt_error_set(error, "the page \"compare\" needs --compare BEFORE AFTER");
    request->unattended = (page || compare) && gt_arguments_value(arguments, "screenshot");
    if (!page && (request->whatif || gt_arguments_value(arguments, "finding")))
        request->page = &gt_page_timeline;
    return gt_arguments_number(arguments, "finding", 1, &request->finding, error) &&
           (size == NULL || read_size(size, request, error));
}

static bool add_whatif(gt_view *view, const gt_request *request, gt_error *error)
{
    const gt_listed *finding = view->finding;
    if (finding == NULL || !gt_whatif_can_fix(finding->part->analysis, finding->row->rank))
        return gt_error_set(error, "replay has no fix for %s; leave out --what-if",
                            finding ? "this finding" : "a trace without findings");
    gt_progress progress = gt_progress_terminal();
    gt_replayed *replayed = gt_replayed_new(finding->part->trace->path, &request->options,
                                            finding->row->rank, &progress, error);
    bool done = replayed && gt_view_set_whatif(view, replayed, error);
    gt_replayed_free(replayed);
    return done;
}

static bool draw_scene(gt_scene *scene, const gt_request *request, const char *out, gt_error *error)
{
    gt_picture picture = {.theme = gt_theme_of(gt_text_equal(request->theme, "dark")),
                          .width = request->width ? request->width : PICTURE_WIDTH,
                          .height = request->height};
    gt_view *view = gt_view_new(scene, picture.width, picture.height);
    const gt_listed *finding = request->finding || request->whatif
                                   ? gt_scene_ranked(scene, gt_max(1, request->finding))
                                   : gt_focus_finding(scene);
    if (finding)
        gt_view_choose(view, finding, gt_occurrence_costliest(finding));
    int64_t count = scene->findings.count ? gt_vector_last(&scene->findings)->number : 0;
    bool done = (finding || request->finding == 0 ||
                 gt_error_set(error, "there is no finding %" PRId64 "; the trace has %" PRId64,
                              request->finding, count)) &&
                (!request->whatif || add_whatif(view, request, error)) &&
                gt_picture_write(&picture, view, out, error);
    gt_view_free(view);
    return done;
}

static bool take_screenshot(const gt_arguments *arguments, const gt_request *request,
                            const char *out, gt_error *error)
{
    char *first = gt_picture_check(out, error) ? gt_reading_path(arguments, 0, error) : NULL;
    if (first == NULL)
        return false;
    gt_progress progress = gt_progress_terminal();
    gt_scene *scene =
        gt_scene_open(arguments->operand_count ? (const char *const *)arguments->operands
                                               : (const char *[]){first, NULL},
                      &request->options, &progress, error);
    free(first);
    return scene && draw_scene(scene, request, out, error);
}

/* `screenshot` is the picture to take in place of waiting for the user, or NULL. */
static bool run_window(const gt_arguments *arguments, const gt_request *request,
                       const char *screenshot, gt_error *error)
{
    g_set_prgname(GT_VIEWER_NAME);
    g_set_application_name("gputrace");
    if (screenshot && !gt_snapshot_check(screenshot, error))
        return false;
    if (!gtk_init_check(NULL, NULL))
        return gt_error_set(
            error, screenshot ? "a picture of a page needs a display; run it under xvfb-run, "
                                "or leave out --page and --compare for the timeline alone"
                              : "there is no display to open a window on; draw a picture with "
                                "`gputrace view --screenshot OUT.png FILE`, or copy the trace "
                                "to a desktop");
    char *newest = screenshot ? gt_reading_path(arguments, 0, error) : NULL;
    if (screenshot && newest == NULL)
        return false;
    /* Figures are written and read with a decimal point, as everywhere else in gputrace. */
    setlocale(LC_NUMERIC, "C");
    gt_window *w = gt_window_new(request);
    if (arguments->operand_count || newest)
        gt_window_open(w,
                       arguments->operand_count ? (const char *const *)arguments->operands
                                                : (const char *[]){newest, NULL},
                       gt_arguments_value(arguments, "compare") != NULL);
    gtk_widget_show(w->window);
    bool done = screenshot == NULL || gt_snapshot_run(w, screenshot, error);
    if (screenshot == NULL)
        gtk_main();
    gt_window_free(w);
    free(newest);
    return done;
}

int main(int argc, char **argv)
{
    gt_database_start();
    if (argc == 2 && gt_text_equal(argv[1], "--version"))
        return puts("gputrace " GT_VERSION) < 0 ? GT_EXIT_BAD_INPUT : GT_EXIT_DONE;
    gt_arguments arguments;
    gt_request request = {0};
    gt_error error;
    bool done = gt_arguments_parse(&arguments, &gt_command_view, argv + (argc > 0), &error) &&
                read_request(&arguments, &request, &error);
    const char *screenshot = gt_arguments_value(&arguments, "screenshot");
    if (done && gt_arguments_value(&arguments, "help"))
        gt_command_help(&gt_command_view);
    else if (done)
        done = screenshot && !request.unattended
                   ? take_screenshot(&arguments, &request, screenshot, &error)
                   : run_window(&arguments, &request, screenshot, &error);
    gt_reading_options_free(&request.options);
    gt_arguments_free(&arguments);
    return done ? GT_EXIT_DONE : gt_command_fail(&error);
}
