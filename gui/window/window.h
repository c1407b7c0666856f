/* The state of the viewer's main window, shared by its panes, which have a file each. A pane
 * changes the view and then calls gt_window_changed, which updates all the others. */
#ifndef GT_WINDOW_WINDOW_H
#define GT_WINDOW_WINDOW_H

#include <gtk/gtk.h>

#include "analyzer/flame/log_reader.h"
#include "gui/draw/drawing.h"
#include "gui/scene/details.h"
#include "gui/window/page.h"
#include "gui/window/task.h"

#define GT_VIEWER_NAME "gputrace-view"

/* What the command line asks for. */
typedef struct {
    gt_options options;
    const char *source_dir;
    const char *theme; /* "light", "dark", or NULL for the desktop's */
    int64_t finding;   /* its rank, or 0 for the top one */
    bool whatif;
    bool unattended;     /* no one watches, as while it takes a picture */
    const gt_page *page; /* to open on; NULL for the first */
    int width, height;   /* 0 where not given */
} gt_request;

typedef enum {
    GT_HELD_ZOOM_IN = 1,
    GT_HELD_ZOOM_OUT = 2,
    GT_HELD_LEFT = 4,
    GT_HELD_RIGHT = 8,
} gt_held_key;

typedef struct {
    GtkWidget *widget;
    cairo_surface_t *image;
    gt_letters *letters;
    guint tick;
    gt_viewport from;   /* where the glide to the view's goal began */
    int64_t started_us; /* and when; 0 while there is none */
    int64_t ticked_us;
    unsigned held; /* gt_held_key */
    bool framed;   /* the user has not moved the view since it was framed for them */
    bool stale;    /* a redraw is on its way */
    struct {
        gt_hit hit; /* where the button went down; no zone while it is up */
        double x, y;
        bool moved, measures;
    } drag;
} gt_canvas;

typedef struct {
    GtkWidget *verdict, *list, *scroller, *caveats, *caveat_text;
    size_t listed; /* rows are made as they are needed */
    bool moved;    /* the selected row is yet to be scrolled to */
} gt_findings_pane;

typedef struct {
    GtkWidget *title, *text, *scroller, *navigator, *position, *pages, *graph_button;
    GtkWidget *entries; /* NULL if the details have none */
    size_t listed;      /* rows are made as they are needed */
    gt_details details;
} gt_details_pane;

typedef struct {
    GtkWidget *page, *source, *list;
    GtkListStore *frames;
    gt_scene_part *part;
    const gt_frame_row *frame; /* whose source shows */
} gt_code_pane;

typedef struct {
    GtkWidget *page, *area, *problem;
    const gt_listed *finding;
    cairo_surface_t *image;
    gt_task *task;
} gt_graph_pane;

/* What the pages of figures cover. */
typedef struct {
    size_t part;
    gt_span range; /* the last that was selected, on the scene's clock */
    bool limited;  /* to that */
} gt_extent;

/* The occurrences that a click on a table or a flame graph led to. A zeroed one is none. */
typedef struct {
    gt_scene_part *part;
    gt_log_filter filter;
    char *label;
    int64_t count;
    int64_t at_ns;
    bool at_longest;
    gt_pick selected; /* to compare with; its links are not the walk's */
} gt_occurrence_walk;

typedef struct gt_probe gt_probe;

struct gt_window {
    gt_request request;
    char **paths;         /* of what is open */
    gt_view *view;        /* NULL while nothing is */
    gt_view *compared[2]; /* before and after, one of them `view`; NULL unless comparing */
    const gt_page *page;  /* the one in view; likewise */
    const gt_theme *theme;
    GdkRectangle first_size;
    bool updating; /* widgets are being set from the view, so their signals mean nothing */
    GtkWidget *window, *header, *screens, *pages, *tabs, *tools, *menu, *recent, *banner,
        *banner_text;
    GtkWidget *loading_title, *loading_bar;
    GtkWidget *search_bar, *search_entry, *search_count;
    GtkWidget *whatif_box, *whatif_switch, *whatif_progress;
    GtkWidget *popup; /* the last menu of gt_editor_popup */
    char *located_folder;
    gt_extent extent;
    gt_occurrence_walk walk;
    gt_canvas canvas;
    gt_findings_pane findings;
    gt_details_pane details;
    gt_code_pane code;
    gt_graph_pane graph;
    const gt_listed *replayed; /* what the switch was last turned on for */
    gt_task *loading, *replaying, *finding_owners;
    gt_probe *probe;
    bool failed; /* while unattended */
    gt_error failure;
};

