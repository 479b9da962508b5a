/* Changing the tree: everything but what is written to an open file. Thread-safe; the calls block. */
#pragma once

#include "fs/mount/tree.h"

/* Fills a zeroed node, all but its id. */
bool edit_mkdir(Request *request, const char *path, mode_t mode, Node *node, GError **error);

bool edit_rmdir(Request *request, const char *path, GError **error);
bool edit_unlink(Request *request, const char *path, GError **error);
bool edit_rename(Request *request, const char *from, const char *to, GError **error);

/* These keep `node` up to date. */
bool edit_set_mtime(Request *request, Node *node, gint64 mtime, GError **error);
bool edit_resize(Request *request, Node *node, guint64 size, GError **error);
void edit_set_mode(Node *node, mode_t mode);

/* Calls a kind's `create`, if it has one. */
bool edit_create(Request *request, const char *path, const Kind *kind, GError **error);

/* Fails for the reports, which cannot be changed. */
bool edit_check_path(const char *path, GError **error);
