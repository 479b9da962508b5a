/* The rules of blob.h. Runs in a local folder, or at BLOB_LOCATION with the options in BLOB_OPTIONS. */
#include "backends/wire/blob.h"

#include <string.h>

static Blobs *blobs;
static const Call call = {.timeout_ms = 60000};

static void put(const char *key, const char *text)
{
    g_autoptr(GError) error = NULL;
    blobs_put(blobs, &call, key, text, strlen(text), BLOB_ANY, &error);
    g_assert_no_error(error);
}

static BlobInfo assert_holds(const char *key, const char *text)
{
    g_autoptr(GError) error = NULL;
    BlobInfo info;
    g_autoptr(GString) found = blobs_get(blobs, &call, key, G_MAXSIZE, &info, &error);
    g_assert_no_error(error);
    g_assert_cmpmem(found->str, found->len, text, strlen(text));
    g_assert_cmpint(info.size, ==, (gint64)found->len);
    g_assert_cmpint(ABS(info.changed - g_get_real_time() / G_USEC_PER_SEC), <, 600);
    return info;
}

static void assert_lists(BlobListing *listing, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) entries = blobs_list(blobs, &call, listing, &error);
    g_assert_no_error(error);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < entries->len; i++) {
        const BlobEntry *entry = entries->pdata[i];
        g_string_append_printf(names, "%s%s%s", i ? " " : "", entry->name, entry->is_folder ? "/" : "");
    }
    g_assert_cmpstr(names->str, ==, expected);
}

static void assert_put_fails(const char *key, const char *text, const char *expected, int errnum)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(blobs_put(blobs, &call, key, text, strlen(text), expected, &error));
    g_assert_error(error, CATALOGFS_ERROR, errnum);
}

/* Larger than two pieces of any kind, and different at each offset. */
static char *large_text(void)
{
    GString *text = g_string_new(NULL);
    while (text->len < 13 << 20)
        g_string_append_printf(text, "%063zu\n", text->len);
    return g_string_free(text, FALSE);
}

static void test_names_stay_text(void)
{
    static const char *const names[] = {"a b+c", "dt=2024%2F01", "100%", "q?x=1&y#z", "東京", "a;b,'c'<d>"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *folder = g_strconcat("names/", names[i], "/", NULL);
        g_autofree char *key = g_strconcat(folder, names[i], NULL);
        put(key, key);
        assert_holds(key, key);
        assert_lists(&(BlobListing){.folder = folder}, names[i]);
    }
    assert_put_fails("names/../../out", "x", BLOB_ANY, EINVAL);
}

static void test_missing_and_empty_differ(void)
{
    put("empty/file", "");
    assert_holds("empty/file", "");
    for (int i = 0; i < 2; i++)
        g_assert_true(blobs_remove(blobs, &call, "empty/file", NULL));
    g_assert_true(blobs_remove(blobs, &call, "never/made", NULL));
    g_autoptr(GError) error = NULL;
    g_assert_null(blobs_get(blobs, &call, "empty/file", 10, NULL, &error));
    g_assert_error(error, CATALOGFS_ERROR, ENOENT);
    g_clear_error(&error);
    g_assert_false(blobs_stat(blobs, &call, "empty/file", &(BlobInfo){0}, &error));
    g_assert_error(error, CATALOGFS_ERROR, ENOENT);
    assert_lists(&(BlobListing){.folder = "never/"}, "");
}

static void test_listing_narrows(void)
{
    for (int i = 0; i < 20; i++) {
        g_autofree char *key = g_strdup_printf("list/m.%02d", i);
        put(key, "");
    }
    put("list/a", "12345");
    put("list/n/below", "");
    put("list/z", "");
    BlobListing skipping = {.folder = "list/", .skip = "m."};
    assert_lists(&skipping, "a n/ z");
    g_assert_true(skipping.skipped);
    BlobListing narrowed = {.folder = "list/", .prefix = "m.1", .skip = "x"};
    assert_lists(&narrowed, "m.10 m.11 m.12 m.13 m.14 m.15 m.16 m.17 m.18 m.19");
    g_assert_false(narrowed.skipped);

    g_autoptr(GPtrArray) all =
        blobs_list(blobs, &call, &(BlobListing){.folder = "list/", .detailed = true}, NULL);
    g_assert_cmpuint(all->len, ==, 23);
    const BlobEntry *first = all->pdata[0];
    BlobInfo info = assert_holds("list/a", "12345");
    g_assert_cmpint(first->info.size, ==, 5);
    g_assert_cmpstr(first->info.version, ==, info.version);

    /* A local folder's names are remembered once it has been quiet for a while. */
    if (!g_getenv("BLOB_LOCATION"))
        g_usleep(3100 * G_TIME_SPAN_MILLISECOND);
    assert_lists(&(BlobListing){.folder = "list/", .prefix = "n"}, "n/");
    assert_lists(&(BlobListing){.folder = "list/", .prefix = "z"}, "z");
    put("list/z2", "");
    assert_lists(&(BlobListing){.folder = "list/", .prefix = "z"}, "z z2");
}

