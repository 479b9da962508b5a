/* The codecs: random rows come back as they were however the bytes are cut, and damaged input does no harm.
 */
#include "backends/formats/row_format.h"
#include "backends/model/row_json.h"
#include "backends/model/row_spool.h"

#define PICK(random, ...) \
    ((const char *[]){    \
        __VA_ARGS__})[g_rand_int_range(random, 0, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

static const char *random_text(GRand *random)
{
    return PICK(random, "", " ", "plain", "a long text with nothing special in it at all", "\"", "a,b;c|d",
                "x\r\ny", "\\N", "\\", "=1+1", "'=x", "-5", "'", "é😀 and then \t more than eight bytes",
                "\x01\x1a", "NULL", "s");
}

static void put_random_document(GRand *random, GString *out, int depth, bool is_array);

static void put_random_cell(GRand *random, GString *out, Span key, int depth)
{
    gint64 bits =
        (gint64)((guint64)g_rand_int(random) << 32 | g_rand_int(random)) >> g_rand_int_range(random, 0, 64);
    int choice = g_rand_int_range(random, 0, depth < 3 ? 10 : 8);
    if (choice == 0) {
        row_put_int32(out, key, (gint32)bits);
    } else if (choice == 1) {
        row_put_int64(out, key, bits);
    } else if (choice == 2) {
        row_put_double(out, key, (double)bits / 1000);
    } else if (choice == 3) {
        row_put_date(out, key, bits);
    } else if (choice == 4) {
        row_put_binary(out, key, (bson_subtype_t)(bits & 0x83), span_of(random_text(random)));
    } else if (choice == 5) {
        row_put_text(out, key, span_of(random_text(random)));
    } else if (choice < 8) {
        const char *json =
            PICK(random, "null", "true", "-0.0", "1e300", "\"\\u0000\"", "{\"$numberDouble\":\"-Infinity\"}",
                 "{\"$oid\":\"0123456789abcdef01234567\"}", "{\"$numberDecimal\":\"1.50E+300\"}",
                 "{\"$minKey\":1}", "{\"$maxKey\":1}", "{\"$undefined\":true}", "{\"$symbol\":\"a b\"}",
                 "{\"$timestamp\":{\"t\":1,\"i\":2}}", "{\"$regex\":\"a \\\" b\",\"$options\":\"i\"}",
                 "{\"$code\":\"f()\",\"$scope\":{\"n\":{\"$numberLong\":\"1\"}}}");
        g_assert_true(row_json_read_cell(span_of(json), ROW_JSON_DOCUMENT, key, out, NULL));
    } else {
        row_put_key(out, choice == 8 ? BSON_TYPE_ARRAY : BSON_TYPE_DOCUMENT, key);
        put_random_document(random, out, depth + 1, choice == 8);
    }
}

static void put_random_document(GRand *random, GString *out, int depth, bool is_array)
{
    size_t start = row_open(out);
    IndexKey room;
    for (int i = 0, count = g_rand_int_range(random, 0, 5); i < count; i++) {
        const char *name =
            g_rand_boolean(random) ? random_text(random) : PICK(random, "$date", "$oid", "$ref", "a.b");
        put_random_cell(random, out, is_array ? row_index_key(&room, (size_t)i) : span_of(name), depth);
    }
    row_close(out, start);
}

static bool collect(Span batch, void *data, GError **error G_GNUC_UNUSED)
{
    g_string_append_len(data, batch.start, (gssize)batch.length);
    return true;
}

/* Feeds copies of the pieces, so that a read past one is seen. With no `random` there is one piece. */
static GString *decode(const RowFormat *format, const RowShape *shape, Span file, GRand *random,
                       GError **error)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(RowDecoder) decoder = row_decoder_new(format, shape, collect, rows);
    for (size_t at = 0, length; at < file.length; at += length) {
        length = random ? (size_t)g_rand_int_range(random, 1, at < 100 ? 4 : 300) : file.length;
        length = MIN(length, file.length - at);
        g_autofree char *piece = g_memdup2(file.start + at, length);
        if (!row_decoder_feed(decoder, (Span){piece, length}, error))
            return NULL;
    }
    return row_decoder_finish(decoder, error) ? g_steal_pointer(&rows) : NULL;
}

static GString *encode(const RowFormat *format, const RowShape *shape, const GString *rows)
{
    GString *file = g_string_new(NULL);
    if (format->encode_header)
        format->encode_header(shape, file);
    g_assert_true(format->encode ? format->encode(shape, span_of_string(rows), file, NULL)
                                 : collect(span_of_string(rows), file, NULL));
    return file;
}

static void check_format(const RowFormat *format, const RowShape *shape, const GString *rows, GRand *random)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) file = encode(format, shape, rows);
    g_autoptr(GString) back = decode(format, shape, span_of_string(file), random, &error);
    g_assert_no_error(error);
    g_assert_cmpmem(back->str, back->len, rows->str, rows->len);
    for (int i = 0; i < 1500; i++) {
        g_autoptr(GString) damaged = g_string_new_len(file->str, g_rand_int_range(random, 1, 1500));
        damaged->str[g_rand_int_range(random, 0, (gint32)damaged->len)] = (char)g_rand_int(random);
        g_autoptr(GString) survivors = decode(format, shape, span_of_string(damaged), NULL, NULL);
        Span batch = survivors ? span_of_string(survivors) : (Span){0};
        for (Span row; row_next(&batch, &row);)
            g_assert_true(row_validate(row, NULL));
    }
}

