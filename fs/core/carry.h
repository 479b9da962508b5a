/* The format of `catalogfs.original`, the parameter in which a record carries what its store cannot hold.
 * docs/records.md specifies it. All calls are pure, and none changes a record that it is given as const. */
#pragma once

#include "backends/model/limits.h"
#include "backends/model/record.h"

#define CARRY_PARAMETER "catalogfs.original"

/* A new note that turns `fitted`, as a store with `limits` will read it back, into `original`. It is empty
 * if the two will be the same. */
json_t *carry_note(RecordKind kind, const Limits *limits, const json_t *original, const json_t *fitted);

/* Takes a partition's note apart into that of its layout and the rest, which stays; and joins the two. */
json_t *carry_split_layout(json_t *note);
void carry_join_layout(json_t *note, const json_t *layout_note);

/* Stores a note, unless it is empty, among the parameters of `record`: in several if one is too short. */
void carry_attach(RecordKind kind, const Limits *limits, json_t *record, const json_t *note);

/* Takes the note out of a record's parameters. It is empty if there was none. Fails with ENOTSUP on a newer
 * format, and with EIO on a damaged one. */
json_t *carry_detach(json_t *record, GError **error);

/* Puts back into `record` each field that is still as it was stored. It then needs normalizing. */
void carry_apply(RecordKind kind, json_t *record, const json_t *note);

/* A new canonical record: `stored` with its own note applied. */
json_t *carry_restore(RecordKind kind, const json_t *stored, GError **error);
