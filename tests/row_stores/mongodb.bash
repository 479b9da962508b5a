# shellcheck shell=bash disable=SC2034
# Collections on a MongoDB mount.

STORE_TRAITS='keys nested'
KEY=_id

store_start() { fresh_store mongodb; }

store_table() { mkdir "$1" && echo '{}' | put "$1/table.json"; }

store_count() { mongo 'print(client.db[sys.argv[1]].count_documents({}))' "$1"; }
