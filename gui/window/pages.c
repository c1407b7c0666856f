#include "gui/window/window.h"

#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/widgets.h"

#define X(name) &gt_page_##name,
static const gt_page *const pages[] = {GT_PAGES(X)};
#undef X

const gt_page *gt_page_find(const char *name, gt_error *error)
{
    for (size_t i = 0; i < GT_COUNT(pages); i++)
        if (gt_text_equal(name, pages[i]->name))
            return pages[i];
    gt_text names = {0};
    for (size_t i = 0; i < GT_COUNT(pages); i++)
        gt_text_add(&names, "%s%s", i ? ", " : "", pages[i]->name);
    gt_error_set(error, "there is no page \"%s\"; the pages are %s", name, names.data);
    gt_text_free(&names);
    return NULL;
}

typedef struct {
    void *state;
    void (*free_state)(void *state);
} kept_state;

static void free_kept(kept_state *kept)
{
    kept->free_state(kept->state);
    free(kept);
}

GtkWidget *gt_page_keep(GtkWidget *widget, void *state, void (*free_state)(void *state))
{
    kept_state *kept = GT_NEW(kept_state);
    *kept = (kept_state){state, free_state};
    g_object_set_data(G_OBJECT(widget), "state", state);
    /* After the children are gone, whose handlers use the state. */
    g_object_set_data_full(G_OBJECT(widget), "kept", kept, (GDestroyNotify)free_kept);
    return widget;
}

/* The stack's child for a page: a bin that is empty until the page is built. */
static GtkWidget *holder_of(const gt_window *w, const gt_page *page)
{
    return gtk_stack_get_child_by_name(GTK_STACK(w->pages), page->name);
}

static GtkWidget *widget_of(const gt_window *w, const gt_page *page)
{
    return gtk_bin_get_child(GTK_BIN(holder_of(w, page)));
}

void *gt_window_page_state(const gt_window *w)
{
    GtkWidget *widget = w->page ? widget_of(w, w->page) : NULL;
    return widget ? g_object_get_data(G_OBJECT(widget), "state") : NULL;
}

static void build(gt_window *w, const gt_page *page)
{
    GtkWidget *widget = page->build(w);
    gtk_widget_show_all(widget);
    gtk_container_add(GTK_CONTAINER(holder_of(w, page)), widget);
}

static void enter(gt_window *w, const gt_page *page)
{
    w->page = page;
    if (widget_of(w, page) == NULL)
        build(w, page);
    /* The focus passes through the list of findings, which would choose the first. */
    w->updating = true;
    gtk_stack_set_visible_child(GTK_STACK(w->pages), holder_of(w, page));
    gtk_window_set_focus(GTK_WINDOW(w->window),
                         page == &gt_page_timeline ? w->canvas.widget : NULL);
    w->updating = false;
    w->canvas.held = 0;
    gtk_widget_set_visible(w->tools, page == &gt_page_timeline);
    gt_findings_pane_update(w);
    if (page->shown)
        page->shown(gt_window_page_state(w));
}

void gt_window_show_page(gt_window *w, const gt_page *page)
{
    if (w->view && page != w->page && gtk_widget_get_visible(holder_of(w, page)))
        enter(w, page);
}

bool gt_window_show_tab(gt_window *w, int tab)
{
    for (size_t i = 0; i < GT_COUNT(pages); i++)
        if (gtk_widget_get_visible(holder_of(w, pages[i])) && --tab == 0) {
            gt_window_show_page(w, pages[i]);
            return true;
        }
    return false;
}

static void on_tab(gt_window *w)
{
    const char *name = gtk_stack_get_visible_child_name(GTK_STACK(w->pages));
    gt_error unused;
    if (name && !w->updating)
        gt_window_show_page(w, gt_page_find(name, &unused));
}

void gt_window_clear_pages(gt_window *w, const gt_page *kept)
{
    w->page = NULL;
    for (size_t i = 0; i < GT_COUNT(pages); i++)
        if (!pages[i]->lasting && pages[i] != kept)
            gt_widget_empty(holder_of(w, pages[i]));
}

void gt_window_offer_pages(gt_window *w, const gt_page *wanted)
{
    const gt_page *first = NULL;
    w->updating = true;
    for (size_t i = 0; i < GT_COUNT(pages); i++) {
        bool applies = pages[i]->applies == NULL || pages[i]->applies(w);
        gtk_widget_set_visible(holder_of(w, pages[i]), applies);
        if (applies && (first == NULL || pages[i] == wanted))
            first = pages[i];
    }
    w->updating = false;
    enter(w, first);
}

