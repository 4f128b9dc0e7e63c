#include "tui/screens/workbench/prompt.h"

#include <time.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tui/widgets/host.h"

/* An answer this soon after a swap was meant for what was there before. */
#define SWAP_GUARD_MS 700
#define WISH_ROWS 3
#define PREVIEW_BYTES 4096
#define MAX_BUTTONS 10

/* An answer's action is the key that approval_choices gives it. */
enum {
    ACT_NEXT,
    ACT_DETAILS,
};

static const struct binding bindings[] = {
    { "y", 'y', "allow-once", "Allow it once", NULL },
    { "a", 'a', "allow", "Allow the path or host for this session", NULL },
    { "f", 'd', "allow-directory", "Allow its whole directory", NULL },
    { "F", 'r', "allow-root", "Allow everything under its root", NULL },
    { "A", 'A', "allow-always", "Always allow it in this project", NULL },
    { "n", 'n', "deny", "Deny it", NULL },
    { "N", 'N', "deny-all", "Deny it, and stop asking", NULL },
    { "v", ACT_DETAILS, "details", "Show the request in full", NULL },
    { "o", ACT_NEXT, "other", "Go to the next request", NULL },
};
const struct key_table prompt_keys = KEY_TABLE("prompt", "Prompts", bindings);

struct button {
    int action;
    const char *label;
    char key[KEY_NAME_MAX];
    struct rect place; /* inside the border */
};

/* The current prompt, in words and laid out. */
struct panel {
    const char *title;
    struct buf who, wish, warning;
    int wish_rows, text_rows, height;
    struct button buttons[MAX_BUTTONS];
    size_t button_count;
};

static void panel_clear(struct panel *panel)
{
    buf_clear(&panel->who);
    buf_clear(&panel->wish);
    buf_clear(&panel->warning);
}
#define AUTO_PANEL __attribute__((cleanup(panel_clear)))

static const struct approval *request_of(const struct prompt *prompt)
{
    const struct approval_list *pending = &prompt->entry->approvals.pending;
    for (size_t i = 0; prompt->kind == PROMPT_APPROVAL && i < pending->count; i++)
        if (pending->items[i].id == prompt->id)
            return &pending->items[i];
    return NULL;
}

static struct offer *offer_of(const struct prompt *prompt)
{
    for (size_t i = 0; prompt->kind == PROMPT_OFFER && i < prompt->entry->offer_count; i++)
        if (prompt->entry->offers[i].port == prompt->id)
            return &prompt->entry->offers[i];
    return NULL;
}

static unsigned digest_of(const struct buf *text)
{
    unsigned digest;
    HASH_VALUE(buf_str(text), text->len, digest);
    return digest;
}

/* NULL if the agent has put another text in its place. */
static const struct buf *clipboard_of(const struct prompts *prompts, const struct prompt *prompt)
{
    const struct buf *text =
        prompt->kind == PROMPT_CLIPBOARD ? attach_clipboard(prompts->attachment) : NULL;
    return text && digest_of(text) == prompt->id ? text : NULL;
}

static void add(struct prompts *prompts, enum prompt_kind kind, struct entry *entry, int64_t id)
{
    *ARRAY_PUSH(prompts->items, prompts->count) = (struct prompt){ kind, entry, id };
}

static void gather(struct prompts *prompts, const struct roster *roster, struct entry *attached)
{
    for (size_t i = 0; i < roster->count; i++)
        for (size_t j = 0; j < roster->entries[i]->approvals.pending.count; j++)
            add(prompts, PROMPT_APPROVAL, roster->entries[i],
                roster->entries[i]->approvals.pending.items[j].id);
    const struct buf *text = prompts->attachment ? attach_clipboard(prompts->attachment) : NULL;
    if (text)
        add(prompts, PROMPT_CLIPBOARD, attached, digest_of(text));
    for (size_t i = 0; i < roster->count; i++)
        for (size_t j = 0; j < roster->entries[i]->offer_count; j++)
            if (!roster->entries[i]->offers[j].dismissed)
                add(prompts, PROMPT_OFFER, roster->entries[i], roster->entries[i]->offers[j].port);
}

void prompts_update(struct prompts *prompts, const struct roster *roster, struct entry *attached,
                    struct attachment *attachment)
{
    bool had_one = prompts->count > 0;
    struct prompt shown = had_one ? prompts->items[prompts->current] : (struct prompt){ 0 };
    enum prompt_kind first_kind = had_one ? prompts->items[0].kind : PROMPT_APPROVAL;
    prompts_clear(prompts);
    prompts->attachment = attachment;
    gather(prompts, roster, attached);
    /* What is being read stays, unless a more pressing kind has turned up. */
    for (size_t i = 0; i < prompts->count && prompts->items[0].kind >= first_kind; i++) {
        const struct prompt *item = &prompts->items[i];
        if (item->kind == shown.kind && item->entry == shown.entry && item->id == shown.id) {
            prompts->current = i;
            return;
        }
    }
    if (had_one && !prompts->answered)
        prompts->swapped_ms = clock_monotonic_ms();
    prompts->answered = false;
}

