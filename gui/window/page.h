/* The pages that the tabs lead to. A new one is a file that defines a gt_page, and a line in
 * GT_PAGES. A page is built when it is first shown and destroyed when its traces are closed, so it
 * may keep pointers into the view. */
#ifndef GT_WINDOW_PAGE_H
#define GT_WINDOW_PAGE_H

#include <gtk/gtk.h>
#include <stdbool.h>

typedef struct gt_window gt_window;

/* In the order of the tabs. The window opens on the first that applies. Keep one on each line. */
// clang-format off
#define GT_PAGES(X) \
    X(compare) \
    X(overview) \
    X(timeline) \
    X(tables) \
    X(flame) \
    X(ranks)
// clang-format on

typedef struct {
    const char *name;  /* for --page */
    const char *title; /* of its tab */
    /* Whether it has anything to show of what is open. NULL means always. */
    bool (*applies)(const gt_window *w);
    /* gt_page_keep ties its state to the widget. */
    GtkWidget *(*build)(gt_window *w);
    /* Optional: each time that it comes into view, for the selection may have changed. */
    void (*shown)(void *state);
    /* Optional: the text for Ctrl+C, which the caller frees. */
    char *(*copy)(void *state);
    /* Optional: the entry that the search keys lead to. */
    GtkWidget *(*search_entry)(void *state);
    bool lasting; /* it is built with the window, and follows the view by itself */
} gt_page;

#define X(name) extern const gt_page gt_page_##name;
GT_PAGES(X)
#undef X

#endif