GtkWidget *gt_window_pages_new(gt_window *w)
{
    w->pages = gtk_stack_new();
    gtk_stack_set_homogeneous(GTK_STACK(w->pages), FALSE);
    for (size_t i = 0; i < GT_COUNT(pages); i++) {
        GtkWidget *holder = gtk_frame_new(NULL);
        gtk_frame_set_shadow_type(GTK_FRAME(holder), GTK_SHADOW_NONE);
        gtk_stack_add_titled(GTK_STACK(w->pages), holder, pages[i]->name, pages[i]->title);
        if (pages[i]->lasting)
            build(w, pages[i]);
    }
    g_signal_connect_swapped(w->pages, "notify::visible-child", G_CALLBACK(on_tab), w);
    return w->pages;
}

GtkWidget *gt_window_tabs_new(gt_window *w)
{
    w->tabs = gt_widget_styled(gtk_stack_switcher_new(), "tabs");
    gtk_stack_switcher_set_stack(GTK_STACK_SWITCHER(w->tabs), GTK_STACK(w->pages));
    gtk_box_set_homogeneous(GTK_BOX(w->tabs), FALSE);
    return w->tabs;
}

void gt_window_go_to_selection(gt_window *w)
{
    gt_window_show_page(w, &gt_page_timeline);
    gt_view_frame(w->view);
    gt_canvas_jump(w);
    w->canvas.framed = true;
    gt_window_changed(w);
}

void gt_window_go_to_finding(gt_window *w, const gt_listed *finding)
{
    gt_view_choose(w->view, finding, gt_occurrence_costliest(finding));
    gt_window_go_to_selection(w);
}

void gt_window_go_to_span(gt_window *w, int64_t start_ns, int64_t end_ns)
{
    w->extent.range = (gt_span){0};
    gt_view_select_range(w->view, start_ns, end_ns);
    gt_window_go_to_selection(w);
}

void gt_window_go_to_stretch(gt_window *w, const gt_scene_part *part, gt_span span)
{
    w->extent.range = (gt_span){0};
    gt_view_select_stretch(w->view, part, span);
    gt_window_go_to_selection(w);
}

/* A slow step chooses the finding that grew in it, whose gaps then stand out. */
void gt_window_go_to_step(gt_window *w, const gt_scene_part *part, int64_t step)
{
    const gt_budget_line *grown = gt_step_list_growth(&part->steps, step).line;
    const gt_listed *finding = grown && gt_step_list_is_slow(&part->steps, step)
                                   ? gt_scene_listed(w->view->scene, grown->finding)
                                   : NULL;
    if (finding)
        gt_view_choose(w->view, finding, gt_occurrence_costliest(finding));
    gt_window_go_to_stretch(w, part, gt_step_list_span(&part->steps, step));
}

void gt_window_go_to_line(gt_window *w, const gt_scene_part *part, const gt_budget_line *line)
{
    const gt_listed *finding = gt_scene_listed(w->view->scene, line->finding);
    if (finding)
        gt_window_go_to_finding(w, finding);
    else if (part->steps.typical == GT_NONE)
        gt_window_go_to_stretch(w, part, gt_part_window(part));
    else if (gt_text_equal(line->row.cause, "gpu-work"))
        gt_window_go_to_step(w, part, part->steps.typical);
    else
        gt_window_go_to_step(w, part, gt_step_list_most_of(&part->steps, line));
}

void gt_window_go_to_peak(gt_window *w, const gt_scene_part *part, const gt_memory_peak_row *peak)
{
    const gt_layout *layout = &w->view->recorded.layout;
    bool on_gpu = gt_text_equal(peak->kind, "device");
    for (size_t i = 0; peak->at_ns != GT_NONE && i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        if (row->type == GT_ROW_MEMORY && row->part == part && (row->device != 0) == on_gpu &&
            (!on_gpu || gt_trace_device(part->trace, row->device)->ordinal == peak->device)) {
            gt_view_select_moment(w->view, row,
                                  gt_max(-GT_TIME_LIMIT, gt_min(peak->at_ns, GT_TIME_LIMIT)) +
                                      part->timeline->offset_ns);
            break;
        }
    }
    gt_window_go_to_selection(w);
}
