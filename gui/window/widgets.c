#include "gui/window/widgets.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "common/text.h"

static const char style_sheet[] =
    ".heading { font-weight: bold; font-size: 112%; }"
    ".welcome { font-weight: bold; font-size: 170%; }"
    ".strong { font-weight: bold; }"
    ".small { font-size: 88%; }"
    ".faint { opacity: 0.72; }"
    ".paper { background: @theme_base_color; }"
    ".rank { font-weight: bold; font-size: 88%; border-radius: 10px; min-width: 14px;"
    "        padding: 1px 3px; background: alpha(currentColor, 0.13); }"
    ".rank.fault { background: #c44e00; color: white; }"
    ".findings row { padding: 7px 8px; border-bottom: 1px solid alpha(@borders, 0.5); }"
    ".findings row:selected .faint { opacity: 0.92; }"
    ".section { font-weight: bold; font-size: 88%; padding: 5px 8px;"
    "           background: @theme_bg_color; border-bottom: 1px solid alpha(@borders, 0.5); }"
    ".fix { border-left: 3px solid #009e73; background: alpha(#009e73, 0.12); padding: 4px 8px; }"
    ".code { font-family: monospace; font-size: 88%; }"
    ".code.culprit { background: alpha(#e66100, 0.22); font-weight: bold; }"
    ".command { font-family: monospace; padding: 12px 18px; border-radius: 6px;"
    "           background: @theme_base_color; border: 1px solid @borders; }"
    ".caption { padding: 3px 6px 3px 10px; min-height: 24px;"
    "           border-bottom: 1px solid alpha(@borders, 0.5); }"
    ".caption button { min-height: 20px; min-width: 16px; padding: 1px 6px; }"
    ".entries row { padding: 1px 0; }"
    ".entries progress, .entries trough { min-width: 0; min-height: 6px; }"
    ".tabs > button.text-button { min-width: 0; padding-left: 6px; padding-right: 6px; }"
    ".verdict { font-weight: bold; font-size: 125%; }"
    ".framed { border: 1px solid alpha(@borders, 0.7); }"
    ".grid { background: @theme_base_color; }"
    ".toolbar { padding: 6px 8px; border-bottom: 1px solid @borders; }"
    ".compact button, .toolbar button, .toolbar entry, .slim { min-height: 22px; padding: 2px 9px; "
    "}"
    ".toolbar combobox button { min-height: 22px; }"
    ".footer { font-size: 88%; padding: 4px 10px; border-top: 1px solid @borders; }"
    ".frames { font-size: 88%; }";