/* window.c */
gt_window *gt_window_new(const gt_request *request);
/* Only after the GTK window is gone. */
void gt_window_free(gt_window *w);
/* Takes the views over in place of the last, or shows the empty state for NULL. `before` is the run
 * to compare with. It and `page` may be NULL. */
void gt_window_show(gt_window *w, gt_view *view, gt_view *before, const gt_page *page);
/* While comparing: makes the other pages show the run before (0) or after (1). */
void gt_window_turn_to(gt_window *w, int side);
/* In a dialog or, while unattended, as the program's error. */
void gt_window_complain(gt_window *w, const char *what, const char *cause);
/* Cancels any loading, and goes back to what is open. */
void gt_window_end_loading(gt_window *w);
void gt_window_changed(gt_window *w);
/* Chooses the finding, and goes to its costliest occurrence. */
void gt_window_choose(gt_window *w, const gt_listed *finding);
void gt_window_set_dark(gt_window *w, bool dark);

/* pages.c */
/* NULL, with an error that lists the names, if there is no such page. */
const gt_page *gt_page_find(const char *name, gt_error *error);
/* Frees the state when the widget is destroyed. Returns the widget. */
GtkWidget *gt_page_keep(GtkWidget *widget, void *state, void (*free_state)(void *state));
/* The stack of pages, and then its tabs. */
GtkWidget *gt_window_pages_new(gt_window *w);
GtkWidget *gt_window_tabs_new(gt_window *w);
/* Destroys the pages, before the view that they were built from is replaced. `kept` may be NULL. */
void gt_window_clear_pages(gt_window *w, const gt_page *kept);
/* Offers the pages that apply to the new view, and shows `wanted` or else the first of them. */
void gt_window_offer_pages(gt_window *w, const gt_page *wanted);
/* Each does nothing for a page that is not offered. Tabs count from 1; false is past the last. */
void gt_window_show_page(gt_window *w, const gt_page *page);
bool gt_window_show_tab(gt_window *w, int tab);
/* That of the page in view; NULL if it keeps none. */
void *gt_window_page_state(const gt_window *w);
/* These show the timeline: at whatever the view has selected, at a finding's costliest occurrence,
 * and at a stretch of the scene's clock, which becomes the selection. */
void gt_window_go_to_selection(gt_window *w);
void gt_window_go_to_finding(gt_window *w, const gt_listed *finding);
void gt_window_go_to_span(gt_window *w, int64_t start_ns, int64_t end_ns);
/* Likewise on a part's own clock, with its GPU in view. */
void gt_window_go_to_stretch(gt_window *w, const gt_scene_part *part, gt_span span);
void gt_window_go_to_step(gt_window *w, const gt_scene_part *part, int64_t step);
/* To its finding, or else to a step or the window. */
void gt_window_go_to_line(gt_window *w, const gt_scene_part *part, const gt_budget_line *line);
void gt_window_go_to_peak(gt_window *w, const gt_scene_part *part, const gt_memory_peak_row *peak);

/* extent.c */
void gt_extent_follow_selection(gt_window *w);
gt_scene_part *gt_extent_part(const gt_window *w);
/* On that part's clock; zeroed for its window. */
gt_span gt_extent_span(const gt_window *w);
GtkWidget *gt_extent_part_chooser_new(gt_window *w);
GtkWidget *gt_extent_limit_chooser_new(gt_window *w);

/* walk.c */
/* Takes the filter over, and shows the longest occurrence. `count` may be 0 if it is not known. */
void gt_walk_follow(gt_window *w, gt_scene_part *part, gt_log_filter filter, const char *label,
                    int64_t count);
/* Whether the selection is still where the walk put it. */
bool gt_walk_is_selected(const gt_window *w);
/* It wraps round at the ends. */
void gt_walk_next(gt_window *w, int direction);
/* "model.py:88: the longest of 400". The caller frees it. */
char *gt_walk_position(const gt_occurrence_walk *walk);
void gt_walk_clear(gt_occurrence_walk *walk);

/* editor.c; files are named as recorded. */
/* Asks for its folder first, if it is not at hand. */
void gt_editor_open(gt_window *w, const char *file, int64_t line);
/* Asks for its folder, and then opens that line unless it is 0. */
void gt_editor_locate(gt_window *w, const char *file, int64_t line);
/* A menu that offers to open the line, and to copy. `file` and `copy_title` may be NULL. */
void gt_editor_popup(gt_window *w, const GdkEvent *event, const char *file, int64_t line,
                     const char *copy_title);

