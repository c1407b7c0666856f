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
/* To the clipboard. */
void gt_widget_copy(GtkWidget *widget, const char *text);
/* A dialog that names what went wrong. It does not block. */
void gt_widget_complain(GtkWidget *window, const char *what, const char *cause);
void gt_widgets_load_style(void);

#endif
