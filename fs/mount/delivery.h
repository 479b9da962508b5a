/* Takes one file's bytes to the store, or to the spool while its table has no definition. It serves an open
 * file and a rename alike. One thread at a time may use a delivery; the calls block. */
#pragma once

#include "fs/mount/mount.h"

typedef struct Delivery {
    const char *path; /* borrowed */
    const Kind *kind;
    bool append;
    gint64 mtime;   /* to give the file once it is committed, or 0 */
    Process writer; /* if it has read the file, the commit must find that version */

    /* Private. */
    Intake *intake;
    bool begun, waiting;
    guint64 fed;
    guint64 spooled;     /* how much of an append the spool has taken */
    Fingerprint written; /* of a lazy file that has an `mtime` */
} Delivery;

void delivery_release(Delivery *delivery);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Delivery, delivery_release)

/* Checks the bytes that were just added to the end of the draft, if it has seen all before them. */
bool delivery_feed(Delivery *delivery, Request *request, guint64 offset, const char *bytes, size_t length,
                   GError **error);

/* Bytes that it has seen have changed: the next commit starts from the first. */
void delivery_rewind(Delivery *delivery);

/* Commits or spools the draft. Fails with ENODATA, and can go on later, if it ends inside a record. */
bool delivery_commit(Delivery *delivery, Request *request, const Draft *draft, bool last, GError **error);

/* Takes up what an earlier mount left in the spool. Failures go to the report. */
void delivery_recover(Request *request);
