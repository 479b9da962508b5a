/* One version of a file: written once from start to end, then read at any offset.
 *
 * Small ones stay in memory and large ones go to a nameless file. A long piece that repeats is kept once.
 * Counted. One thread writes, while any number read and wait for the bytes that they want. */
#pragma once

#include "backends/model/call.h"

typedef struct Content Content;

/* Equal for equal bytes, on every mount. */
typedef struct Fingerprint {
    guint64 size;
    guint64 hash;
} Fingerprint;

static inline bool fingerprint_equal(const Fingerprint *left, const Fingerprint *right)
{
    return left->size == right->size && left->hash == right->hash;
}

Content *content_new(void);
Content *content_ref(Content *content);
void content_unref(Content *content);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_unref)

/* Appending fails if the disk does, and with ECANCELED once the content was abandoned. While the content is
 * paced it waits for a reader to want more. */
bool content_append(Content *content, const char *bytes, size_t length, GError **error);

/* The same for a piece that is likely to be the last piece again. */
bool content_append_piece(Content *content, const char *bytes, size_t length, GError **error);

/* Ends the writing. A `failure`, which is copied, becomes the error of reads that reach the end. */
void content_end(Content *content, const GError *failure);

/* Keeps the writer only a little ahead of the readers. Call it before writing. */
void content_pace(Content *content);

/* Makes the writer fail, as nobody will read on. */
void content_abandon(Content *content);

/* Waits for the end, and gives the fingerprint or the writer's failure. */
bool content_fingerprint(Content *content, const Call *call, Fingerprint *fingerprint, GError **error);

/* Waits for `*length` bytes, and stores how many it read. Fewer is the end. */
bool content_read(Content *content, const Call *call, guint64 offset, char *bytes, size_t *length,
                  GError **error);

/* The bytes that it takes: of memory if they are fewer than CONTENT_MEMORY_BYTES, and else of disk. */
enum { CONTENT_MEMORY_BYTES = 1 << 20 };
guint64 content_footprint(Content *content);