static void test_documents(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(HiveType) none = hive_type_new(HIVE_STRUCT);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int i = 0; i < 3000; i++)
        put_random_document(random, rows, 0, false);
    check_format(&jsonl_format, &(RowShape){none, .documents = true}, rows, random);
    check_format(&bson_format, &(RowShape){none, .documents = true}, rows, random);
}

static void test_typed_rows(const void *type)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(HiveType) columns = hive_type_parse(type, NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) row = g_string_new(NULL);
        size_t start = row_open(row);
        for (size_t c = 0; c < columns->count; c++)
            put_random_cell(random, row, span_of(columns->children[c]->name), 0);
        row_close(row, start);
        g_assert_true(row_convert(columns, span_of_string(row), CONVERT_STORED, rows, NULL));
    }
    check_format(&jsonl_format, &(RowShape){.columns = columns}, rows, random);
    check_format(&bson_format, &(RowShape){.columns = columns}, rows, random);
    check_format(&csv_format, &(RowShape){.columns = columns}, rows, random);
}

typedef struct Example {
    const RowFormat *format;
    bool documents;
    const char *file;
    const char *result; /* JSON lines with single quotes, or a part of the error */
} Example;

static void test_examples(void)
{
    static const char one[] = "{'id':1,'name':'a','price':1.5}\n";
    static const Example examples[] = {
        {&jsonl_format, false,
         "\xef\xbb\xbf[\r\n {\"ID\": 1,\r\n \"name\": \"a\", \"price\": \"1.5\"}\r\n]\r\n", one},
        {&jsonl_format, false, "{}\n\n{\"id\":1,\n\"x\":2}", "line 3: 'x' is not among the columns"},
        {&jsonl_format, false, "{}\n{\"id\":1", "line 2: the JSON stops"},
        {&jsonl_format, false, "[{}", "not closed"},
        {&jsonl_format, false, "{\"id\":007}", "expected a JSON value"},
        {&jsonl_format, false, "{\"name\":\"\xe9\"}", "not UTF-8"},
        {&jsonl_format, true, "{\"a\":{\"$date\":\"soon\"}}", "Extended JSON $date"},
        {&csv_format, false, "\xef\xbb\xbfPrice;ID;Name\r\n\r\n1,5;1;a\r\n;;\r\n", one},
        {&csv_format, false, "Report, May\n\nid, name, price\n1, \"a\", 1.5", one},
        {&csv_format, false, "sep=|\rid|name|price|\r1|a|1.5|\rid|name|price|\r", one},
        {&csv_format, false, "1,a,1.5\n", "the header must name the columns"},
        {&csv_format, false, "1,a,1.5\nid,name,price\n", "may be the header"},
        {&csv_format, false, "id,name\n1,a,b\n", "line 2: field 3 has no name"},
        {&csv_format, false, "id,name\n1,\"a\nb\"\n2\n", "line 4: the row has 1 of"},
        {&csv_format, false, "id,name\n1,\"a", "line 2: a quote is not closed"},
        {&csv_format, false, "id;price\n1;1.234\n", "may mark thousands"},
        {&csv_format, false, "price;id\n0,5;1.234\n", "{'id':1234,'name':null,'price':0.5}\n"},
        {&csv_format, true,
         "_id,a.b,a.c,zip,name,n\nObjectId(0123456789abcdef01234567),1,\"[2]\",007,5,\"5\"\n",
         "{'_id':{'$oid':'0123456789abcdef01234567'},'a':{'b':1,'c':[2]},'zip':'007','name':'5','n':'5'}\n"},
        {&csv_format, true, "Title\nx,y\n1,\n", "{'x':1}\n"},
        {&csv_format, true, "x\na;b\n", "may be the header"},
        {&bson_format, true, "{\"id\": 1}\n", "not plain BSON"},
    };
    g_autoptr(HiveType) columns = hive_type_parse("struct<id:int,name:string,price:double>", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(examples); i++) {
        const Example *example = &examples[i / 2];
        RowShape shape = {columns, .documents = example->documents};
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) rows =
            decode(example->format, &shape, span_of(example->file), i % 2 ? random : NULL, &error);
        g_autoptr(GString) text = rows ? encode(&jsonl_format, &shape, rows) : g_string_new(error->message);
        if (rows || !strstr(text->str, example->result))
            g_assert_cmpstr(g_strdelimit(text->str, "\"", '\''), ==, example->result);
    }
}