static void check_conditions(const char *key, const char *text)
{
    g_assert_true(blobs_put(blobs, &call, key, "one", 3, BLOB_ABSENT, NULL));
    BlobInfo first = assert_holds(key, "one");
    assert_put_fails(key, text, BLOB_ABSENT, EEXIST);
    g_assert_true(blobs_put(blobs, &call, key, text, strlen(text), first.version, NULL));
    assert_put_fails(key, text, first.version, ESTALE);
    BlobInfo second = assert_holds(key, text);
    g_assert_true(blobs_remove(blobs, &call, key, NULL));
    assert_put_fails(key, text, second.version, ESTALE);
    assert_lists(&(BlobListing){.folder = "swap/"}, "");
}

static void test_writes_are_conditional(void)
{
    check_conditions("swap/small", "two");
    g_autofree char *large = large_text();
    check_conditions("swap/large", large);
}

static bool collect(const char *bytes, size_t length, void *data, GError **error)
{
    (void)error;
    g_string_append_len(data, bytes, (gssize)length);
    return true;
}

static void test_ranges(void)
{
    g_autofree char *text = large_text();
    gint64 size = (gint64)strlen(text);
    put("ranges", text);
    const gint64 ranges[][2] = {{0, 1},          {77, 5 << 20}, {size - 3, 0},
                                {size - 3, 100}, {size, 0},     {size + 9, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        g_autoptr(GString) found = g_string_new(NULL);
        BlobRead read = {"ranges", ranges[i][0], ranges[i][1], collect, found, {0}};
        g_assert_true(blobs_read(blobs, &call, &read, NULL));
        gint64 start = MIN(read.offset, size);
        g_assert_cmpmem(found->str, found->len, text + start,
                        MIN(size - start, read.length ? read.length : size));
        g_assert_cmpint(read.info.size, ==, size);
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(blobs_get(blobs, &call, "ranges", 3 << 20, NULL, &error));
    g_assert_error(error, CATALOGFS_ERROR, EFBIG);
}

static void test_unfinished_write_leaves_nothing(void)
{
    put("abandon/file", "old");
    g_autofree char *text = large_text();
    BlobWriter *writer = blobs_create(blobs, &call, "abandon/file", BLOB_ANY, NULL);
    g_assert_true(blob_writer_write(writer, text, strlen(text), NULL));
    assert_holds("abandon/file", "old");
    blob_writer_free(writer);
    assert_holds("abandon/file", "old");
    assert_lists(&(BlobListing){.folder = "abandon/"}, "file");
}

static bool try_to_create(const Call *racing, size_t index, void *data, GError **error)
{
    (void)index, (void)error;
    if (blobs_put(blobs, racing, "race", "x", 1, BLOB_ABSENT, NULL))
        g_atomic_int_inc((int *)data);
    return true;
}

static void test_one_creator_wins(void)
{
    int winners = 0;
    g_assert_true(call_parallel(&call, 8, 8, try_to_create, &winners, NULL));
    g_assert_cmpint(winners, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *folder = g_dir_make_tmp("blobs-XXXXXX", NULL);
    g_setenv("XDG_CACHE_HOME", folder, TRUE);
    g_autoptr(Options) options = options_new();
    if (g_getenv("BLOB_OPTIONS"))
        options_parse(options, g_getenv("BLOB_OPTIONS"));
    blobs = blobs_open(g_getenv("BLOB_LOCATION") ? g_getenv("BLOB_LOCATION") : folder, options, NULL);
    g_assert_nonnull(blobs);
    g_test_add_func("/blob/names-stay-text", test_names_stay_text);
    g_test_add_func("/blob/missing-and-empty-differ", test_missing_and_empty_differ);
    g_test_add_func("/blob/listing-narrows", test_listing_narrows);
    g_test_add_func("/blob/writes-are-conditional", test_writes_are_conditional);
    g_test_add_func("/blob/ranges", test_ranges);
    g_test_add_func("/blob/unfinished-write-leaves-nothing", test_unfinished_write_leaves_nothing);
    g_test_add_func("/blob/one-creator-wins", test_one_creator_wins);
    int status = g_test_run();
    blobs_free(blobs);
    g_spawn_sync(NULL, (char *[]){"rm", "-r", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                 NULL, NULL, NULL);
    return status;
}