void prompts_clear(struct prompts *prompts)
{
    free(take_ptr(&prompts->items));
    prompts->count = prompts->current = 0;
}

static void add_button(struct panel *panel, int action, const char *label)
{
    panel->buttons[panel->button_count++] = (struct button){ action, label };
}

static void word_request(struct panel *panel, const struct approval *request)
{
    AUTO_FREE char *wish = approval_describe(request);
    const char *command = request->command ? request->command : "A program";
    panel->title = "Approval";
    if (request->pid)
        buf_printf(&panel->who, "[%d] ", request->pid);
    text_add_visible(&panel->who, command, strlen(command), "");
    buf_printf(&panel->wish, "wants to %s", wish);
    if (request->waiting > 1)
        buf_printf(&panel->wish, " (%lld calls wait)", (long long)request->waiting);
    if (request->flagged)
        buf_printf(&panel->warning, "Careful: %s", request->flagged);
    for (const struct approval_choice *choice = approval_choices(request); choice->key; choice++)
        add_button(panel, choice->key, choice->label);
}

static void word_panel(const struct prompts *prompts, struct panel *panel)
{
    const struct prompt *prompt = &prompts->items[prompts->current];
    const struct approval *request = request_of(prompt);
    const struct offer *offer = offer_of(prompt);
    const struct buf *text = clipboard_of(prompts, prompt);
    panel->title = "Settled";
    if (request) {
        word_request(panel, request);
    } else if (offer) {
        panel->title = "New listener";
        text_add_visible(&panel->who, offer->command, strlen(offer->command), "");
        buf_printf(&panel->wish, "listens on port %u inside. Publish it as localhost:%u?",
                   offer->port, offer->port);
        add_button(panel, 'y', "publish");
        add_button(panel, 'n', "ignore");
    } else if (text) {
        panel->title = "Clipboard";
        buf_printf(&panel->who, "The agent wants to put %zu bytes on your clipboard:", text->len);
        text_add_visible(&panel->wish, buf_str(text), MIN(text->len, PREVIEW_BYTES), "");
        if (text->len > PREVIEW_BYTES)
            buf_printf(&panel->warning, "Only the first %d bytes are shown", PREVIEW_BYTES);
        add_button(panel, 'y', "copy");
        add_button(panel, 'n', "refuse");
    }
}

static int lead_width(const struct prompts *prompts)
{
    char name[KEY_NAME_MAX];
    key_name(prompts->prefix, name);
    return canvas_measure(name, strlen(name)) + (int)strlen(" then  ");
}

static void lay_out(const struct prompts *prompts, int width, struct panel *panel)
{
    word_panel(prompts, panel);
    int room = width - 4, rows = canvas_wrap_rows(buf_str(&panel->wish), room);
    panel->wish_rows = MIN(rows, WISH_ROWS);
    panel->text_rows = 1 + panel->wish_rows + (panel->warning.len > 0);
    if (rows > WISH_ROWS || canvas_measure(buf_str(&panel->who), panel->who.len) > room)
        add_button(panel, ACT_DETAILS, "show all");
    if (prompts->count > 1)
        add_button(panel, ACT_NEXT, "other");
    int start = 1 + lead_width(prompts), x = start, y = panel->text_rows;
    for (size_t i = 0; i < panel->button_count; i++) {
        struct button *button = &panel->buttons[i];
        keymap_label(host_keymap(prompts->owner->host), &prompt_keys, button->action, button->key);
        int length =
            canvas_measure(button->key, strlen(button->key)) + 1 + (int)strlen(button->label);
        if (x > start && x + length > room + 1) {
            x = start;
            y++;
        }
        button->place = (struct rect){ x, y, length, 1 };
        x += length + 2;
    }
    panel->height = y + 3;
}

int prompts_height(const struct prompts *prompts, int width)
{
    AUTO_PANEL struct panel panel = { 0 };
    if (prompts->count)
        lay_out(prompts, width, &panel);
    return panel.height;
}

static void draw_deadline(const struct approval *request, struct canvas *canvas)
{
    char text[48];
    struct tm local;
    if (!request || !request->deadline_ms || canvas->width < 40 ||
        !localtime_r(&(time_t){ request->deadline_ms / 1000 }, &local))
        return;
    int length = (int)strftime(text, sizeof text, " no answer by %H:%M:%S means no ", &local);
    canvas_text(canvas, canvas->width - length - 2, canvas->height - 1, ROLE_MUTED, text);
}