static void test_deep_nesting_is_refused(void)
{
    g_autofree char *brackets = g_strnfill(1000000, '[');
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_assert_false(row_json_read_cell(span_of(brackets), ROW_JSON_DOCUMENT, span_of("v"), out, &error));
    g_assert_nonnull(strstr(error->message, "nested"));
}

static void test_spool(void)
{
    g_autoptr(RowSpool) spool = row_spool_new();
    g_autoptr(GString) all = g_string_new(NULL);
    g_autoptr(GString) back = g_string_new(NULL);
    guint64 mark = 0;
    for (size_t i = 0; i < 3000; i++) {
        g_autofree char *text = g_strnfill(i == 1000 ? 3 * ROW_BATCH_BYTES : i, 'x');
        size_t start = row_open(all);
        row_put_text(all, span_of("t"), span_of(text));
        row_close(all, start);
        g_assert_true(row_spool_add(spool, (Span){all->str + start, all->len - start}, NULL));
        mark = i == 500 ? row_spool_size(spool) : mark;
    }
    g_assert_true(row_spool_replay(spool, 0, mark, collect, back, NULL));
    g_assert_true(row_spool_replay(spool, mark, row_spool_size(spool), collect, back, NULL));
    g_assert_true(g_string_equal(all, back));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/formats/documents", test_documents);
    g_test_add_data_func(
        "/formats/typed",
        "struct<s:string,i:bigint,f:float,d:decimal(38,6),t:timestamp,day:date,b:binary,y:boolean,"
        "l:array<string>,m:map<string,double>,r:struct<plain:int,s:string>>",
        test_typed_rows);
    g_test_add_data_func("/formats/one-column", "struct<s:string>", test_typed_rows);
    g_test_add_func("/formats/examples", test_examples);
    g_test_add_func("/formats/deep", test_deep_nesting_is_refused);
    g_test_add_func("/formats/spool", test_spool);
    return g_test_run();
}
