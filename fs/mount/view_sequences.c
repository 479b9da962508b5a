#include "fs/mount/view_sequences.h"

#include "backends/model/name.h"
#include "fs/core/sequence_text.h"

#include <inttypes.h>

#define IDS_SUFFIX ".seq"
#define POSITION_SUFFIX ".json"

enum { MAX_INPUT_BYTES = 64 << 10 };

typedef struct SequenceView {
    View base;
    Source *source;
    Counters *counters;
    Sequences *sequences;
} SequenceView;

static const Kind folder_kind, position_kind, ids_kind, counted_kind;

static SequenceView *own(View *view)
{
    return (SequenceView *)view;
}

/* The kind of file that a component names, or NULL. Stores the length of what stands before its suffix. */
static const Kind *file_kind(const char *component, size_t *stem)
{
    const char *dot = strrchr(component, '.');
    if (!dot)
        return NULL;
    *stem = dot - component;
    if (strcmp(dot, POSITION_SUFFIX) == 0)
        return &position_kind;
    if (strcmp(dot, IDS_SUFFIX) == 0)
        return &ids_kind;
    if (!dot[1] || dot[1 + strspn(dot + 1, "0123456789")] || *stem <= strlen(IDS_SUFFIX))
        return NULL;
    *stem -= strlen(IDS_SUFFIX);
    return g_str_has_prefix(component + *stem, IDS_SUFFIX ".") ? &counted_kind : NULL;
}

/* A folder must not take the name of a sequence's file. */
static char *escape(const char *name, bool is_folder)
{
    g_autofree char *escaped = name_escape(name);
    size_t stem;
    if (!is_folder || !file_kind(escaped, &stem))
        return g_steal_pointer(&escaped);
    return g_strdup_printf("%.*s%%2E%s", (int)stem, escaped, escaped + stem + 1);
}

/* The sequence or folder that a path stands for, or NULL if it is not spelled as a listing would. */
static char *name_of(const Path *path, bool is_folder)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < path->depth; i++) {
        bool is_file = !is_folder && i + 1 == path->depth;
        size_t length = strlen(path->parts[i]);
        if (is_file && !file_kind(path->parts[i], &length))
            return NULL;
        g_autofree char *spelled = g_strndup(path->parts[i], length);
        g_autofree char *part = g_uri_unescape_string(spelled, "/");
        g_autofree char *canonical = part ? escape(part, !is_file) : NULL;
        if (g_strcmp0(canonical, spelled) != 0)
            return NULL;
        g_string_append(g_string_append(name, i ? "/" : ""), part);
    }
    return g_string_free(g_steal_pointer(&name), FALSE);
}

/* For calls that make something. Lookups use name_of, and find nothing under a name that cannot be. */
static char *checked_name(const Path *path, bool is_folder, GError **error)
{
    g_autofree char *name = name_of(path, is_folder);
    if (!name)
        error_set(error, EINVAL,
                  "write %% in a name as %%25, and the dot of a folder named like a file as %%2E");
    return name && sequence_check_name(name, error) ? g_steal_pointer(&name) : NULL;
}

static char *existing_name(const Path *path, bool is_folder, GError **error)
{
    char *name = path->depth ? checked_name(path, is_folder, NULL) : g_strdup("");
    if (!name)
        error_set(error, ENOENT, "no sequence can have this name");
    return name;
}

/* Folders */

typedef struct Lister {
    Listing *listing;
    bool draws;
} Lister;

static void add_file(Listing *listing, const char *stem, const char *suffix)
{
    g_autofree char *name = g_strconcat(stem, suffix, NULL);
    listing_add(listing, name, false);
}

static void add_entry(const char *component, bool is_folder, void *data)
{
    Lister *lister = data;
    g_autofree char *escaped = escape(component, is_folder);
    if (is_folder) {
        listing_add(lister->listing, escaped, true);
        return;
    }
    add_file(lister->listing, escaped, POSITION_SUFFIX);
    if (lister->draws)
        add_file(lister->listing, escaped, IDS_SUFFIX);
}

