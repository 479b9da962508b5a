#include "fs/mount/content.h"

#include "backends/model/files.h"

#include <string.h>
#include <xxhash.h>

/* The bytes are kept as blocks of steps. A step is a header and its bytes, or a header alone that repeats the
 * block's last piece. Each block stands alone, so a read starts at the block that holds its offset. */
enum {
    BLOCK_BYTES = 128 << 10, /* of the file, not of the steps */
    SHORTEST_PIECE = 64,
    PACE_BYTES = 1 << 20,
};

typedef enum StepKind { STEP_BYTES, STEP_PIECE, STEP_REPEAT } StepKind;

typedef struct Step {
    guint32 length : 30;
    guint32 kind : 2;
} Step;

typedef struct Block {
    guint64 end;        /* in the file */
    guint64 stored_end; /* among the steps */
} Block;

struct Content {
    /* The writer's. */
    GString *open_block;
    size_t open_bytes;
    size_t piece_at, piece_length; /* in `open_block`; the length is 0 if it has no piece */
    XXH3_state_t *hasher;

    GMutex lock;
    GCond changed;
    /* The rest is guarded by `lock`. */
    GArray *blocks;
    GString *memory; /* the steps, until they outgrow it */
    Fd fd;
    Block total;
    guint64 hash;
    guint64 wanted; /* G_MAXUINT64 unless paced */
    bool ended, abandoned;
    GError *failure;
};

Content *content_new(void)
{
    Content *content = g_atomic_rc_box_new0(Content);
    content->open_block = g_string_new(NULL);
    content->hasher = XXH3_createState();
    XXH3_64bits_reset(content->hasher);
    content->blocks = g_array_new(FALSE, FALSE, sizeof(Block));
    content->memory = g_string_new(NULL);
    content->fd = -1;
    content->wanted = G_MAXUINT64;
    return content;
}

Content *content_ref(Content *content)
{
    return content ? g_atomic_rc_box_acquire(content) : NULL;
}

static void text_free(GString *text)
{
    if (text)
        g_string_free(text, TRUE);
}

static void content_clear(void *data)
{
    Content *content = data;
    text_free(content->open_block);
    XXH3_freeState(content->hasher);
    g_mutex_clear(&content->lock);
    g_cond_clear(&content->changed);
    g_array_unref(content->blocks);
    text_free(content->memory);
    files_close(content->fd);
    g_clear_error(&content->failure);
}

void content_unref(Content *content)
{
    if (content)
        g_atomic_rc_box_release_full(content, content_clear);
}

static bool store_steps(Content *content, const GString *steps, GError **error)
{
    if (content->memory && content->memory->len + steps->len < CONTENT_MEMORY_BYTES) {
        g_string_append_len(content->memory, steps->str, (gssize)steps->len);
        return true;
    }
    if (content->fd < 0 && (content->fd = files_temporary(error)) < 0)
        return false;
    if (content->memory && !files_write_at(content->fd, content->memory->str, content->memory->len, 0, error))
        return false;
    g_clear_pointer(&content->memory, text_free);
    return files_write_at(content->fd, steps->str, steps->len, (off_t)content->total.stored_end, error);
}

static bool close_block(Content *content, bool wait, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&content->lock);
    if (!store_steps(content, content->open_block, error))
        return false;
    content->total.end += content->open_bytes;
    content->total.stored_end += content->open_block->len;
    g_array_append_val(content->blocks, content->total);
    g_string_truncate(content->open_block, 0);
    content->open_bytes = content->piece_length = 0;
    g_cond_broadcast(&content->changed);
    while (wait && !content->abandoned && content->total.end > content->wanted &&
           content->total.end - content->wanted > PACE_BYTES)
        g_cond_wait(&content->changed, &content->lock);
    return !content->abandoned || error_fail(error, ECANCELED, "nobody reads the file any more");
}

static bool add_step(Content *content, StepKind kind, const char *bytes, size_t length, GError **error)
{
    XXH3_64bits_update(content->hasher, bytes, length);
    g_string_append_len(content->open_block, (const char *)&(Step){(guint32)length, kind}, sizeof(Step));
    if (kind == STEP_PIECE) {
        content->piece_at = content->open_block->len;
        content->piece_length = length;
    }
    if (kind != STEP_REPEAT)
        g_string_append_len(content->open_block, bytes, (gssize)length);
    content->open_bytes += length;
    return content->open_bytes < BLOCK_BYTES || close_block(content, true, error);
}

