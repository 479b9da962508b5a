#include "backends/model/partition_set.h"

#include "backends/model/sorter.h"

#include <string.h>

enum { SHARED_LAYOUTS = 64 };

/* A packed partition is its name, this, and then NUL-terminated texts: the values, the parameters, the
 * location, the extra, and the layout unless it is a shared one. An absent text is an empty one. */
typedef struct Packed {
    gint64 creation_time;
    gint64 last_access_time;
    guint64 line;
    guint32 parameter_count;
    guint32 layout; /* SHARED_LAYOUTS for one of its own */
} Packed;

struct PartitionSet {
    json_t *keys;
    Sorter *sorter;
    size_t count;
    Layout *layouts[SHARED_LAYOUTS];
    guint32 layout_count;
    GString *packing;
    PartitionFilter filter;
    void *filter_data;
};

struct PartitionCursor {
    PartitionSet *set;
    SorterReader *reader;
    GError *failure;
    Partition partition;
    const char **values;
    GArray *parameters;
    Layout *own_layout;
};

static PartitionSet *set_new(json_t *keys)
{
    PartitionSet *set = g_atomic_rc_box_new0(PartitionSet);
    set->keys = json_incref(keys);
    set->sorter = sorter_new();
    set->packing = g_string_new(NULL);
    return set;
}

PartitionSet *partition_set_new(const json_t *table)
{
    return set_new(json_object_get(table, "partitionKeys"));
}

PartitionSet *partition_set_new_like(const PartitionSet *other)
{
    return set_new(other->keys);
}

PartitionSet *partition_set_ref(PartitionSet *set)
{
    return set ? g_atomic_rc_box_acquire(set) : NULL;
}

static void set_clear(void *data)
{
    PartitionSet *set = data;
    json_decref(set->keys);
    sorter_free(set->sorter);
    for (guint32 i = 0; i < set->layout_count; i++)
        layout_unref(set->layouts[i]);
    g_string_free(set->packing, TRUE);
}

void partition_set_unref(PartitionSet *set)
{
    if (set)
        g_atomic_rc_box_release_full(set, set_clear);
}

void partition_set_filter(PartitionSet *set, PartitionFilter filter, void *data)
{
    set->filter = filter;
    set->filter_data = data;
}

size_t partition_set_count(const PartitionSet *set)
{
    return set ? set->count : 0;
}

static guint32 share_layout(PartitionSet *set, Layout *layout)
{
    for (guint32 i = set->layout_count; i-- > 0;)
        if (layout_equal(set->layouts[i], layout))
            return i;
    if (set->layout_count == SHARED_LAYOUTS)
        return SHARED_LAYOUTS;
    set->layouts[set->layout_count] = layout_ref(layout);
    return set->layout_count++;
}

