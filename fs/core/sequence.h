/* HiLo sequences on any store of counters: a counter numbers blocks of LO ids, and whoever advances it owns
 * the blocks that it passed. No id is issued twice, and gaps are allowed.
 *
 * A name has "/" between its components. All calls are thread-safe and may block, and their errors name the
 * sequence. Those that write fail with EROFS under `ro`. */
#pragma once

#include "backends/counter.h"
#include "fs/core/source.h"

typedef struct Sequences Sequences;

enum { SEQUENCE_DEFAULT_LO = 200 };
#define SEQUENCE_MAX_COUNT G_GINT64_CONSTANT(1000000000000)

/* Where a sequence stands, or where it is asked to stand. */
typedef struct Position {
    gint64 lo;   /* 0 if it is not known, or not given */
    gint64 next; /* nobody holds this id or a later one; as a request, a floor */
} Position;

/* Borrows `source`, which has counters. */
Sequences *sequences_new(Source *source);
void sequences_free(Sequences *sequences);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sequences, sequences_free)

/* Fails with EINVAL or ENAMETOOLONG unless a sequence or a folder can have this name. Pure. */
bool sequence_check_name(const char *name, GError **error);

/* The full names of all sequences, in every folder, sorted. The array owns them. */
GPtrArray *sequences_list(Sequences *sequences, const Call *call, GError **error);

/* Draws nothing. Fails with ENOENT. If another client made the counter and nobody gave its LO, `lo` is 0 and
 * `next` is the number of the next block. */
bool sequences_get(Sequences *sequences, const Call *call, const char *name, Position *position,
                   GError **error);

/* Creates a sequence, records its LO, or moves it forward to `wanted->next`; one that is further already
 * stays where it is. It also lets a stopped sequence go on, beyond every id known to be issued. Fails with
 * EINVAL if `wanted->lo` conflicts. Stores whether it wrote in `*wrote`, which may be NULL. */
bool sequences_advance(Sequences *sequences, const Call *call, const char *name, const Position *wanted,
                       bool *wrote, GError **error);

/* Makes the checks of sequences_advance, and stores whether it would write. */
bool sequences_preview(Sequences *sequences, const Call *call, const char *name, const Position *wanted,
                       bool *would_write, GError **error);

/* Copies one sequence, forward only, and draws nothing. Fails if its LO is unknown or conflicts. Stores in
 * `*differs` whether `to` lacked it or was behind; with `dry_run` that is all it does. */
bool sequences_copy(Sequences *from, Sequences *to, const Call *call, const char *name, bool dry_run,
                    bool *differs, GError **error);

/* Fails with EPERM without `allow_delete`. */
bool sequences_may_delete(const Sequences *sequences, GError **error);

/* Fails as sequences_may_delete does, or with ENOENT. */
bool sequences_remove(Sequences *sequences, const Call *call, const char *name, GError **error);

/* Creates a sequence unless it exists. */
bool sequences_touch(Sequences *sequences, const Call *call, const char *name, GError **error);

/* Fails with ENOENT unless it exists, and stores when it last changed, in seconds. While ids are in reserve
 * it does not wait for a silent store. */
bool sequences_probe(Sequences *sequences, const Call *call, const char *name, gint64 *changed,
                     GError **error);

/* Whether ids are in reserve for a sequence somewhere below `folder`. It does not block. */
bool sequences_holds_below(Sequences *sequences, const char *folder);

/* Draws `count` consecutive ids from an existing sequence, with at most one write, and keeps a reserve for
 * later draws. Fails with ESTALE once the counter went back or was made anew, with EINVAL if its LO is
 * unknown or conflicts, and with EOVERFLOW. */
bool sequences_draw(Sequences *sequences, const Call *call, const char *name, gint64 count, gint64 *first,
                    GError **error);

/* The same for a process that draws once: it creates the sequence on first use and keeps no reserve. What
 * `given` states wins over the properties file; its `next` is the seed, or -1 for none. */
bool sequences_draw_once(Sequences *sequences, const Call *call, const char *name, const Position *given,
                         gint64 count, gint64 *first, GError **error);
