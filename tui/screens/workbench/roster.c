#include "tui/screens/workbench/roster.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <sys/resource.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

#define CONNECT_BATCH 32 /* between two looks at the keyboard */
#define CONNECT_ATTEMPTS 20
#define RETRY_MS 100

static void on_announcer(void *data)
{
    struct roster *roster = data;
    roster->ops->changed(roster->data);
}

/* The news of many sessions is gathered for a moment, since each report redraws the screen. */
void roster_announce(struct roster *roster)
{
    if (!timer_pending(&roster->announcer))
        timer_start(&roster->announcer, roster->loop, (int64_t)MIN(roster->count / 200, 10),
                    on_announcer, roster);
}

static bool needs_link(const struct entry *entry)
{
    return !entry->link && entry->attempts < CONNECT_ATTEMPTS && session_is_live(entry->session);
}

/* No higher than needed: sessions started from here inherit the limit. */
static void make_room_for_links(size_t sessions)
{
    struct rlimit limit;
    rlim_t needed = 2 * sessions + 512;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = MIN(2 * needed, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* A session that seems live but does not answer is starting or ending: look again shortly. */
static void connect_some(void *data)
{
    struct roster *roster = data;
    int made = 0;
    bool failed = false;
    make_room_for_links(roster->count);
    for (size_t i = roster->count; i > 0 && made < CONNECT_BATCH; i--) {
        /* Newest first; a reload may remove the entry, which moves only the later ones. */
        struct entry *entry = roster->entries[roster->count - MIN(i, roster->count)];
        if (!needs_link(entry))
            continue;
        entry->attempts++;
        entry_connect(entry);
        made += entry->link != NULL;
        if (!entry->link) {
            failed = true;
            roster_reload(roster, entry->id);
        }
    }
    if (made == CONNECT_BATCH || failed)
        timer_start(&roster->connector, roster->loop, made == CONNECT_BATCH ? 0 : RETRY_MS,
                    connect_some, roster);
}

struct entry *roster_find(const struct roster *roster, const char *id)
{
    struct entry *entry = NULL;
    HASH_FIND_STR(roster->by_id, id, entry);
    return entry;
}

/* Takes the session. */
static struct entry *add_entry(struct roster *roster, struct session *session)
{
    struct entry *entry = xcalloc(1, sizeof *entry);
    *entry = (struct entry){ .session = session,
                             .approvals = APPROVAL_FEED_INIT,
                             .changes_stale = true,
                             .roster = roster,
                             .activity = STANDING_IDLE };
    memcpy(entry->id, session->id, sizeof entry->id);
    HASH_ADD_STR(roster->by_id, id, entry);
    size_t at = roster->count;
    *ARRAY_PUSH(roster->entries, roster->count) = entry;
    for (; at && roster->entries[at - 1]->session->created_ms < session->created_ms; at--)
        roster->entries[at] = roster->entries[at - 1];
    roster->entries[at] = entry;
    return entry;
}

static void free_entry(struct entry *entry)
{
    entry_disconnect(entry);
    session_free(entry->session);
    free(entry);
}

static void remove_entry(struct roster *roster, struct entry *entry)
{
    size_t kept = 0;
    for (size_t i = 0; i < roster->count; i++)
        if (roster->entries[i] != entry)
            roster->entries[kept++] = roster->entries[i];
    roster->count = kept;
    HASH_DEL(roster->by_id, entry);
    roster->ops->removed(roster->data, entry);
    free_entry(entry);
}

static void replace_session(struct entry *entry, struct session *session)
{
    struct roster *roster = entry->roster;
    bool ended = session_is_live(entry->session) && !session_is_live(session);
    if (session->started_ms != entry->session->started_ms)
        entry->attempts = 0;
    session_free(entry->session);
    entry->session = session;
    entry->changes_stale = true;
    if (!session_is_live(session))
        entry_disconnect(entry);
    if (ended)
        roster->ops->called(roster->data, entry, "has ended", false);
}

static struct entry *load(struct roster *roster, const char *id, bool visiting)
{
    char marker[64];
    snprintf(marker, sizeof marker, "listed/%s", id);
    struct entry *entry = roster_find(roster, id);
    struct session *session = NULL;
    bool wanted =
        visiting || (entry && entry->visited) || faccessat(roster->store.fd, marker, F_OK, 0) == 0;
    int result = wanted ? session_open_id(&session, &roster->store, id, NULL) : -ENOENT;
    if (result == -ENOENT && entry)
        remove_entry(roster, entry);
    if (result < 0)
        return result == -ENOENT ? NULL : entry;
    drop_fd(&session->dir_fd);
    drop_fd(&session->store.fd);
    if (entry)
        replace_session(entry, session);
    else
        entry = add_entry(roster, session);
    if (needs_link(entry) && !timer_pending(&roster->connector))
        timer_start(&roster->connector, roster->loop, 0, connect_some, roster);
    roster_announce(roster);
    return entry;
}

void roster_reload(struct roster *roster, const char *id)
{
    load(roster, id, false);
}

struct entry *roster_visit(struct roster *roster, const char *id)
{
    struct entry *entry = load(roster, id, true);
    if (entry)
        entry->visited = true;
    return entry;
}

/* After the kernel has dropped events. */
static void reload_all(struct roster *roster)
{
    AUTO_STRV struct strv ids = { 0 };
    tree_list(roster->store.fd, "listed", &ids);
    for (size_t i = 0; i < roster->count; i++)
        strv_add(&ids, roster->entries[i]->id);
    for (size_t i = 0; i < ids.count; i++)
        roster_reload(roster, ids.items[i]);
}

static void on_inotify(void *data, uint32_t events)
{
    struct roster *roster = data;
    (void)events;
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t length = read(roster->inotify_fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
        if (event->mask & IN_Q_OVERFLOW)
            reload_all(roster);
        else if (event->len)
            roster_reload(roster, event->name);
        at += (ssize_t)(sizeof *event + event->len);
    }
}

int roster_init(struct roster *roster, struct loop *loop, const struct roster_ops *ops, void *data,
                struct error *err)
{
    *roster = (struct roster){
        .store = STORE_INIT, .loop = loop, .ops = ops, .data = data, .inotify_fd = -1
    };
    int result = store_open(&roster->store, err);
    if (result < 0)
        return result;
    AUTO_FREE char *listed = path_join(roster->store.path, "listed");
    roster->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (roster->inotify_fd < 0 ||
        inotify_add_watch(roster->inotify_fd, listed, IN_CREATE | IN_DELETE | IN_ATTRIB) < 0 ||
        watch_start(&roster->watch, loop, roster->inotify_fd, EPOLLIN, on_inotify, roster) < 0) {
        error_set(err, errno, "cannot watch '%s'", listed);
        return error_hint(err, "The limits are fs.inotify.max_user_instances and _watches.");
    }
    struct session_list list;
    if ((result = session_list_load(&list, false, err)) < 0)
        return result;
    for (size_t i = 0; i < list.count; i++)
        add_entry(roster, list.items[i]);
    list.count = 0;
    session_list_clear(&list);
    timer_start(&roster->connector, loop, 0, connect_some, roster);
    return 0;
}

void roster_clear(struct roster *roster)
{
    timer_stop(&roster->connector);
    timer_stop(&roster->announcer);
    watch_stop(&roster->watch);
    drop_fd(&roster->inotify_fd);
    HASH_CLEAR(hh, roster->by_id);
    for (size_t i = 0; i < roster->count; i++)
        free_entry(roster->entries[i]);
    free(roster->entries);
    store_clear(&roster->store);
}

enum standing entry_standing(const struct entry *entry)
{
    const struct session *session = entry->session;
    if (session->state == SESSION_INTERRUPTED)
        return STANDING_INTERRUPTED;
    if (session->state == SESSION_EXITED)
        return session->exit_code == 0 ? STANDING_DONE : STANDING_FAILED;
    if (session->state == SESSION_PAUSED)
        return STANDING_PAUSED;
    return entry->approvals.pending.count ? STANDING_WAITING : entry->activity;
}

struct entry_label entry_label(const struct entry *entry)
{
    const struct session *session = entry->session;
    struct entry_label label;
    if (session->name || !session->command.count)
        snprintf(label.text, sizeof label.text, "%s", session_label(session));
    else
        snprintf(label.text, sizeof label.text, "%.40s %.4s", path_name(session->command.items[0]),
                 session->id);
    return label;
}