/* opening.c */
/* `respond` gets the dialog, the response and the window. */
GtkFileChooser *gt_opening_chooser_new(gt_window *w, const char *title, GtkFileChooserAction action,
                                       GCallback respond);
/* `paths` ends with NULL. What is open stays until the new files have loaded. Two are compared if
 * `compare` is set, and are otherwise one job. */
void gt_window_open(gt_window *w, const char *const *paths, bool compare);
void gt_window_ask_to_compare(gt_window *w);
void gt_window_ask_to_open(gt_window *w);
void gt_window_ask_to_save(gt_window *w);
void gt_window_accept_drops(gt_window *w);
GtkWidget *gt_opening_button_new(gt_window *w);
GtkWidget *gt_opening_empty_page_new(gt_window *w);
GtkWidget *gt_opening_progress_page_new(gt_window *w);

/* canvas.c and pointer.c */
GtkWidget *gt_canvas_new(gt_window *w);
void gt_canvas_free(gt_canvas *canvas);
/* The shapes of letters that everything drawn in the window shares. */
gt_letters *gt_canvas_letters(gt_canvas *canvas);
/* Makes `image` fit the widget. False if that is too large to draw. */
bool gt_canvas_fit_image(GtkWidget *widget, cairo_surface_t **image);
void gt_canvas_redraw(gt_window *w);
/* After the view's goal has moved: goes there over a few frames, or at once. */
void gt_canvas_glide(gt_window *w);
void gt_canvas_jump(gt_window *w);
/* Moves by one key press, and on for as long as the key is held. */
void gt_canvas_hold(gt_window *w, gt_held_key key);
/* About the pointer or, if that is elsewhere, the middle. */
void gt_canvas_zoom(gt_window *w, double factor);
void gt_pointer_connect(gt_window *w);

/* track_menu.c. False unless the click is among the names of the tracks. */
bool gt_track_menu_show(gt_window *w, const GdkEventButton *event);

/* findings_pane.c, details_pane.c, code_pane.c and graph_pane.c */
GtkWidget *gt_findings_pane_new(gt_window *w);
/* `more` goes under its words, and may be NULL. */
GtkWidget *gt_findings_row_new(const gt_scene *scene, const gt_listed *finding, GtkWidget *more);
void gt_findings_pane_fill(gt_window *w);
void gt_findings_pane_update(gt_window *w);
GtkWidget *gt_details_pane_new(gt_window *w, int width);
void gt_details_pane_update(gt_window *w);
GtkWidget *gt_code_pane_new(gt_window *w);
/* False if there is nothing to show. */
bool gt_code_pane_show(gt_window *w, gt_scene_part *part, int64_t stack);
/* Reads the source again, or opens its line in the editor. */
void gt_code_pane_refresh(gt_window *w);
void gt_code_pane_edit(gt_window *w);
GtkWidget *gt_graph_pane_new(gt_window *w);
/* NULL drops the picture. */
void gt_graph_pane_show(gt_window *w, const gt_listed *finding);

/* search_bar.c and whatif_switch.c */
GtkWidget *gt_search_bar_new(gt_window *w);
void gt_search_bar_next(gt_window *w, int direction);
GtkWidget *gt_whatif_switch_new(gt_window *w);
/* Starts or ends the replay, as the switch and the chosen finding call for. */
void gt_whatif_switch_update(gt_window *w);

/* actions.c */
void gt_actions_connect(gt_window *w);
GtkWidget *gt_actions_menu_new(gt_window *w);
void gt_actions_next_occurrence(gt_window *w, int direction);
void gt_actions_copy(gt_window *w);
void gt_actions_fit(gt_window *w);

/* snapshot.c */
bool gt_snapshot_check(const char *path, gt_error *error);
bool gt_snapshot_write(gt_window *w, const char *path, gt_error *error);
/* Runs the window until it has settled, saves it and closes it. */
bool gt_snapshot_run(gt_window *w, const char *path, gt_error *error);

/* probe.c: tests and benchmarks learn what is on screen from the files that GPUTRACE_VIEW_STATE and
 * GPUTRACE_VIEW_FRAMES name. Without those the probe is NULL, and these do nothing. */
gt_probe *gt_probe_new(gt_window *w);
void gt_probe_free(gt_probe *probe);
/* The painter is about to draw all of that widget. */
void gt_probe_watch(gt_probe *probe, GtkWidget *widget, gt_painter *painter);

#endif