void gt_widgets_load_style(void)
{
    GtkCssProvider *provider = gtk_css_provider_new();
    gtk_css_provider_load_from_data(provider, style_sheet, -1, NULL);
    gtk_style_context_add_provider_for_screen(gdk_screen_get_default(),
                                              GTK_STYLE_PROVIDER(provider),
                                              GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
    g_object_unref(provider);
}

GtkWidget *gt_widget_styled(GtkWidget *widget, const char *style)
{
    if (style)
        gtk_style_context_add_class(gtk_widget_get_style_context(widget), style);
    return widget;
}

GtkWidget *gt_widget_label(const char *text, const char *style)
{
    GtkWidget *label = gtk_label_new(text);
    gtk_label_set_xalign(GTK_LABEL(label), 0);
    return gt_widget_styled(label, style);
}

void gt_widget_set_paragraph(GtkWidget *label, const char *text)
{
    static GRegex *before_unit;
    if (before_unit == NULL)
        before_unit = g_regex_new("(?<=[0-9]) (?=([num]?s|([KMGT]i)?B)\\b)", 0, 0, NULL);
    char *joined = g_regex_replace_literal(before_unit, text, -1, 0, "\u00a0", 0, NULL);
    gtk_label_set_text(GTK_LABEL(label), joined);
    g_free(joined);
}

GtkWidget *gt_widget_paragraph(const char *text, const char *style)
{
    GtkWidget *label = gt_widget_label("", style);
    gt_widget_set_paragraph(label, text);
    gtk_label_set_line_wrap(GTK_LABEL(label), TRUE);
    gtk_label_set_line_wrap_mode(GTK_LABEL(label), PANGO_WRAP_WORD_CHAR);
    /* GTK makes room for a label as tall as it would be at its narrowest. */
    gtk_label_set_width_chars(GTK_LABEL(label), 16);
    gtk_label_set_max_width_chars(GTK_LABEL(label), 16);
    return label;
}

GtkWidget *gt_widget_line(const char *text, const char *style, PangoEllipsizeMode cut)
{
    GtkWidget *label = gt_widget_label(text, style);
    gtk_label_set_ellipsize(GTK_LABEL(label), cut);
    return label;
}

GtkWidget *gt_widget_box(GtkOrientation direction, int spacing, int margin)
{
    GtkWidget *box = gtk_box_new(direction, spacing);
    g_object_set(box, "margin", margin, NULL);
    return box;
}

GtkWidget *gt_widget_add(GtkWidget *box, GtkWidget *child, bool expand)
{
    gtk_box_pack_start(GTK_BOX(box), child, expand, TRUE, 0);
    return child;
}

GtkWidget *gt_widget_scroller(GtkWidget *child, GtkPolicyType across)
{
    GtkWidget *scroller = gtk_scrolled_window_new(NULL, NULL);
    gtk_scrolled_window_set_policy(GTK_SCROLLED_WINDOW(scroller), across, GTK_POLICY_AUTOMATIC);
    /* A bar that hides itself would not tell that there is more below. */
    gtk_scrolled_window_set_overlay_scrolling(GTK_SCROLLED_WINDOW(scroller), FALSE);
    gtk_container_add(GTK_CONTAINER(scroller), child);
    return scroller;
}

GtkWidget *gt_widget_icon_button(GtkWidget *button, const char *icon, const char *fallback,
                                 const char *tip)
{
    if (gtk_bin_get_child(GTK_BIN(button)))
        gtk_widget_destroy(gtk_bin_get_child(GTK_BIN(button)));
    gtk_container_add(GTK_CONTAINER(button),
                      gtk_icon_theme_has_icon(gtk_icon_theme_get_default(), icon)
                          ? gtk_image_new_from_icon_name(icon, GTK_ICON_SIZE_BUTTON)
                          : gtk_label_new(fallback));
    gtk_widget_set_tooltip_text(button, tip);
    gtk_widget_set_focus_on_click(button, FALSE);
    atk_object_set_name(gtk_widget_get_accessible(button), tip);
    return gt_widget_styled(button, "image-button");
}

static void destroy_child(GtkWidget *child, void *unused)
{
    (void)unused;
    gtk_widget_destroy(child);
}

void gt_widget_empty(GtkWidget *container)
{
    gtk_container_foreach(GTK_CONTAINER(container), destroy_child, NULL);
}

GtkWidget *gt_widget_heading(GtkWidget *box, const char *title, const char *note)
{
    GtkWidget *line = gt_widget_add(box, gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 10, 0), false);
    GtkWidget *labels[] = {gt_widget_line(title, "heading", PANGO_ELLIPSIZE_END),
                           gt_widget_line(note ? note : "", "faint", PANGO_ELLIPSIZE_END)};
    for (int i = 0; i < 2; i++)
        gtk_widget_set_valign(gt_widget_add(line, labels[i], i == 1), GTK_ALIGN_BASELINE);
    /* The note gives way first. */
    gtk_label_set_max_width_chars(GTK_LABEL(labels[1]), 1);
    gtk_widget_set_margin_top(line, 8);
    return line;
}

GtkWidget *gt_widget_columns(GtkWidget *left, GtkWidget *right, int left_parts, int right_parts)
{
    GtkWidget *grid = g_object_new(GTK_TYPE_GRID, "column-homogeneous", TRUE, "row-homogeneous",
                                   TRUE, "column-spacing", 18, NULL);
    gtk_grid_attach(GTK_GRID(grid), left, 0, 0, left_parts, 1);
    gtk_grid_attach(GTK_GRID(grid), right, left_parts, 0, right_parts, 1);
    return grid;
}

GtkWidget *gt_widget_sheet(GtkWidget *content)
{
    GtkWidget *scroller = gt_widget_scroller(content, GTK_POLICY_AUTOMATIC);
    gt_widget_styled(gtk_widget_get_parent(content), "paper");
    return scroller;
}

