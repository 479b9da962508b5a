#include "fs/core/carry.h"

#include <string.h>
#include <xxhash.h>

enum { CARRY_VERSION = 1, DIGEST_SIZE = 17 };

static void digest(const json_t *value, char out[DIGEST_SIZE])
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, value, JSON_COMPACT | JSON_SORT_KEYS);
    g_snprintf(out, DIGEST_SIZE, "%016" G_GINT64_MODIFIER "x", (guint64)XXH3_64bits(text->str, text->len));
}

/* What tells the items of a list apart, so that a note does not go to another column after a reordering. */
static const char *item_name(const json_t *item)
{
    const char *name = json_get_text(item, "name");
    return name ? name : json_get_text(item, "column");
}

static bool has_id(const json_t *ids, const char *id)
{
    for (size_t i = 0; i < json_array_size(ids); i++)
        if (g_strcmp0(json_string_value(json_array_get(ids, i)), id) == 0)
            return true;
    return false;
}

/* Removes the fields that the server assigns. They are those that `limits` marks, whose ids are then added to
 * the note, or without limits those that the note names. */
static void strip_assigned(const Shape *shape, json_t *value, const Limits *limits, json_t *note)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        strip_assigned(shape, json_array_get(value, i), limits, note);
    if (!json_is_object(value))
        return;
    for (const Field *field = shape->fields; field->name; field++) {
        if (field->shape)
            strip_assigned(field->shape, json_object_get(value, field->name), limits, note);
        if (limits && limits_of_field(limits, field)->hold != HOLD_ASSIGNED)
            continue;
        g_autofree char *id = g_strconcat(shape->name, ".", field->name, NULL);
        bool named = has_id(json_object_get(note, "assigned"), id);
        if (limits && !named)
            json_array_append_new(json_ensure_array(note, "assigned"), json_string(id));
        if (limits || named)
            json_object_del(value, field->name);
    }
}

typedef struct Comparison {
    json_t *note;
    json_t *path;
    const char *item; /* the name of the list item that the path goes through */
} Comparison;

static void note_difference(Comparison *at, const json_t *original, const json_t *stored)
{
    json_t *entry = json_pack("{so}", "path", json_copy(at->path));
    json_set_text(entry, "of", at->item);
    if (original)
        json_object_set(entry, "value", (json_t *)original);
    if (stored) {
        char text[DIGEST_SIZE];
        digest(stored, text);
        json_set_text(entry, "stored", text);
    }
    json_array_append_new(json_ensure_array(at->note, "fields"), entry);
}

static void compare_struct(Comparison *at, const Shape *shape, const json_t *original, const json_t *stored);

/* Takes `step`. `field` is NULL for a map's value, and `shape` is set for a struct. */
static void compare(Comparison *at, json_t *step, const Field *field, const Shape *shape,
                    const json_t *original, const json_t *stored)
{
    json_array_append_new(at->path, step);
    const char *key;
    json_t *value;
    if (shape) {
        compare_struct(at, shape, original, stored);
    } else if (field && field->type == FIELD_MAP) {
        json_object_foreach ((json_t *)original, key, value)
            if (!json_same(value, json_object_get(stored, key)))
                compare(at, json_string(key), NULL, NULL, value, json_object_get(stored, key));
        json_object_foreach ((json_t *)stored, key, value)
            if (!json_object_get(original, key))
                compare(at, json_string(key), NULL, NULL, NULL, value);
    } else if (field && field->type == FIELD_STRUCTS &&
               json_array_size(original) == json_array_size(stored)) {
        for (size_t i = 0; i < json_array_size(stored); i++) {
            at->item = item_name(json_array_get(stored, i));
            compare(at, json_integer((json_int_t)i), NULL, field->shape, json_array_get(original, i),
                    json_array_get(stored, i));
        }
        at->item = NULL;
    } else {
        note_difference(at, original, stored);
    }
    json_array_remove(at->path, json_array_size(at->path) - 1);
}

static void compare_struct(Comparison *at, const Shape *shape, const json_t *original, const json_t *stored)
{
    for (const Field *field = shape->fields; field->name; field++) {
        const json_t *before = json_object_get(original, field->name);
        const json_t *after = json_object_get(stored, field->name);
        if (!json_same(before, after))
            compare(at, json_string(field->name), field, field->type == FIELD_STRUCT ? field->shape : NULL,
                    before, after);
    }
}

json_t *carry_note(RecordKind kind, const Limits *limits, const json_t *original, const json_t *fitted)
{
    g_autoptr(json_t) stored = json_deep_copy(fitted);
    g_autoptr(json_t) path = json_array();
    Comparison at = {.note = json_object(), .path = path};
    if (limits)
        strip_assigned(schema_shape(kind), stored, limits, at.note);
    compare_struct(&at, schema_shape(kind), original, stored);
    return at.note;
}

json_t *carry_split_layout(json_t *note)
{
    json_t *layout_note = json_object();
    json_t *entries = json_object_get(note, "fields");
    for (size_t i = 0; i < json_array_size(entries);) {
        json_t *entry = json_array_get(entries, i);
        json_t *path = json_object_get(entry, "path");
        if (g_strcmp0(json_string_value(json_array_get(path, 0)), "storageDescriptor") != 0 ||
            g_strcmp0(json_string_value(json_array_get(path, 1)), "location") == 0) {
            i++;
            continue;
        }
        json_array_remove(path, 0);
        json_array_append(json_ensure_array(layout_note, "fields"), entry);
        json_array_remove(entries, i);
    }
    return layout_note;
}