static void pack_text(GString *out, const char *text)
{
    text = text ? text : "";
    g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

bool partition_set_add(PartitionSet *set, const Partition *partition, GError **error)
{
    if (set->filter && !(partition = set->filter(partition, set->filter_data, error)))
        return false;
    size_t key_count = json_array_size(set->keys);
    if (key_count == 0)
        return error_fail(error, EINVAL, "the table has no partition keys, so it takes no partitions");
    if (partition->value_count != key_count)
        return error_fail(error, EINVAL, "the partition has %zu values, but the table has %zu partition keys",
                          partition->value_count, key_count);
    Packed packed = {partition->creation_time, partition->last_access_time, partition->line,
                     (guint32)partition->parameter_count, share_layout(set, partition->layout)};
    GString *out = g_string_truncate(set->packing, 0);
    partition_append_name(out, set->keys, partition);
    g_string_append_c(out, '\0');
    g_string_append_len(out, (const char *)&packed, sizeof packed);
    for (size_t i = 0; i < partition->value_count; i++)
        pack_text(out, partition->values[i]);
    for (size_t i = 0; i < partition->parameter_count; i++) {
        pack_text(out, partition->parameters[i].key);
        pack_text(out, partition->parameters[i].value);
    }
    pack_text(out, partition->location);
    pack_text(out, partition->extra);
    if (packed.layout == SHARED_LAYOUTS) {
        Span text = layout_text(partition->layout);
        g_string_append_len(out, text.start, (gssize)text.length);
        g_string_append_c(out, '\0');
    }
    if (!sorter_add(set->sorter, out->str, out->len, error))
        return false;
    set->count++;
    return true;
}

PartitionCursor *partition_cursor_new(PartitionSet *set)
{
    PartitionCursor *cursor = g_new0(PartitionCursor, 1);
    cursor->parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
    if (set) {
        cursor->set = partition_set_ref(set);
        cursor->reader = sorter_reader_new(set->sorter);
        cursor->values = g_new(const char *, json_array_size(set->keys));
    }
    return cursor;
}

void partition_cursor_free(PartitionCursor *cursor)
{
    if (!cursor)
        return;
    sorter_reader_free(cursor->reader);
    partition_set_unref(cursor->set);
    g_clear_error(&cursor->failure);
    g_free(cursor->values);
    g_array_unref(cursor->parameters);
    layout_unref(cursor->own_layout);
    g_free(cursor);
}

static const char *unpack_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static const char *unpack_optional(const char **at)
{
    const char *text = unpack_text(at);
    return *text ? text : NULL;
}

static Layout *unpack_layout(PartitionCursor *cursor, const char *at)
{
    Span text = {at, strlen(at)};
    Span last = cursor->own_layout ? layout_text(cursor->own_layout) : (Span){0};
    if (!last.start || last.length != text.length || memcmp(last.start, text.start, text.length) != 0) {
        layout_unref(cursor->own_layout);
        cursor->own_layout = layout_from_text(text);
    }
    return cursor->own_layout;
}

const Partition *partition_cursor_next(PartitionCursor *cursor)
{
    const char *at = NULL;
    if (!cursor->set || cursor->failure || !sorter_reader_next(cursor->reader, &at, &cursor->failure) || !at)
        return NULL;
    Partition *partition = &cursor->partition;
    partition->name = unpack_text(&at);
    Packed packed;
    memcpy(&packed, at, sizeof packed);
    at += sizeof packed;
    partition->creation_time = packed.creation_time;
    partition->last_access_time = packed.last_access_time;
    partition->line = packed.line;

    partition->values = cursor->values;
    partition->value_count = json_array_size(cursor->set->keys);
    for (size_t i = 0; i < partition->value_count; i++)
        cursor->values[i] = unpack_text(&at);
    Parameter *parameters = (Parameter *)g_array_set_size(cursor->parameters, packed.parameter_count)->data;
    for (size_t i = 0; i < packed.parameter_count; i++) {
        parameters[i].key = unpack_text(&at);
        parameters[i].value = unpack_text(&at);
    }
    partition->parameters = parameters;
    partition->parameter_count = packed.parameter_count;
    partition->location = unpack_optional(&at);
    partition->extra = unpack_optional(&at);
    partition->layout =
        packed.layout < SHARED_LAYOUTS ? cursor->set->layouts[packed.layout] : unpack_layout(cursor, at);
    return partition;
}

bool partition_cursor_finish(PartitionCursor *cursor, GError **error)
{
    if (cursor->failure)
        g_propagate_error(error, g_error_copy(cursor->failure));
    return !cursor->failure;
}

bool partition_set_each(PartitionSet *set, PartitionVisit visit, void *data, GError **error)
{
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));)
        if (!visit(partition, data, error))
            return false;
    return partition_cursor_finish(cursor, error);
}

bool partition_set_join(PartitionSet *left, PartitionSet *right, PartitionPair visit, void *data,
                        GError **error)
{
    g_autoptr(PartitionCursor) lefts = partition_cursor_new(left);
    g_autoptr(PartitionCursor) rights = partition_cursor_new(right);
    const Partition *l = partition_cursor_next(lefts);
    const Partition *r = partition_cursor_next(rights);
    while (partition_cursor_finish(lefts, error) && partition_cursor_finish(rights, error)) {
        if (!l && !r)
            return true;
        int order = !r ? -1 : !l ? 1 : strcmp(l->name, r->name);
        if (!visit(order <= 0 ? l : NULL, order >= 0 ? r : NULL, data, error))
            return false;
        if (order <= 0)
            l = partition_cursor_next(lefts);
        if (order >= 0)
            r = partition_cursor_next(rights);
    }
    return false;
}
