/* Rendered and written files hold the same bytes as a plain array, in memory and on disk. */
#include "fs/mount/draft.h"

#include <string.h>

static const Call call = {.timeout_ms = 1000};

static void test_content_reads_at_any_offset(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autofree char *noise = g_malloc(1 << 19);
    for (size_t i = 0; i < 1 << 19; i++)
        noise[i] = (char)g_rand_int(random);
    for (size_t size = 100; size < 30 << 20; size *= 8) {
        g_autoptr(GString) model = g_string_new(NULL);
        g_autoptr(Content) content = content_new();
        while (model->len < size) {
            bool is_piece = g_rand_boolean(random);
            size_t length =
                is_piece
                    ? 1500
                    : (size_t)g_rand_int_range(random, 0, g_rand_int_range(random, 0, 500) ? 300 : 400000);
            const char *bytes =
                noise + (is_piece ? g_rand_int_range(random, 0, 20) / 19 : g_rand_int_range(random, 0, 1000));
            g_assert_true((is_piece ? content_append_piece : content_append)(content, bytes, length, NULL));
            g_string_append_len(model, bytes, (gssize)length);
        }
        content_end(content, NULL);
        for (int i = 0; i < 50; i++) {
            size_t offset = (size_t)g_rand_int_range(random, 0, (int)model->len + 1);
            size_t wanted = (size_t)g_rand_int_range(random, 1, 400000);
            size_t length = wanted;
            g_autofree char *bytes = g_malloc(length);
            g_assert_true(content_read(content, &call, offset, bytes, &length, NULL));
            g_assert_cmpmem(bytes, length, model->str + offset, MIN(wanted, model->len - offset));
        }

        g_autoptr(Content) plain = content_new();
        g_assert_true(content_append(plain, model->str, model->len, NULL));
        content_end(plain, NULL);
        Fingerprint one;
        Fingerprint other;
        g_assert_true(content_fingerprint(content, &call, &one, NULL) &&
                      content_fingerprint(plain, &call, &other, NULL));
        g_assert_true(fingerprint_equal(&one, &other) && one.size == model->len);
    }
}

static void test_a_failed_render_is_never_a_short_file(void)
{
    g_autoptr(Content) content = content_new();
    g_autoptr(GError) failure = NULL;
    error_set(&failure, ETIMEDOUT, "late");
    g_assert_true(content_append(content, "abc", 3, NULL));
    content_end(content, failure);
    g_autoptr(GError) error = NULL;
    char bytes[8];
    g_assert_false(content_read(content, &call, 3, bytes, &(size_t){sizeof bytes}, &error));
    g_assert_true(error_is(error, ETIMEDOUT));
    g_assert_false(content_fingerprint(content, &call, &(Fingerprint){0}, NULL));
}

static bool collect(const char *bytes, size_t length, void *out, GError **error)
{
    (void)error;
    return g_string_append_len(out, bytes, (gssize)length);
}

static void test_a_draft_follows_its_model(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autoptr(GArray) model = g_array_new(FALSE, TRUE, 1);
    g_autoptr(Draft) draft = draft_new();
    for (int round = 1; round <= 60; round++) {
        guint offset = (guint)g_rand_int_range(random, 0, round * round * 2500);
        g_autofree char *bytes = g_strnfill((gsize)g_rand_int_range(random, 1, 50000), (char)round);
        if (round % 4 == 0) {
            g_assert_true(draft_resize(draft, offset, NULL));
            g_array_set_size(model, offset);
        } else {
            g_assert_true(draft_write(draft, offset, bytes, strlen(bytes), NULL));
            memcpy(g_array_set_size(model, MAX(model->len, offset + strlen(bytes)))->data + offset, bytes,
                   strlen(bytes));
        }
        g_autoptr(GString) all = g_string_new(NULL);
        g_assert_true(draft_each(draft, 0, collect, all, NULL));
        g_assert_cmpmem(all->str, all->len, model->data, model->len);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/content/reads-at-any-offset", test_content_reads_at_any_offset);
    g_test_add_func("/content/a-failed-render-is-never-a-short-file",
                    test_a_failed_render_is_never_a_short_file);
    g_test_add_func("/draft/follows-its-model", test_a_draft_follows_its_model);
    return g_test_run();
}
