/* A layout is a storage descriptor without its location: the columns, formats and serde.
 *
 * It is nine tenths of a partition and is mostly the same for all of a table's, so partitions share one, and
 * it is parsed, checked, translated and rendered once. A layout is immutable, counted and thread-safe. */
#pragma once

#include "backends/model/json_scan.h"
#include "backends/model/record.h"

typedef struct Layout Layout;

/* From a storage descriptor in any spelling; its location is left out. NULL gives the empty layout. */
Layout *layout_new(const json_t *descriptor, GError **error);

/* From what layout_text gave. */
Layout *layout_from_text(Span text);

Layout *layout_ref(Layout *layout);
void layout_unref(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_unref)

/* The canonical descriptor, borrowed. */
const json_t *layout_json(Layout *layout);

/* Its members as compact JSON, without the braces around them. Empty for the empty layout. */
Span layout_text(const Layout *layout);

bool layout_equal(const Layout *left, const Layout *right);

/* Remembers something that was derived from each of the layouts seen last. It forgets everything when it is
 * full, so a value is borrowed only until the next layout_memo_put. Not thread-safe. */
typedef struct LayoutMemo LayoutMemo;

LayoutMemo *layout_memo_new(GDestroyNotify free_value);
void layout_memo_free(LayoutMemo *memo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LayoutMemo, layout_memo_free)

void *layout_memo_get(LayoutMemo *memo, const Layout *layout);
void layout_memo_put(LayoutMemo *memo, Layout *layout, void *value);