static bool folder_list(View *view, const Call *call, const Path *path, Listing *listing, GError **error)
{
    Counters *counters = own(view)->counters;
    /* A read-only mount cannot draw, and a copy of it must not trip over that. */
    Lister lister = {listing, !options_flag(own(view)->source->options, "ro")};
    g_autofree char *name = existing_name(path, true, error);
    return name && counters->ops->list(counters, call, name, add_entry, &lister, error);
}

static bool folder_probe(View *view, const Call *call, const Path *path, gint64 *changed, GError **error)
{
    Counters *counters = own(view)->counters;
    g_autofree char *name = existing_name(path, true, error);
    /* The way to ids in reserve must not lead through the store. */
    return name && (!*name || sequences_holds_below(own(view)->sequences, name) ||
                    counters->ops->probe_folder(counters, call, name, changed, error));
}

static bool folder_make(View *view, const Call *call, const Path *path, GError **error)
{
    Counters *counters = own(view)->counters;
    g_autofree char *name = checked_name(path, true, error);
    return name && counters->ops->make_folder(counters, call, name, error);
}

static bool folder_remove(View *view, const Call *call, const Path *path, GError **error)
{
    Counters *counters = own(view)->counters;
    g_autofree char *name = existing_name(path, true, error);
    return name && sequences_may_delete(own(view)->sequences, error) &&
           counters->ops->remove_folder(counters, call, name, error);
}

/* Reading */

static bool position_file_render(View *view, const Call *call, const Path *path, Content *out, GError **error)
{
    Position position;
    g_autofree char *name = existing_name(path, false, error);
    if (!name || !sequences_get(own(view)->sequences, call, name, &position, error))
        return false;
    g_autofree char *text = position_render(&position);
    return content_append(out, text, strlen(text), error);
}

static bool ids_probe(View *view, const Call *call, const Path *path, gint64 *changed, GError **error)
{
    g_autofree char *name = existing_name(path, false, error);
    return name && sequences_probe(own(view)->sequences, call, name, changed, error);
}

typedef struct Draw {
    Stream base;
    Sequences *sequences;
    char *name;
    gint64 count; /* still to be drawn */
    IdPrinter printer;
} Draw;

static bool draw_read(Stream *stream, const Call *call, char *bytes, size_t *length, GError **error)
{
    Draw *draw = (Draw *)stream;
    gint64 first;
    if (draw->count) {
        if (!sequences_draw(draw->sequences, call, draw->name, draw->count, &first, error))
            return false;
        draw->printer = (IdPrinter){.next = first, .end = first + draw->count};
        draw->count = 0;
    }
    *length = id_printer_fill(&draw->printer, bytes, *length);
    return true;
}

static void draw_free(Stream *stream)
{
    g_free(((Draw *)stream)->name);
    g_free(stream);
}

static Stream *open_draw(View *view, const Path *path, gint64 count, GError **error)
{
    char *name = existing_name(path, false, error);
    if (!name)
        return NULL;
    Draw *draw = g_new(Draw, 1);
    *draw = (Draw){{draw_read, draw_free}, own(view)->sequences, name, .count = count};
    return &draw->base;
}

static Stream *ids_open(View *view, const Call *call, const Path *path, GError **error)
{
    (void)call;
    return open_draw(view, path, 1, error);
}

static Stream *counted_open(View *view, const Call *call, const Path *path, GError **error)
{
    (void)call;
    gint64 count;
    if (g_ascii_string_to_signed(strrchr(path->text, '.') + 1, 10, 0, SEQUENCE_MAX_COUNT, &count, NULL))
        return open_draw(view, path, count, error);
    error_set(error, EINVAL, "one draw takes at most %" PRId64 " ids", SEQUENCE_MAX_COUNT);
    return NULL;
}

/* Writing. Nothing is lost when it is based on an old version, so `based_on` is not checked. */

typedef struct Move {
    Intake base;
    Sequences *sequences;
    char *name;
    bool takes_ids;
    GString *text;
    Position wanted;
} Move;

static bool move_parse(Move *move, GError **error)
{
    if (move->takes_ids || !move->text->len)
        return position_parse_ids(move->text->str, move->text->len, &move->wanted, error);
    return position_parse(move->text->str, move->text->len, &move->wanted, error);
}