void carry_join_layout(json_t *note, const json_t *layout_note)
{
    size_t index;
    json_t *entry;
    json_array_foreach (json_object_get(layout_note, "fields"), index, entry) {
        json_t *copy = json_deep_copy(entry);
        json_array_insert_new(json_object_get(copy, "path"), 0, json_string("storageDescriptor"));
        json_array_append_new(json_ensure_array(note, "fields"), copy);
    }
}

static char *piece_key(size_t index)
{
    return index == 0 ? g_strdup(CARRY_PARAMETER) : g_strdup_printf(CARRY_PARAMETER ".%zu", index);
}

void carry_attach(RecordKind kind, const Limits *limits, json_t *record, const json_t *note)
{
    if (json_object_size(note) == 0)
        return;
    g_autoptr(json_t) marked = json_pack("{si}", "version", CARRY_VERSION);
    json_object_update(marked, (json_t *)note);
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, marked, JSON_COMPACT | JSON_ENSURE_ASCII);

    const Limit *limit =
        limits_of_field(limits, schema_field(schema_shape(kind), "parameters", strlen("parameters")));
    size_t room = text->len;
    if (limit->max_chars > 0)
        room = MIN(room, limit->max_chars);
    if (limit->max_bytes > 0)
        room = MIN(room, limit->max_bytes);
    for (size_t start = 0; start < text->len; start += room) {
        g_autofree char *key = piece_key(start / room);
        json_object_set_new(json_ensure_object(record, "parameters"), key,
                            json_stringn(text->str + start, MIN(room, text->len - start)));
    }
}

json_t *carry_detach(json_t *record, GError **error)
{
    json_t *parameters = json_object_get(record, "parameters");
    if (!json_object_get(parameters, CARRY_PARAMETER))
        return json_object();
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0;; index++) {
        g_autofree char *key = piece_key(index);
        const char *piece = json_get_text(parameters, key);
        if (!piece)
            break;
        g_string_append(text, piece);
        json_object_del(parameters, key);
    }
    g_autoptr(json_t) note = json_parse(text->str, text->len, NULL);
    gint64 version = json_get_integer(note, "version");
    if (version == CARRY_VERSION) {
        json_object_del(note, "version");
        return g_steal_pointer(&note);
    }
    if (version > CARRY_VERSION)
        error_set(error, ENOTSUP, "its parameter " CARRY_PARAMETER " has format %d: use a newer catalogfs",
                  (int)version);
    else
        error_set(error, EIO,
                  "its parameter " CARRY_PARAMETER " is damaged: remove it, or copy the record again");
    return NULL;
}

/* The object that holds the last step of an entry's path; NULL if the path no longer leads there. */
static json_t *find_holder(json_t *record, const json_t *entry)
{
    const json_t *path = json_object_get(entry, "path");
    json_t *at = record;
    for (size_t i = 0; at && i + 1 < json_array_size(path); i++) {
        const json_t *step = json_array_get(path, i);
        if (json_is_integer(step)) {
            at = json_array_get(at, (size_t)json_integer_value(step));
            if (g_strcmp0(item_name(at), json_get_text(entry, "of")) != 0)
                return NULL;
        } else if (json_is_integer(json_array_get(path, i + 1))) {
            at = json_object_get(at, json_string_value(step));
        } else {
            at = json_ensure_object(at, json_string_value(step));
        }
    }
    return json_is_object(at) ? at : NULL;
}

void carry_apply(RecordKind kind, json_t *record, const json_t *note)
{
    if (json_object_get(note, "assigned"))
        strip_assigned(schema_shape(kind), record, NULL, (json_t *)note);

    /* All places are found first, since putting a column's name back changes what the others look for. */
    const json_t *entries = json_object_get(note, "fields");
    g_autoptr(json_t) holders = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *holder = find_holder(record, json_array_get(entries, i));
        json_array_append(holders, holder ? holder : json_null());
    }
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *path = json_object_get(entry, "path");
        const char *key = json_string_value(json_array_get(path, json_array_size(path) - 1));
        json_t *holder = json_array_get(holders, i);
        const json_t *stored = json_object_get(holder, key);
        char text[DIGEST_SIZE];
        if (stored)
            digest(stored, text);
        if (g_strcmp0(stored ? text : NULL, json_get_text(entry, "stored")) != 0)
            continue;
        if (json_object_get(entry, "value"))
            json_object_set_new(holder, key, json_deep_copy(json_object_get(entry, "value")));
        else
            json_object_del(holder, key);
    }
}

json_t *carry_restore(RecordKind kind, const json_t *stored, GError **error)
{
    if (!record_parameter(stored, CARRY_PARAMETER))
        return json_incref((json_t *)stored);
    g_autoptr(json_t) record = json_deep_copy(stored);
    g_autoptr(json_t) note = carry_detach(record, error);
    if (!note)
        return NULL;
    carry_apply(kind, record, note);
    return record_normalize(kind, record, error);
}
