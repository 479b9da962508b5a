#include "fs/core/sync_diff.h"

#include <string.h>

enum { SHOWN_CHARS = 160, CONTEXT_BYTES = 40 };

static void compare(json_t *out, GString *path, const json_t *target, const json_t *source);

static void compare_member(json_t *out, GString *path, bool is_element, const char *key, const json_t *target,
                           const json_t *source)
{
    size_t length = path->len;
    g_string_append_printf(path, is_element ? "[%s]" : length ? ".%s" : "%s", key);
    compare(out, path, target, source);
    g_string_truncate(path, length);
}

static void compare_objects(json_t *out, GString *path, bool is_list, const json_t *target,
                            const json_t *source)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)source, key, value)
        compare_member(out, path, is_list, key, json_object_get(target, key), value);
    json_object_foreach ((json_t *)target, key, value)
        if (!json_object_get(source, key))
            compare_member(out, path, is_list, key, value, NULL);
}

/* A list of columns or the like, by their names; NULL if they have none that tell them apart. */
static json_t *by_name(const json_t *list)
{
    g_autoptr(json_t) named = json_object();
    size_t i;
    json_t *element;
    json_array_foreach (list, i, element) {
        const char *name = json_get_text(element, "name");
        if (!name || json_object_get(named, name))
            return NULL;
        json_object_set(named, name, element);
    }
    return json_is_array(list) ? g_steal_pointer(&named) : NULL;
}

static json_t *shared_order(json_t *named, const json_t *other)
{
    json_t *names = json_array(), *element;
    const char *name;
    json_object_foreach (named, name, element)
        if (json_object_get(other, name))
            json_array_append_new(names, json_string(name));
    return names;
}

static void compare(json_t *out, GString *path, const json_t *target, const json_t *source)
{
    if (json_same(target, source))
        return;
    bool is_element = path->len > 0 && path->str[path->len - 1] == ']';
    if ((json_is_object(target) || (!target && !is_element)) &&
        (json_is_object(source) || (!source && !is_element))) {
        compare_objects(out, path, false, target, source);
        return;
    }
    g_autoptr(json_t) old = by_name(target);
    g_autoptr(json_t) new = by_name(source);
    if (!old || !new) {
        json_array_append_new(
            out, json_pack("{ss sO* sO*}", "field", path->str, "target", target, "source", source));
        return;
    }
    compare_objects(out, path, true, old, new);
    g_autoptr(json_t) old_order = shared_order(old, new);
    g_autoptr(json_t) new_order = shared_order(new, old);
    compare_member(out, path, false, "order", old_order, new_order);
}

json_t *sync_diff(const json_t *target, const json_t *source)
{
    json_t *out = json_array();
    g_autoptr(GString) path = g_string_new(NULL);
    compare(out, path, target, source);
    return out;
}

static char *render(const json_t *value)
{
    GString *text = g_string_new(value ? "" : "(none)");
    if (value)
        json_append(text, value, JSON_COMPACT | JSON_ENCODE_ANY);
    return g_string_free(text, false);
}

static void append_cut(GString *out, const char *text, size_t skip)
{
    if (skip)
        g_string_append(out, "...");
    text += skip;
    bool cut = g_utf8_strlen(text, -1) > SHOWN_CHARS;
    g_string_append_len(out, text, cut ? g_utf8_offset_to_pointer(text, SHOWN_CHARS) - text : -1);
    if (cut)
        g_string_append(out, "...");
}

void sync_diff_append(GString *out, const json_t *differences)
{
    size_t i;
    json_t *entry;
    json_array_foreach (differences, i, entry) {
        g_autofree char *old = render(json_object_get(entry, "target"));
        g_autofree char *new = render(json_object_get(entry, "source"));
        /* Long values are shown from just before where they part. */
        size_t same = 0;
        while (old[same] && old[same] == new[same])
            same++;
        size_t skip = same > SHOWN_CHARS - CONTEXT_BYTES
                          ? (size_t)(g_utf8_find_prev_char(old, old + same - CONTEXT_BYTES) - old)
                          : 0;
        g_string_append_printf(out, "    %s: ", json_get_text(entry, "field"));
        append_cut(out, old, skip);
        append_cut(g_string_append(out, " -> "), new, skip);
        g_string_append_c(out, '\n');
    }
}
