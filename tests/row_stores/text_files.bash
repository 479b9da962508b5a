# shellcheck shell=bash disable=SC2034
# A catalog's tables of Hive text in a local folder.

load lib/row_files

STORE_TRAITS='nested typed'
MOUNT_OPTIONS=rows=bson

store_start() { fresh_store folder && mkdir lake; }

store_table() { file_table "$1" text "file:$PWD/lake/${1##*/}" "$2"; }

store_count() { find lake -path "lake/$1/[!._]*" -exec cat {} + | wc -l; }