bool content_append(Content *content, const char *bytes, size_t length, GError **error)
{
    for (size_t done = 0; done < length; done += BLOCK_BYTES)
        if (!add_step(content, STEP_BYTES, bytes + done, MIN(length - done, BLOCK_BYTES), error))
            return false;
    return true;
}

bool content_append_piece(Content *content, const char *bytes, size_t length, GError **error)
{
    if (length < SHORTEST_PIECE || length > BLOCK_BYTES)
        return content_append(content, bytes, length, error);
    bool repeats = length == content->piece_length &&
                   memcmp(content->open_block->str + content->piece_at, bytes, length) == 0;
    return add_step(content, repeats ? STEP_REPEAT : STEP_PIECE, bytes, length, error);
}

void content_end(Content *content, const GError *failure)
{
    GError *own = failure ? g_error_copy(failure) : NULL;
    if (content->open_bytes > 0)
        close_block(content, false, own ? NULL : &own);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&content->lock);
    content->failure = own;
    content->hash = XXH3_64bits_digest(content->hasher);
    content->ended = true;
    g_clear_pointer(&content->open_block, text_free);
    g_clear_pointer(&content->hasher, XXH3_freeState);
    g_cond_broadcast(&content->changed);
}

void content_pace(Content *content)
{
    content->wanted = 0;
}

void content_abandon(Content *content)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&content->lock);
    content->abandoned = true;
    g_cond_broadcast(&content->changed);
}

/* With the lock held: waits until the byte at `offset` is there, or the file has ended well before it. */
static bool await_byte(Content *content, const Call *call, guint64 offset, GError **error)
{
    if (offset > content->wanted) {
        content->wanted = offset;
        g_cond_broadcast(&content->changed);
    }
    while (offset >= content->total.end && !content->ended)
        if (!call_wait_cond(call, &content->changed, &content->lock, error))
            return false;
    if (offset < content->total.end || !content->failure)
        return true;
    g_propagate_error(error, g_error_copy(content->failure));
    return false;
}

bool content_fingerprint(Content *content, const Call *call, Fingerprint *fingerprint, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&content->lock);
    if (!await_byte(content, call, G_MAXUINT64, error))
        return false;
    *fingerprint = (Fingerprint){content->total.end, content->hash};
    return true;
}

static guint find_block(const Content *content, guint64 offset)
{
    guint low = 0;
    for (guint high = content->blocks->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(content->blocks, Block, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Copies out at most `room` of a block's bytes after the first `skip`, and gives how many. */
static size_t expand(const char *steps, size_t stored, size_t skip, char *out, size_t room)
{
    const char *piece = steps;
    size_t done = 0;
    for (const char *at = steps; at < steps + stored && done < room;) {
        Step step;
        memcpy(&step, at, sizeof step);
        at += sizeof step;
        const char *bytes = step.kind == STEP_REPEAT ? piece : at;
        if (step.kind == STEP_PIECE)
            piece = at;
        if (step.kind != STEP_REPEAT)
            at += step.length;
        size_t skipped = MIN(skip, (size_t)step.length);
        size_t count = MIN(step.length - skipped, room - done);
        memcpy(out + done, bytes + skipped, count);
        skip -= skipped;
        done += count;
    }
    return done;
}

bool content_read(Content *content, const Call *call, guint64 offset, char *bytes, size_t *length,
                  GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&content->lock);
    if (*length > 0 && !await_byte(content, call, offset + *length - 1, error))
        return false;
    size_t done = 0;
    for (guint i = find_block(content, offset); i < content->blocks->len && done < *length; i++) {
        Block before = i > 0 ? g_array_index(content->blocks, Block, i - 1) : (Block){0};
        size_t stored = g_array_index(content->blocks, Block, i).stored_end - before.stored_end;
        g_autofree char *loaded = content->memory ? NULL : g_malloc(stored);
        if (loaded && !files_read_at(content->fd, loaded, stored, (off_t)before.stored_end, error))
            return false;
        done += expand(loaded ? loaded : content->memory->str + before.stored_end, stored,
                       offset + done - before.end, bytes + done, *length - done);
    }
    *length = done;
    return true;
}

guint64 content_footprint(Content *content)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&content->lock);
    return content->total.stored_end;
}
