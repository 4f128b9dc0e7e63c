#include "tui/widgets/dialog.h"

#include "engine/base/buf.h"
#include "engine/base/mem.h"
#include "tui/widgets/list.h"

#define PADDING 2 /* between the border and the text */
#define COLUMN_GAP 3
#define TEXT_WIDTH 70

struct item {
    uint32_t key;
    char *keys; /* NULL for a heading */
    char *label;
};

struct dialog {
    char *title, *text;
    struct item *items;
    size_t count;
    bool is_help, is_question;

    struct rect box;
    int key_width, column_width;
    int text_rows, text_shown, text_top;
    struct list list; /* in help, its rows run across the columns and have no cursor */
};

static struct dialog *dialog_new(const char *title, const char *text)
{
    struct dialog *dialog = xcalloc(1, sizeof *dialog);
    dialog->title = xstrdup(title);
    dialog->text = xstrdup(text ? text : "");
    return dialog;
}

static void add_item(struct dialog *dialog, uint32_t key, const char *keys, const char *label)
{
    *ARRAY_PUSH(dialog->items, dialog->count) = (struct item){ key, xstrdup(keys), xstrdup(label) };
    if (keys)
        dialog->key_width = MAX(dialog->key_width, canvas_measure(keys, strlen(keys)));
}

struct dialog *dialog_new_menu(const char *title, const char *text, const struct choice *choices,
                               size_t count)
{
    struct dialog *dialog = dialog_new(title, text);
    char name[KEY_NAME_MAX];
    for (size_t i = 0; i < count; i++)
        add_item(dialog, choices[i].key, key_name(choices[i].key, name), choices[i].label);
    return dialog;
}

struct dialog *dialog_new_question(const char *title, const char *text)
{
    static const struct choice answers[] = { { 'y', "Yes" }, { 'n', "No" } };
    struct dialog *dialog = dialog_new_menu(title, text, answers, ARRAY_LEN(answers));
    dialog->is_question = true;
    return dialog;
}

struct dialog *dialog_new_help(const struct keymap *keymap, const struct key_layer *layers,
                               size_t count)
{
    struct dialog *dialog = dialog_new("Keys", NULL);
    dialog->is_help = true;
    for (size_t i = 0; i < count; i++) {
        const struct key_table *table = layers[i].table;
        char name[KEY_NAME_MAX];
        AUTO_FREE char *heading = layers[i].prefix ? xasprintf("%s, after %s", table->title,
                                                               key_name(layers[i].prefix, name))
                                                   : xstrdup(table->title);
        if (i)
            add_item(dialog, K_NONE, NULL, "");
        add_item(dialog, K_NONE, NULL, heading);
        for (size_t row = 0; row < table->count; row++) {
            AUTO_BUF struct buf keys = { 0 };
            keymap_describe(keymap, table, &table->bindings[row], &keys);
            if (keys.len)
                add_item(dialog, K_NONE, keys.data, table->bindings[row].help);
        }
    }
    return dialog;
}

void dialog_free(struct dialog *dialog)
{
    if (!dialog)
        return;
    for (size_t i = 0; i < dialog->count; i++) {
        free(dialog->items[i].keys);
        free(dialog->items[i].label);
    }
    free(dialog->items);
    free(dialog->title);
    free(dialog->text);
    free(dialog);
}

static int label_column(const struct dialog *dialog)
{
    return dialog->key_width ? dialog->key_width + 2 : 0;
}

static int natural_width(const struct dialog *dialog)
{
    int width = MAX(30, canvas_measure(dialog->title, strlen(dialog->title)) + 2);
    for (const char *line = dialog->text; *line;) {
        size_t length = strcspn(line, "\n");
        width = MAX(width, MIN(canvas_measure(line, length), TEXT_WIDTH));
        line += length + (line[length] != '\0');
    }
    for (size_t i = 0; i < dialog->count; i++) {
        const char *label = dialog->items[i].label;
        width = MAX(width, label_column(dialog) + canvas_measure(label, strlen(label)));
    }
    return width;
}

/* The row of the first item, inside the border. */
static int items_top(const struct dialog *dialog)
{
    return dialog->text_shown + (dialog->text_shown && dialog->count);
}

void dialog_resize(struct dialog *dialog, int width, int height)
{
    int room = MAX(width - 2 - 2 * PADDING, 1), tall = MAX(height - 2, 1);
    int count = (int)dialog->count, columns = 1;
    dialog->column_width = MIN(natural_width(dialog), room);
    if (dialog->is_help && count > tall)
        columns = MIN((count + tall - 1) / tall,
                      (room + COLUMN_GAP) / (dialog->column_width + COLUMN_GAP));
    int inner = columns * (dialog->column_width + COLUMN_GAP) - COLUMN_GAP;
    int rows = (count + columns - 1) / columns;

    dialog->text_rows = canvas_wrap_rows(dialog->text, inner);
    int reserved = count ? MIN(rows, tall / 2) + 1 : 0;
    dialog->text_shown = MIN(dialog->text_rows, MAX(tall - reserved, 0));
    dialog->text_top = MIN(dialog->text_top, dialog->text_rows - dialog->text_shown);
    list_set_size(&dialog->list, (size_t)rows, MIN(rows, tall - items_top(dialog)));

    int box_width = inner + 2 + 2 * PADDING;
    int box_height = items_top(dialog) + dialog->list.height + 2;
    dialog->box = (struct rect){ MAX(width - box_width, 0) / 2, MAX(height - box_height, 0) / 2,
                                 box_width, box_height };
}