void prompts_draw(const struct prompts *prompts, struct canvas *canvas, bool armed)
{
    if (!prompts->count)
        return;
    const struct prompt *prompt = &prompts->items[prompts->current];
    AUTO_PANEL struct panel panel = { 0 };
    AUTO_BUF struct buf title = { 0 };
    lay_out(prompts, canvas->width, &panel);
    buf_add_str(&title, panel.title);
    if (prompts->count > 1)
        buf_printf(&title, " %zu of %zu", prompts->current + 1, prompts->count);
    buf_printf(&title, " · %s", entry_label(prompt->entry).text);
    struct rect whole = { 0, 0, canvas->width, canvas->height };
    struct canvas inside = canvas_frame(canvas, whole, title.data, ROLE_PROMPT);
    draw_deadline(request_of(prompt), canvas);

    int room = inside.width - 2;
    const char *wish = buf_str(&panel.wish);
    canvas_fit(&inside, 1, 0, room, ROLE_TEXT, buf_str(&panel.who));
    /* The end of a long path or host name is what matters most. */
    bool cut = canvas_wrap_rows(wish, room) > WISH_ROWS;
    struct canvas text = canvas_sub(&inside, (struct rect){ 1, 1, room, panel.wish_rows - cut });
    canvas_wrap(&text, 0, ROLE_TITLE, wish);
    if (cut)
        canvas_fit_tail(&inside, 1, WISH_ROWS, room, ROLE_TITLE, wish);
    canvas_fit(&inside, 1, 1 + panel.wish_rows, room, ROLE_ERROR, buf_str(&panel.warning));

    char name[KEY_NAME_MAX];
    int x = canvas_text(&inside, 1, panel.text_rows, armed ? ROLE_TAB_ACTIVE : ROLE_KEY,
                        key_name(prompts->prefix, name));
    canvas_text(&inside, x + 1, panel.text_rows, ROLE_MUTED, "then");
    for (size_t i = 0; i < panel.button_count; i++) {
        const struct button *button = &panel.buttons[i];
        x = canvas_text(&inside, button->place.x, button->place.y, ROLE_KEY, button->key);
        canvas_text(&inside, x + 1, button->place.y, ROLE_TEXT, button->label);
    }
}

static void show_details(const struct prompts *prompts)
{
    const struct approval *request = request_of(&prompts->items[prompts->current]);
    AUTO_PANEL struct panel panel = { 0 };
    AUTO_BUF struct buf text = { 0 };
    word_panel(prompts, &panel);
    buf_printf(&text, "%s\n\n%s", buf_str(&panel.who), buf_str(&panel.wish));
    if (panel.warning.len)
        buf_printf(&text, "\n\n%s", panel.warning.data);
    if (request && request->hint) {
        buf_add_str(&text, "\n\nTo allow it from the start: ");
        text_add_visible(&text, request->hint, strlen(request->hint), "");
    }
    host_choose(prompts->owner, panel.title, text.data, NULL, 0, NULL);
}

/* Returns whether the action is an answer to the current prompt. */
static bool answer(struct prompts *prompts, int action)
{
    const struct prompt *prompt = &prompts->items[prompts->current];
    const struct approval *request = request_of(prompt);
    const struct buf *text = clipboard_of(prompts, prompt);
    struct offer *offer = offer_of(prompt);
    if (request) {
        const struct approval_choice *choice = approval_choices(request);
        while (choice->key && choice->key != action)
            choice++;
        return choice->key && approval_feed_answer(&prompt->entry->approvals, request->id,
                                                   choice->answer, "workbench") == 0;
    }
    if ((!text && !offer) || (action != 'y' && action != 'n'))
        return false;
    if (text && action == 'y')
        host_copy(prompts->owner->host, buf_str(text), text->len);
    if (text)
        attach_settle_clipboard(prompts->attachment, action == 'y');
    if (offer)
        offer->dismissed = true;
    if (offer && action == 'y')
        prompts->publish(prompts->owner, prompt->entry, offer->port);
    return true;
}

void prompts_act(struct prompts *prompts, int action)
{
    struct host *host = prompts->owner->host;
    if (!prompts->count)
        host_message(host, ROLE_TEXT, "Nothing is waiting for an answer");
    else if (action == ACT_NEXT)
        prompts->current = (prompts->current + 1) % prompts->count;
    else if (action == ACT_DETAILS)
        show_details(prompts);
    else if (clock_monotonic_ms() - prompts->swapped_ms < SWAP_GUARD_MS)
        host_message(host, ROLE_WARNING, "The request has just changed: read it, then answer");
    else if (answer(prompts, action))
        prompts->answered = true;
    else
        host_message(host, ROLE_WARNING, "That is not an answer to this request");
}

void prompts_click(struct prompts *prompts, int width, int x, int y)
{
    AUTO_PANEL struct panel panel = { 0 };
    if (prompts->count)
        lay_out(prompts, width, &panel);
    for (size_t i = 0; i < panel.button_count; i++)
        if (rect_contains(panel.buttons[i].place, x - 1, y - 1))
            prompts_act(prompts, panel.buttons[i].action);
}
