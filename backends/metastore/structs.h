/* The metastore's structures that several calls share. Their members have the names that records give them,
 * so a record is nearly its own wire form. All calls are pure. */
#pragma once

#include "backends/metastore/rpc.h"

extern const ThriftSpec hive_time, hive_principal_type, hive_descriptor, hive_table, hive_partition;

/* An environment context; hive_keep_statistics gives one that stops the server from listing files. */
extern const ThriftSpec hive_context;
json_t *hive_keep_statistics(void);

/* A new wire form of a storage descriptor, which may be NULL. It shares parts with its source. */
json_t *hive_descriptor_to_wire(const json_t *descriptor);

/* Edits a decoded descriptor, which may be NULL, into one that a record may have. */
void hive_descriptor_from_wire(json_t *descriptor);

/* A new Stored from a decoded structure, which is edited. */
Stored *hive_stored(RecordKind kind, const char *name, json_t *wire);

/* The same as a new canonical record, or NULL. */
json_t *hive_record(RecordKind kind, json_t *wire, GError **error);

/* Removes a member, so that it is carried, unless it is one of an enum's words. */
void hive_keep_known(json_t *record, const char *key, const ThriftSpec *words);

/* The item of a list of columns that has this name in any letter case, or NULL. */
const json_t *hive_find_column(const json_t *columns, const char *name);

static inline json_t *hive_columns(const json_t *record)
{
    return json_object_get(json_object_get(record, "storageDescriptor"), "columns");
}

static inline const char *hive_location(const json_t *record)
{
    return json_get_text(json_object_get(record, "storageDescriptor"), "location");
}

/* Whether two objects have the same value, or none, under `key`. */
static inline bool hive_same(const json_t *left, const json_t *right, const char *key)
{
    return json_same(json_object_get(left, key), json_object_get(right, key));
}

/* Whether a list has an object that equals `item` but for the member `ignored`, which may be NULL. */
bool hive_list_has(const json_t *list, const json_t *item, const char *ignored);

/* Fails with EINVAL if `stored` lacks or has changed something of `written`. What the server assigns, and
 * what is stored apart from the record, does not count. */
bool hive_check_kept(const json_t *written, const json_t *stored, GError **error);
