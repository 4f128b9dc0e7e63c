/* What the selected session may do: its policy, the answers it remembers, and additions to both. */
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/api/launch.h"
#include "tui/screens/workbench/state.h"

void permissions_load(struct workbench *bench)
{
    AUTO_SESSION struct session *session = NULL;
    policy_clear(&bench->policy);
    bench->policy = (struct policy){ 0 };
    bench->has_policy =
        bench->selected &&
        session_open_id(&session, &bench->roster.store, bench->selected->session->id, NULL) == 0 &&
        launch_load_policy(session, &bench->policy, &(struct error){ 0 }) == 0;
}

static void add_row(struct buf *text, const char *name, const char *value)
{
    buf_printf(text, "%-16s ", name);
    text_add_visible(text, value, strlen(value), "");
    buf_add_char(text, '\n');
}

/* Every value that flags or files gave a setting that adds up, or the last for any other. */
static void add_setting(struct buf *text, const struct policy *policy,
                        const struct setting *setting)
{
    AUTO_BUF struct buf values = { 0 };
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct policy_entry *entry = &policy->entries[i];
        if (entry->setting != setting)
            continue;
        if (!setting->repeats)
            buf_truncate(&values, 0);
        /* A screen is often shared, and --env may carry a key. */
        size_t length = str_eq(setting->flag, "env") ? strcspn(entry->value, "=") : SIZE_MAX;
        buf_add_str(&values, values.len ? ", " : "");
        buf_add(&values, entry->value, MIN(length, strlen(entry->value)));
    }
    if (values.len || setting->initial)
        add_row(text, setting->flag, values.len ? values.data : setting->initial);
}

void permissions_show_policy(struct workbench *bench)
{
    const struct session *session = bench->selected->session;
    if (!bench->has_policy) {
        host_message(bench->base.host, ROLE_ERROR, "This session's policy cannot be read");
        return;
    }
    AUTO_BUF struct buf text = { 0 };
    AUTO_BUF struct buf command = { 0 };
    if (session->command.count)
        text_add_command(&command, session->command.items);
    add_row(&text, "session", session->id);
    add_row(&text, "command", buf_str(&command));
    size_t count;
    const struct setting *settings = policy_settings(&count);
    for (size_t i = 0; i < count; i++)
        if (settings[i].flag)
            add_setting(&text, &bench->policy, &settings[i]);
    AUTO_FREE char *title = xasprintf("Policy of %s", entry_label(bench->selected).text);
    host_choose(&bench->base, title, text.data, NULL, 0, NULL);
}

static void on_grant_chosen(struct view *view, int index)
{
    struct workbench *bench = (struct workbench *)view;
    manage_start(bench, bench->subject, OPERATION_REVOKE, bench->options.items[index]);
}

void permissions_show_grants(struct workbench *bench)
{
    struct error err = { 0 };
    AUTO_SESSION struct session *session = NULL;
    AUTO_GRANTS struct grants grants = { 0 };
    if (session_open(&session, bench->selected->session->id, &err) < 0 ||
        approvals_grants(session, &grants, &err) < 0) {
        host_message(bench->base.host, ROLE_ERROR, "%s", err.message);
        return;
    }
    AUTO_STRV struct strv labels = { 0 };
    AUTO_FREE struct choice *choices = xcalloc(grants.count + 1, sizeof *choices);
    strv_clear(&bench->options);
    for (size_t i = 0; i < grants.count; i++) {
        const struct grant *grant = &grants.items[i];
        AUTO_FREE char *what = grant_describe(grant);
        strv_add_owned(&labels, xasprintf("%-5s %-7s %s", grant->allow ? "allow" : "deny",
                                          grant->always ? "always" : "session", what));
        strv_add(&bench->options, grant->id);
        choices[i].label = labels.items[i];
    }
    memcpy(bench->subject, session->id, sizeof bench->subject);
    host_choose(&bench->base, "Grants",
                grants.count ? "Choose one to revoke it." : "No answer is remembered.", choices,
                grants.count, on_grant_chosen);
}

static const struct extension {
    struct choice choice;
    const char *question;
    enum operation operation;
} extensions[] = {
    { { 'h', "Let it reach a host" }, "Host[:port]:", OPERATION_ALLOW_HOST },
    { { 'l', "Let it reach a port of your localhost" }, "Your port:", OPERATION_HOST_PORT },
    { { 'p', "Publish one of its ports on your localhost" }, "Its port:", OPERATION_PUBLISH },
};

static void on_extension_typed(struct view *view, enum line_event event, const char *text)
{
    struct workbench *bench = (struct workbench *)view;
    if (event == LINE_ACCEPTED && *text)
        manage_start(bench, bench->subject, bench->operation, text);
}

static void on_extension_chosen(struct view *view, int index)
{
    ((struct workbench *)view)->operation = extensions[index].operation;
    host_read_line(view, extensions[index].question, NULL, on_extension_typed);
}

void permissions_extend(struct workbench *bench)
{
    struct choice choices[ARRAY_LEN(extensions)];
    for (size_t i = 0; i < ARRAY_LEN(extensions); i++)
        choices[i] = extensions[i].choice;
    memcpy(bench->subject, bench->selected->session->id, sizeof bench->subject);
    host_choose(&bench->base, "Until the session ends", NULL, choices, ARRAY_LEN(choices),
                on_extension_chosen);
}