/* A shell ignores errors at close, so a conflict must show at the write. */
static bool move_feed(Intake *intake, const Call *call, const char *bytes, size_t length, GError **error)
{
    Move *move = (Move *)intake;
    if (move->text->len + length > MAX_INPUT_BYTES)
        return error_fail(error, EFBIG, "a sequence's file takes at most %d bytes", MAX_INPUT_BYTES);
    g_string_append_len(move->text, bytes, (gssize)length);
    g_autoptr(GError) failure = NULL;
    bool would_write;
    if (move_parse(move, &failure))
        return sequences_preview(move->sequences, call, move->name, &move->wanted, &would_write, error);
    if (error_is(failure, ENODATA))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool move_finish(Intake *intake, const Call *call, GError **error)
{
    (void)call;
    return move_parse((Move *)intake, error);
}

static bool move_commit(Intake *intake, const Call *call, Commit *commit, GError **error)
{
    Move *move = (Move *)intake;
    bool wrote;
    if (!move->text->len)
        return sequences_touch(move->sequences, call, move->name, error);
    if (!sequences_advance(move->sequences, call, move->name, &move->wanted, &wrote, error))
        return false;
    commit->writes += wrote;
    return true;
}

static void move_free(Intake *intake)
{
    Move *move = (Move *)intake;
    g_free(move->name);
    g_string_free(move->text, TRUE);
    g_free(move);
}

static Intake *move_begin(View *view, const Call *call, const Path *path, const Writing *writing,
                          GError **error)
{
    (void)call, (void)writing;
    static const IntakeOps ops = {move_feed, move_finish, move_commit, move_free};
    char *name = checked_name(path, false, error);
    if (!name)
        return NULL;
    Move *move = g_new(Move, 1);
    *move = (Move){{&ops},
                   own(view)->sequences,
                   name,
                   g_str_has_suffix(path->text, IDS_SUFFIX),
                   .text = g_string_new(NULL)};
    return &move->base;
}

static bool ids_create(View *view, const Call *call, const Path *path, GError **error)
{
    g_autofree char *name = checked_name(path, false, error);
    return name && sequences_touch(own(view)->sequences, call, name, error);
}

static bool ids_remove(View *view, const Call *call, const Path *path, GError **error)
{
    g_autofree char *name = existing_name(path, false, error);
    return name && sequences_remove(own(view)->sequences, call, name, error);
}

/* Editors and tar unlink a file before they write it, which must not start a sequence again. */
static bool always(View *view)
{
    (void)view;
    return true;
}

static char *twin(View *view, const Path *path)
{
    (void)view;
    const char *file = path->parts[path->depth - 1];
    size_t stem = 0;
    const char *suffix = file_kind(file, &stem) == &ids_kind ? POSITION_SUFFIX : IDS_SUFFIX;
    return g_strdup_printf("%.*s%s", (int)stem, file, suffix);
}

static const Kind folder_kind = {
    .probe = folder_probe,
    .list = folder_list,
    .make = folder_make,
    .remove = folder_remove,
};
static const Kind position_kind = {
    .render = position_file_render,
    .begin = move_begin,
    .unlink_hides = always,
    .twin = twin,
};
static const Kind ids_kind = {
    .probe = ids_probe,
    .open_stream = ids_open,
    .create = ids_create,
    .begin = move_begin,
    .remove = ids_remove,
    .twin = twin,
};
static const Kind counted_kind = {
    .probe = ids_probe,
    .open_stream = counted_open,
};

static const Kind *classify(View *view, const Path *path, bool is_directory)
{
    (void)view;
    size_t stem;
    const Kind *file = path->depth ? file_kind(path->parts[path->depth - 1], &stem) : NULL;
    if (is_directory)
        return file ? NULL : &folder_kind;
    return file;
}

static void view_free(View *view)
{
    sequences_free(own(view)->sequences);
    g_free(view);
}

View *view_sequences_new(Source *source)
{
    static const ViewOps ops = {classify, view_free};
    SequenceView *view = g_new(SequenceView, 1);
    *view = (SequenceView){{.ops = &ops}, source, source->counters, sequences_new(source)};
    return &view->base;
}
