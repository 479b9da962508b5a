# shellcheck shell=bash
# Looks into and edits the catalog $SOURCE, of the kind $STORE, with the store's own client.

# store_facts: prints what the store holds, sorted, one fact a line:
#   database DB LOCATION           function DB.NAME CLASS
#   table DB.TABLE TYPE LOCATION   partition DB.TABLE FIRST_VALUE LOCATION
#   parameter DB.TABLE KEY VALUE   serde DB.TABLE KEY VALUE
#   column DB.TABLE NAME TYPE      view DB.TABLE ORIGINAL_TEXT
store_facts() {
    local facts
    case ${STORE%%.*} in
    folder | s3 | glue) facts=$(store_records) && facts=$(jq -rf "$TESTS/lib/facts.jq" <<<"$facts") ;;
    *) facts=$(store_sql "$(<"$TESTS/lib/facts.sql")") ;;
    esac || return
    LC_ALL=C sort <<<"$facts"
}

# store_has FACT...
store_has() {
    local facts fact
    facts=$(store_facts) || return
    for fact; do grep -qxF -- "$fact" <<<"$facts" || fail "$STORE lacks: $fact" "$facts" || return; done
}

# store_counts PATTERN COUNT: that many facts must match the extended regular expression.
store_counts() {
    local facts
    facts=$(store_facts) || return
    (($(grep -cE -- "$1" <<<"$facts") == $2)) || fail "$STORE should have $2 of: $1" "$facts"
}

# store_replace OLD NEW: changes each location of a table or partition, and each column comment, that is OLD.
store_replace() {
    case ${STORE%%.*} in
    folder) staged_files -exec grep -qF "\"$1\"" {} \; -exec sed -i "s|\"$1\"|\"$2\"|g" {} + ;;
    s3 | glue) aws_store replace "$1" "$2" ;;
    *) store_sql "UPDATE \"SDS\" SET \"LOCATION\" = '$2' WHERE \"LOCATION\" = '$1';
                  UPDATE \"COLUMNS_V2\" SET \"COMMENT\" = '$2' WHERE \"COMMENT\" = '$1'" ;;
    esac
}

# store_sql SQL: standard SQL, with quoted names, on a metastore's database.
store_sql() {
    case ${STORE%%.*} in
    postgres) services sql "$STORE" "$SOURCE" <<<"$1" ;;
    mariadb) services sql "$STORE" "$SOURCE" --raw -e "SET sql_mode = 'ANSI'; $1" ;;
    *) services sql "$STORE" --raw -e "SET sql_mode = 'ANSI'; $1" ;;
    esac
}

staged_files() { find "$SOURCE" -name '[._]*' -prune -o -type f \( "$@" \); }

store_records() {
    if [[ $STORE == folder ]]; then staged_files -exec cat {} +; else aws_store records; fi
}

aws_store() {
    need_pip boto3
    "$VENV/bin/python" "$TESTS/clients/aws_store.py" "$SOURCE" "$@"
}
