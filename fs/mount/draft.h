/* The bytes that were written to a file and are not yet in any store, with random access.
 *
 * They stay in memory while all drafts together are small, and else go to a nameless file. Not thread-safe.
 */
#pragma once

#include "fs/mount/content.h"

typedef struct Draft Draft;

Draft *draft_new(void);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

guint64 draft_size(const Draft *draft);

/* A gap reads as zeros. */
bool draft_write(Draft *draft, guint64 offset, const char *bytes, size_t length, GError **error);
bool draft_resize(Draft *draft, guint64 size, GError **error);

/* Appends all of a version. */
bool draft_load(Draft *draft, const Call *call, Content *content, GError **error);

/* Reads at most `*length` bytes and stores how many. */
bool draft_read(const Draft *draft, guint64 offset, char *bytes, size_t *length, GError **error);

/* Hands the bytes from `offset` on to `take`, in pieces. */
typedef bool (*DraftTake)(const char *bytes, size_t length, void *data, GError **error);
bool draft_each(const Draft *draft, guint64 offset, DraftTake take, void *data, GError **error);

/* That of a Content with the same bytes. */
bool draft_fingerprint(const Draft *draft, Fingerprint *fingerprint, GError **error);

/* Writes `header` and the bytes to a private file at `path`, atomically and durably. */
bool draft_save(const Draft *draft, const char *header, const char *path, GError **error);
