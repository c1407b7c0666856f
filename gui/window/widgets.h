/* Helpers that make the GTK labels, buttons and boxes that the panes use often. Text is never read
 * as markup. */
#ifndef GT_WINDOW_WIDGETS_H
#define GT_WINDOW_WIDGETS_H

#include <gtk/gtk.h>
#include <stdbool.h>

/* `style` is a CSS class, and may be NULL. */
GtkWidget *gt_widget_styled(GtkWidget *widget, const char *style);
GtkWidget *gt_widget_label(const char *text, const char *style);
/* One that takes the width that it is given, and wraps or is shortened. */
GtkWidget *gt_widget_paragraph(const char *text, const char *style);
GtkWidget *gt_widget_line(const char *text, const char *style, PangoEllipsizeMode cut);
/* No line breaks between a number and its unit. */
void gt_widget_set_paragraph(GtkWidget *label, const char *text);
GtkWidget *gt_widget_box(GtkOrientation direction, int spacing, int margin);
/* Returns the child. */
GtkWidget *gt_widget_add(GtkWidget *box, GtkWidget *child, bool expand);
GtkWidget *gt_widget_scroller(GtkWidget *child, GtkPolicyType across);
/* With an icon, or with `fallback` as its text where the icon theme lacks that. */
GtkWidget *gt_widget_icon_button(GtkWidget *button, const char *icon, const char *fallback,
                                 const char *tip);
void gt_widget_empty(GtkWidget *container);
/* Adds a section's title to a vertical box, with a note beside it that may be NULL. */
GtkWidget *gt_widget_heading(GtkWidget *box, const char *title, const char *note);
/* Side by side, with widths in that ratio. */
GtkWidget *gt_widget_columns(GtkWidget *left, GtkWidget *right, int left_parts, int right_parts);
/* A page's background, which scrolls if the window is too small for its content. */
GtkWidget *gt_widget_sheet(GtkWidget *content);
/* Adds a row for controls to a vertical box, and a search entry to the end of such a row. */
GtkWidget *gt_widget_toolbar(GtkWidget *box);
GtkWidget *gt_widget_search(GtkWidget *toolbar, const char *placeholder);
/* Joined buttons of which one is down, at first the first. `titles` ends with NULL. */
GtkWidget *gt_widget_choices(const char *const *titles, void (*chosen)(void *data, int choice),
                             void *data);
GtkWidget *gt_widget_choice(GtkWidget *choices, int choice);
/* What Ctrl+C copies while the widget has the focus. The caller frees the text; it is NULL for a
 * widget that has no copier, and for NULL. */
void gt_widget_set_copier(GtkWidget *widget, char *(*copier)(void *data), void *data);
char *gt_widget_copied(GtkWidget *widget);
/* To the clipboard. */
void gt_widget_copy(GtkWidget *widget, const char *text);
/* A dialog that names what went wrong. It does not block. */
void gt_widget_complain(GtkWidget *window, const char *what, const char *cause);
void gt_widgets_load_style(void);

#endif
