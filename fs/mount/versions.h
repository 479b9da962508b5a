/* The bounded cache of rendered files. It renders each version once however many ask, and renders ahead of a
 * reader that goes through a directory in order. Thread-safe; the calls that take a Call block. */
#pragma once

#include "fs/mount/view.h"

typedef struct Versions Versions;

/* `background` is the Call for what is rendered on other threads. Borrows `view`. */
Versions *versions_new(View *view, int ttl_ms, const Call *background);

/* Cancels and awaits those threads. Paced contents must have been abandoned. */
void versions_free(Versions *versions);

/* The file, whole and at most `ttl` old. Fails with ENOENT if it has no records. */
Content *versions_get(Versions *versions, const Call *call, const char *path, const Kind *kind,
                      Fingerprint *fingerprint, GError **error);

/* Whether versions_get would find the file rendered, or being rendered. */
bool versions_has(Versions *versions, const char *path);

/* The cached version with this fingerprint, or NULL. It may be outdated: an open gets what its lookup found.
 */
Content *versions_peek(Versions *versions, const Fingerprint *wanted);

/* Starts to render a file only as far as it is read. The caller abandons the result when done with it. */
Content *versions_start(Versions *versions, const char *path, const Kind *kind);

/* Keeps a version that has just been committed. */
void versions_put(Versions *versions, const char *path, Content *content);

/* Forgets everything within `folder`, what is being rendered included. */
void versions_forget(Versions *versions, const char *folder);
