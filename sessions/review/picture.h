/* A checkpoint in memory: one manifest for each of a session's layers. For this folder's use. */
#pragma once

#include "engine/stage/manifest.h"
#include "sessions/review/access.h"
#include "sessions/review/checkpoint.h"

#define CHECKPOINT_RESTORING CHECKPOINT_DIR "/restoring"

struct picture {
    struct table *layers;
    size_t count;
    size_t changes;
    uint64_t new_files, new_bytes;
};
void picture_init(struct picture *picture, size_t layer_count);
void picture_clear(struct picture *picture);
#define AUTO_PICTURE __attribute__((cleanup(picture_clear)))

int picture_open_store(const struct session *session, bool create);

/* A checkpoint's record, by its label; CHECKPOINT_START has one too. The newest may be NULL. */
int picture_find(const struct session *session, const char *label, cJSON **record,
                 struct error *err);
cJSON *picture_latest(const struct session *session);
int picture_load(struct picture *picture, const struct session *session, const cJSON *record,
                 struct error *err);

/* Lists the loaded stage. Content is known only of files that are as in `previous`. */
int picture_list(struct picture *picture, struct stage *stage, const struct picture *previous,
                 bool automatic, struct error *err);
/* Lists it against the newest checkpoint, and reads the rest; into the store unless that is
 * negative. */
int picture_capture(struct picture *picture, struct access *access, int store_fd,
                    struct error *err);
/* Makes a captured picture a checkpoint, and returns its number. A NULL label gives "auto-NUMBER".
 */
int picture_save(struct picture *picture, const struct session *session, int store_fd,
                 const char *label, struct error *err);
char *picture_automatic_label(int64_t number);
