#include "tui/screens/workbench/tally.h"

#include "engine/base/mem.h"
#include "sessions/git/commits.h"
#include "sessions/review/patch.h"

#define COUNTED_FILE_BYTES (128U << 10)

static void count_lines(const struct review *review, const struct change *change,
                        struct tally_row *row)
{
    AUTO_SIDE struct diff_side host = DIFF_SIDE_INIT, agent = DIFF_SIDE_INIT;
    if (MAX(change->host.size, change->agent.size) <= COUNTED_FILE_BYTES &&
        review_side(review, change, SIDE_HOST, &host, NULL) >= 0 &&
        review_side(review, change, SIDE_AGENT, &agent, NULL) >= 0)
        diff_sides_count(&host, &agent, &row->lines, NULL);
}

static void list_rows(struct tally *tally, const struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        struct tally_row *row = tally->row_count ? &tally->rows[tally->row_count - 1] : NULL;
        bool folds_in = row && row->folded && change->fold && str_starts(change->path, row->path);
        if (!folds_in && tally->row_count == TALLY_MAX_ROWS) {
            tally->unlisted = review->count - i;
            return;
        }
        if (!folds_in) {
            row = ARRAY_PUSH(tally->rows, tally->row_count);
            row->path = change->fold ? xstrndup(change->path, change->fold) : xstrdup(change->path);
        }
        row->conflict |= change->conflict != NULL;
        row->flagged |= change->flagged != NULL;
        if (change->fold) {
            row->folded++;
        } else {
            row->letter = change_kind_letter(change->kind);
            count_lines(review, change, row);
        }
    }
}

int tally_read(struct tally *tally, const char *session_id, bool with_rows, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review *review = NULL;
    int result = session_open(&session, session_id, err);
    if (result < 0 ||
        (result = review_load(&review, session, with_rows ? REVIEW_FOLD : 0, err)) < 0)
        return result;
    tally->changes = review->count;
    AUTO_COMMITS struct commit_set commits = { 0 };
    if (with_rows || !review->count)
        review_commits(review, &commits);
    tally->has_work = review->count || commits.move_count;
    if (with_rows)
        list_rows(tally, review);
    for (size_t i = 0; with_rows && i < commits.move_count && tally->row_count < TALLY_MAX_ROWS;
         i++)
        *ARRAY_PUSH(tally->rows, tally->row_count) =
            (struct tally_row){ xstrdup(commits.moves[i].summary), TALLY_MOVE,
                                .flagged = commits.moves[i].flag };
    return 0;
}

void tally_clear(struct tally *tally)
{
    for (size_t i = 0; i < tally->row_count; i++)
        free(tally->rows[i].path);
    free(tally->rows);
    *tally = (struct tally){ 0 };
}
