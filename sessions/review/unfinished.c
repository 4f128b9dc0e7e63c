/* Cautious answers, until the review can give exact ones. */
#include "sessions/review/review.h"

#include "engine/base/mem.h"
#include "engine/base/tree.h"

int review_has_work(struct session *session, struct error *err)
{
    for (size_t i = 0; i < session->layer_count; i++) {
        AUTO_FD int upper = session_open_upper(session, i, err);
        AUTO_DIR DIR *dir = upper < 0 ? NULL : tree_open_dir(upper, "");
        if (!dir || tree_next(dir))
            return 1;
    }
    return 0;
}

int review_recover(const struct store *store, struct error *err)
{
    (void)store, (void)err;
    return 0;
}
