#include "fs/core/fingerprint.h"

#include <string.h>
#include <xxhash.h>

static Fingerprint finish(guint64 hash)
{
    return (hash | 2) & ~(guint64)1;
}

static guint64 mix_text(guint64 hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) : 0, hash + (text != NULL));
}

static guint64 mix_number(guint64 hash, guint64 number)
{
    number = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

static guint64 mix_json(guint64 hash, json_t *value)
{
    size_t i;
    const char *key;
    json_t *member;
    if (json_is_string(value))
        return mix_text(hash, json_string_value(value));
    if (json_is_integer(value))
        return mix_number(hash + 'i', (guint64)json_integer_value(value));
    if (json_is_real(value)) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        return mix_text(hash + 'r', g_ascii_dtostr(text, sizeof text, json_real_value(value)));
    }
    if (json_is_array(value)) {
        hash = mix_number(hash + 'a', json_array_size(value));
        json_array_foreach (value, i, member)
            hash = mix_json(hash, member);
        return hash;
    }
    if (!json_is_object(value))
        return mix_number(hash + 'b', json_is_null(value) ? 2 : json_is_true(value));
    /* A sum, so that the order of members does not matter, as it does not to json_equal. */
    guint64 sum = 0;
    json_object_foreach (value, key, member)
        sum += mix_json(mix_text(0, key), member);
    return mix_number(hash + 'o', sum);
}

Fingerprint fingerprint_record(const json_t *record)
{
    return record ? finish(mix_json(0, (json_t *)record)) : 0;
}

Fingerprint fingerprint_text(const char *text)
{
    return finish(mix_text(0, text));
}

Mark marker_mark(Marker *marker, const Partition *partition)
{
    if (marker->layout != partition->layout) {
        marker_release(marker);
        Span text = layout_text(partition->layout);
        *marker = (Marker){layout_ref(partition->layout), XXH3_64bits(text.start, text.length)};
    }
    guint64 hash = mix_number(marker->hash, (guint64)partition->creation_time);
    hash = mix_number(hash, (guint64)partition->last_access_time);
    for (size_t i = 0; i < partition->value_count; i++)
        hash = mix_text(hash, partition->values[i]);
    for (size_t i = 0; i < partition->parameter_count; i++)
        hash = mix_text(mix_text(hash, partition->parameters[i].key), partition->parameters[i].value);
    hash = mix_text(mix_text(hash, partition->location), partition->extra);
    return (Mark){fingerprint_text(partition->name), finish(hash)};
}

void marker_release(Marker *marker)
{
    g_clear_pointer(&marker->layout, layout_unref);
}

GArray *marks_new(void)
{
    return g_array_new(false, false, sizeof(Mark));
}

bool marks_add_set(GArray *marks, PartitionSet *set, Fingerprint bit, GError **error)
{
    if (partition_set_count(set) == 0)
        return true;
    g_auto(Marker) marker = {0};
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        Mark mark = marker_mark(&marker, partition);
        mark.record |= bit;
        g_array_append_val(marks, mark);
    }
    return partition_cursor_finish(cursor, error);
}

void marks_swap_order(Mark *marks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        marks[i] = (Mark){GUINT64_TO_LE(marks[i].name), GUINT64_TO_LE(marks[i].record)};
}

static int compare_marks(const void *left, const void *right)
{
    const Mark *a = left, *b = right;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    return ((a->record | 1) > (b->record | 1)) - ((a->record | 1) < (b->record | 1));
}

void marks_sort(GArray *marks)
{
    g_array_sort(marks, compare_marks);
    Mark *all = (Mark *)marks->data;
    guint kept = 0;
    for (guint i = 0; i < marks->len; i++) {
        if (kept > 0 && compare_marks(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].record |= all[i].record;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(marks, kept);
}

const Mark *marks_find(const GArray *marks, Mark mark)
{
    return marks->len ? bsearch(&mark, marks->data, marks->len, sizeof mark, compare_marks) : NULL;
}

const Mark *marks_of_name(const GArray *marks, Fingerprint name, size_t *count)
{
    const Mark *all = (const Mark *)marks->data;
    size_t low = 0, high = marks->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].name < name)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < marks->len && all[low + *count].name == name;)
        ++*count;
    return *count ? all + low : NULL;
}