static bool has_cursor(const struct dialog *dialog)
{
    return dialog->count && !dialog->is_help && !dialog->is_question;
}

static void move(struct dialog *dialog, int rows, bool paging)
{
    struct list *list = &dialog->list;
    int hidden_text = dialog->text_rows - dialog->text_shown;
    if (dialog->is_help) {
        list->cursor = rows > 0 ? list_end(list) - 1 : list->top;
        list_move(list, rows);
    } else if (has_cursor(dialog) && !(paging && hidden_text)) {
        list_move(list, rows);
    } else {
        dialog->text_top = MIN(MAX(dialog->text_top + rows, 0), hidden_text);
    }
}

static int on_mouse(struct dialog *dialog, const struct mouse *mouse)
{
    if (mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN)
        move(dialog, mouse->kind == MOUSE_WHEEL_UP ? -1 : 1, true);
    if (mouse->kind != MOUSE_PRESS)
        return DIALOG_OPEN;
    if (!rect_contains(dialog->box, mouse->x, mouse->y))
        return DIALOG_DISMISSED;
    int row = mouse->y - dialog->box.y - 1 - items_top(dialog);
    return !dialog->is_help && list_mouse(&dialog->list, mouse, row) ? (int)dialog->list.cursor
                                                                     : DIALOG_OPEN;
}

int dialog_input(struct dialog *dialog, const struct input *input)
{
    uint32_t key = input->key;
    if (input->kind == INPUT_MOUSE)
        return on_mouse(dialog, &input->mouse);
    if (input->kind != INPUT_KEY || key == K_NONE)
        return DIALOG_OPEN;
    for (size_t i = 0; i < dialog->count; i++)
        if (dialog->items[i].key == key)
            return (int)i;
    int page = MAX(MAX(dialog->text_shown, dialog->list.height) - 1, 1);
    if (key == K_ENTER && !dialog->is_question)
        return has_cursor(dialog) ? (int)dialog->list.cursor : DIALOG_DISMISSED;
    if (key == K_ESCAPE || key == 'q' || key == (K_CTRL | 'c') || (key == '?' && dialog->is_help))
        return DIALOG_DISMISSED;
    if (key == 'j' || key == K_DOWN || key == 'k' || key == K_UP)
        move(dialog, key == 'j' || key == K_DOWN ? 1 : -1, false);
    else if (key == K_PAGE_DOWN || key == ' ' || key == K_PAGE_UP)
        move(dialog, key == K_PAGE_UP ? -page : page, true);
    return DIALOG_OPEN;
}

static void draw_items(const struct dialog *dialog, struct canvas *rows)
{
    const struct list *list = &dialog->list;
    for (size_t i = 0; i < dialog->count; i++) {
        const struct item *item = &dialog->items[i];
        size_t row = i % list->count;
        if (row < list->top || row >= list_end(list))
            continue;
        int x = 1 + (int)(i / list->count) * (dialog->column_width + COLUMN_GAP);
        int y = (int)(row - list->top), indent = item->keys ? label_column(dialog) : 0;
        if (item->keys)
            canvas_text(rows, x, y, ROLE_KEY, item->keys);
        canvas_fit(rows, x + indent, y, dialog->column_width - indent,
                   item->keys ? ROLE_TEXT : ROLE_TITLE, item->label);
    }
    if (has_cursor(dialog))
        list_draw_cursor(list, rows, true);
}

void dialog_draw(const struct dialog *dialog, struct canvas *canvas)
{
    struct rect box = dialog->box;
    canvas_erase(canvas, box);
    struct canvas inside = canvas_frame(canvas, box, dialog->title,
                                        dialog->is_question ? ROLE_PROMPT : ROLE_BORDER_FOCUSED);
    struct canvas text = canvas_sub(
        &inside, (struct rect){ PADDING, 0, inside.width - 2 * PADDING, dialog->text_shown });
    canvas_wrap(&text, -dialog->text_top, ROLE_TEXT, dialog->text);
    struct canvas rows = canvas_sub(
        &inside, (struct rect){ 1, items_top(dialog), inside.width - 2, dialog->list.height });
    draw_items(dialog, &rows);

    int edge = box.x + box.width - 1;
    canvas_scrollbar(canvas, edge, box.y + 1, dialog->text_shown, (size_t)dialog->text_top,
                     (size_t)dialog->text_shown, (size_t)dialog->text_rows);
    canvas_scrollbar(canvas, edge, box.y + 1 + items_top(dialog), dialog->list.height,
                     dialog->list.top, (size_t)MAX(dialog->list.height, 0), dialog->list.count);
    canvas_cursor(canvas, -1, -1);
}

const char *const *dialog_hints(const struct dialog *dialog)
{
    static const char *const question[] = { "y", "yes", "n", "no", NULL };
    static const char *const menu[] = { "Enter", "choose", "j/k", "move", "Esc", "cancel", NULL };
    static const char *const reading[] = { "j/k", "scroll", "Esc", "close", NULL };
    return dialog->is_question ? question : has_cursor(dialog) ? menu : reading;
}
