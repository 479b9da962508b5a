#include "backends/model/layout.h"

#include <string.h>
#include <xxhash.h>

/* Each of many threads has its memos, and a layout with its tree takes tens of kilobytes. */
enum { MEMO_CAPACITY = 8 };

struct Layout {
    char *text; /* with its braces */
    size_t length;
    guint64 hash;
    json_t *json; /* made on first use, and then set once, atomically */
};

/* Takes `text` and `json`. */
static Layout *layout_take(GString *text, json_t *json)
{
    Layout *layout = g_atomic_rc_box_new(Layout);
    *layout = (Layout){.length = text->len, .hash = XXH3_64bits(text->str, text->len), .json = json};
    layout->text = g_string_free(text, FALSE);
    return layout;
}

Layout *layout_new(const json_t *descriptor, GError **error)
{
    json_t *json = descriptor && !json_is_null(descriptor)
                       ? record_normalize(RECORD_LAYOUT, descriptor, error)
                       : json_object();
    if (!json)
        return NULL;
    json_object_del(json, "location");
    GString *text = g_string_new(NULL);
    json_append(text, json, JSON_COMPACT);
    return layout_take(text, json);
}

Layout *layout_from_text(Span text)
{
    GString *braced = g_string_sized_new(text.length + 2);
    g_string_append_c(braced, '{');
    g_string_append_len(braced, text.start, (gssize)text.length);
    g_string_append_c(braced, '}');
    return layout_take(braced, NULL);
}

Layout *layout_ref(Layout *layout)
{
    return g_atomic_rc_box_acquire(layout);
}

static void layout_clear(void *data)
{
    Layout *layout = data;
    g_free(layout->text);
    json_decref(layout->json);
}

void layout_unref(Layout *layout)
{
    if (layout)
        g_atomic_rc_box_release_full(layout, layout_clear);
}

const json_t *layout_json(Layout *layout)
{
    if (!g_atomic_pointer_get(&layout->json)) {
        json_t *parsed = json_parse(layout->text, layout->length, NULL);
        if (!g_atomic_pointer_compare_and_exchange(&layout->json, NULL, parsed))
            json_decref(parsed);
    }
    return g_atomic_pointer_get(&layout->json);
}

Span layout_text(const Layout *layout)
{
    return (Span){layout->text + 1, layout->length - 2};
}

bool layout_equal(const Layout *left, const Layout *right)
{
    return left == right || (left->hash == right->hash && left->length == right->length &&
                             memcmp(left->text, right->text, left->length) == 0);
}

struct LayoutMemo {
    GHashTable *values;
};

static guint key_hash(const void *layout)
{
    return (guint)((const Layout *)layout)->hash;
}

static gboolean key_equal(const void *left, const void *right)
{
    return layout_equal(left, right);
}

LayoutMemo *layout_memo_new(GDestroyNotify free_value)
{
    LayoutMemo *memo = g_new(LayoutMemo, 1);
    memo->values = g_hash_table_new_full(key_hash, key_equal, (GDestroyNotify)layout_unref, free_value);
    return memo;
}

void layout_memo_free(LayoutMemo *memo)
{
    if (!memo)
        return;
    g_hash_table_unref(memo->values);
    g_free(memo);
}

void *layout_memo_get(LayoutMemo *memo, const Layout *layout)
{
    return g_hash_table_lookup(memo->values, layout);
}

void layout_memo_put(LayoutMemo *memo, Layout *layout, void *value)
{
    Layout *key = layout_ref(layout);
    if (g_hash_table_size(memo->values) >= MEMO_CAPACITY)
        g_hash_table_remove_all(memo->values);
    g_hash_table_replace(memo->values, key, value);
}
