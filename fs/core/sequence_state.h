/* What sequence.c, which talks to the store, shares with sequence_reserve.c, which draws from memory. */
#pragma once

#include "fs/core/sequence_rules.h"

/* One for each sequence that was drawn from. It lives as long as its Sequences, whose mutex guards it. */
typedef struct Reserve {
    char *name;
    Memory memory;
    Range current, ahead;
    gint64 lo;
    gint64 refill;     /* how many ids to reserve ahead */
    gint64 changed;    /* in seconds */
    gint64 checked_at; /* the monotonic time at which the store was last asked */
    bool busy;         /* a thread is writing the counter */
    bool ahead_failed; /* so wait for a draw to try again, and to hear why */
    GError *stopped;
} Reserve;

struct Sequences {
    Source *source;
    GMutex mutex;
    GCond idle;           /* a reserve is no longer busy */
    GHashTable *reserves; /* mutex; name to Reserve */
    GThreadPool *refills;
    int closing; /* atomic */
};

/* What one change of a counter is asked to do. */
typedef struct Change {
    enum { CHANGE_ADVANCE, CHANGE_TOUCH, CHANGE_DRAW, CHANGE_DRAW_OR_CREATE } kind;
    Position given;
    Memory memory;
    Range held;
    gint64 count;
    bool dry_run;
} Change;

/* What the properties file says of a sequence. */
Position sequences_configured(const Sequences *sequences, const char *name);

bool sequences_read(Sequences *sequences, const Call *call, const char *name, Counter *counter,
                    GError **error);

/* Joins `wanted` with the properties file. Fails with EINVAL if their LOs differ. */
bool sequences_advance_change(const Sequences *sequences, const char *name, const Position *wanted,
                              Change *change, GError **error);

/* Reads, plans and writes until no other client gets in between. */
bool sequences_change(Sequences *sequences, const Call *call, const char *name, const Change *change,
                      Plan *plan, GError **error);

/* Deletes from the store. */
bool sequences_erase(Sequences *sequences, const Call *call, const char *name, GError **error);

/* Names the sequence in `*error`, and is false. */
bool sequence_failed(const char *verb, const char *name, GError **error);

/* Fails with ENOENT. */
bool sequence_missing(GError **error);