GtkWidget *gt_widget_toolbar(GtkWidget *box)
{
    GtkWidget *bar = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 14, 0), "toolbar");
    /* A narrow window scrolls it, and need not grow. */
    GtkWidget *scroller = gt_widget_add(box, gt_widget_scroller(bar, GTK_POLICY_AUTOMATIC), false);
    gtk_scrolled_window_set_policy(GTK_SCROLLED_WINDOW(scroller), GTK_POLICY_EXTERNAL,
                                   GTK_POLICY_NEVER);
    return bar;
}

GtkWidget *gt_widget_search(GtkWidget *toolbar, const char *placeholder)
{
    GtkWidget *entry = gtk_search_entry_new();
    g_object_set(entry, "placeholder-text", placeholder, "width-chars", 10, "max-width-chars", 28,
                 NULL);
    gtk_box_pack_end(GTK_BOX(toolbar), entry, FALSE, TRUE, 0);
    return entry;
}

/* A function with its data, as kept on a widget. */
typedef struct {
    void (*chosen)(void *data, int choice);
    char *(*copier)(void *data);
    void *data;
    int choice;
} widget_callback;

static void keep_callback(GtkWidget *widget, const char *name, widget_callback callback)
{
    widget_callback *kept = GT_NEW(widget_callback);
    *kept = callback;
    g_object_set_data_full(G_OBJECT(widget), name, kept, free);
}

static void put_down(GtkWidget *button, void *chosen)
{
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(button), button == chosen);
}

/* The box holds the button that is down. Radio buttons would each load an icon that never shows. */
static void on_choice(GtkWidget *button, GtkWidget *box)
{
    const widget_callback *callback = g_object_get_data(G_OBJECT(button), "choice");
    bool is_new = gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(button)) &&
                  button != g_object_get_data(G_OBJECT(box), "down");
    if (is_new)
        g_object_set_data(G_OBJECT(box), "down", button);
    gtk_container_foreach(GTK_CONTAINER(box), put_down, g_object_get_data(G_OBJECT(box), "down"));
    if (is_new)
        callback->chosen(callback->data, callback->choice);
}

GtkWidget *gt_widget_choices(const char *const *titles, void (*chosen)(void *data, int choice),
                             void *data)
{
    GtkWidget *box = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 0, 0), "linked");
    for (int i = 0; titles[i]; i++) {
        GtkWidget *button = gt_widget_add(box, gtk_toggle_button_new_with_label(titles[i]), false);
        g_object_set(button, "active", i == 0, "focus-on-click", FALSE, NULL);
        if (i == 0)
            g_object_set_data(G_OBJECT(box), "down", button);
        keep_callback(button, "choice", (widget_callback){chosen, NULL, data, i});
        g_signal_connect(button, "toggled", G_CALLBACK(on_choice), box);
    }
    return box;
}

GtkWidget *gt_widget_choice(GtkWidget *choices, int choice)
{
    GList *buttons = gtk_container_get_children(GTK_CONTAINER(choices));
    GtkWidget *button = g_list_nth_data(buttons, (guint)choice);
    g_list_free(buttons);
    return button;
}

void gt_widget_set_copier(GtkWidget *widget, char *(*copier)(void *data), void *data)
{
    keep_callback(widget, "copier", (widget_callback){NULL, copier, data, 0});
}

char *gt_widget_copied(GtkWidget *widget)
{
    const widget_callback *callback = widget ? g_object_get_data(G_OBJECT(widget), "copier") : NULL;
    return callback ? callback->copier(callback->data) : NULL;
}

void gt_widget_copy(GtkWidget *widget, const char *text)
{
    gtk_clipboard_set_text(gtk_widget_get_clipboard(widget, GDK_SELECTION_CLIPBOARD), text, -1);
}

void gt_widget_complain(GtkWidget *window, const char *what, const char *cause)
{
    GtkWidget *dialog = gtk_message_dialog_new(GTK_WINDOW(window),
                                               GTK_DIALOG_MODAL | GTK_DIALOG_DESTROY_WITH_PARENT,
                                               GTK_MESSAGE_ERROR, GTK_BUTTONS_CLOSE, "%s", what);
    char *shown = gt_text_printable(cause, GT_ONE_LINE);
    gtk_message_dialog_format_secondary_text(GTK_MESSAGE_DIALOG(dialog), "%s", shown);
    free(shown);
    g_signal_connect(dialog, "response", G_CALLBACK(gtk_widget_destroy), NULL);
    gtk_widget_show(dialog);
}
