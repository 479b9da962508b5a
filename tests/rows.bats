#!/usr/bin/env bats
# The rules for rows, on any store. $ROW_STORE names a file in tests/row_stores, which defines:
#
#   store_start               sets SOURCE to an empty store
#   store_table DIR COLUMNS   creates a managed table; its first column is the key, if the store has keys
#   store_count TABLE         prints how many rows the store's own client finds in a table of the database `db`
#   STORE_TRAITS              any of: keys (rows are unique by key), typed (rows must fit the columns), nested
#   MOUNT_OPTIONS             optional; they must make the mount list `rows/`, as BSON
#   KEY                       optional; the name of the key in a row, if it is not `id`

load lib/common
load lib/rows
load "row_stores/${ROW_STORE:-mongodb}"

KEY=${KEY:-id}
T=mnt/db/t

setup() {
    common_setup
    store_start
    mount_rows mnt
    mkdir mnt/db
    store_table $T "$(columns id:int name:string)"
}

# mount_rows DIR [OPTION,...]
mount_rows() { mount_fs "$SOURCE" "$1" "ttl=0.2${MOUNT_OPTIONS:+,$MOUNT_OPTIONS}${2:+,$2}"; }
remount_rows() { unmount_fs mnt && mount_rows mnt "$1"; }

has() { [[ " $STORE_TRAITS " == *" $1 "* ]]; }

# people FIRST LAST
people() { seq "$1" "$2" | awk -v key="$KEY" '{ printf "{\"%s\":%d,\"name\":\"person %d\"}\n", key, $1, $1 }'; }

# has_ids DIR ID...: the table must have exactly these rows, in any order.
has_ids() {
    local ids
    ids=$(jq -r ".$KEY" "$1/rows.jsonl") && assert_equal "$(sort -n <<<"$ids" | xargs)" "${*:2}"
}

# bats test_tags=smoke
@test "rows written in each format are read in each format" {
    refute test -e $T/rows.jsonl
    people 1 2 >$T/rows.jsonl
    busybox cat $T/rows.jsonl | sort | diff <(people 1 2) -
    printf '%s,name\r\n3,"a, ""b"""\r\n' "$KEY" >>$T/rows.csv
    assert_equal "$(store_count t)" 3
    assert_equal "$(sort $T/rows.jsonl)" "$(people 1 2)"$'\n''{"'"$KEY"'":3,"name":"a, \"b\""}'
    assert_equal "$(head -n 1 $T/rows.csv)" "$KEY,name"
    assert_equal "$(tail -n +2 $T/rows.csv | sort)" $'1,person 1\n2,person 2\n3,"a, ""b"""'
    assert_equal "$(stat -c %s $T/rows.csv)" "$(wc -c <$T/rows.csv)"
    lists $T rows table.json
    cat $T/rows/* | cmp - $T/rows.bson

    store_table mnt/db/u "$(columns id:int name:string)"
    cp $T/rows.bson mnt/db/u/rows.bson
    has_ids mnt/db/u 1 2 3
}

@test "values of every type, and nulls, survive each format" {
    local types=(id:int b:boolean n:bigint x:double 'd:decimal(20,4)' s:string y:binary day:date t:timestamp) format more=
    has nested && types+=('l:array<string>' 'm:map<string,int>' 'r:struct<a:int,b:array<double>>') &&
        more=',"l":["a",null,""],"m":{"k":1},"r":{"a":null,"b":[0.5]}'
    cat >rows <<END
{"$KEY":1,"b":true,"n":9007199254740991,"x":0.1,"d":{"\$numberDecimal":"-1234567890123456.7890"},"s":"=é, \\"q\\"","y":{"\$binary":{"base64":"AP8=","subType":"00"}},"day":{"\$date":"2024-02-29T00:00:00Z"},"t":{"\$date":"2024-02-29T23:59:59.123Z"}$more}
{"$KEY":2,"b":null,"s":null}
END
    store_table mnt/db/all "$(columns "${types[@]}")"
    cp rows mnt/db/all/rows.jsonl
    jq -c 'with_entries(select(.value != null))' rows >expected
    for format in jsonl bson csv; do
        # CSV has no types of its own.
        [[ $format != csv ]] || has typed || continue
        store_table "mnt/db/$format" "$(columns "${types[@]}")"
        cp "mnt/db/all/rows.$format" "mnt/db/$format/"
        jq -c 'with_entries(select(.value != null))' "mnt/db/$format/rows.jsonl" | sort | diff expected -
    done
}

@test ">> inserts, and > replaces rows only with -o replace" {
    people 1 2 >$T/rows.jsonl
    { people 3 3 && /bin/true && people 4 4; } >>$T/rows.jsonl
    people 7 8 >new
    fails_with EPERM cp new $T/rows.jsonl
    assert_contains "$(last_error mnt)" replace
    has_ids $T 1 2 3 4

    remount_rows replace
    { cat new && people 9 9; } >$T/rows.jsonl
    has_ids $T 7 8 9
    assert_equal "$(store_count t)" 3
    sed -i /person.8/d $T/rows.jsonl
    has_ids $T 7 9
    echo >$T/rows.jsonl
    assert_equal "$(store_count t)" 0
}

@test "a bad row, a cut file and a killed writer change nothing" {
    remount_rows replace
    people 1 2 >$T/rows.jsonl
    { people 3 3000 && echo '{"name": oops}'; } >bad
    fails_with EINVAL add $T/rows.jsonl <bad
    assert_contains "$(last_error mnt)" 'line 2999'
    refute cp bad $T/rows.jsonl
    head -c -3 $T/rows.bson >cut.bson
    refute cp cut.bson $T/rows.bson
    assert_contains "$(last_error mnt)" 'cut short'
    people 3 4 >good
    refute python3 -c 'import os, sys
os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_TRUNC), open("good", "rb").read())
os.kill(os.getpid(), 9)' $T/rows.jsonl
    if has keys; then
        fails_with EEXIST add $T/rows.jsonl < <(people 3 50000 && people 1 1)
        refute put $T/rows.jsonl < <(people 5 6 && people 5 5)
    fi
    if has typed; then
        fails_with EINVAL add $T/rows.jsonl <<<'{"id":2147483648}'
        fails_with EINVAL add $T/rows.jsonl <<<'{"id":5,"nmae":"x"}'
        assert_contains "$(last_error mnt)" nmae
    fi
    has_ids $T 1 2
    assert_equal "$(store_count t)" 2
}

@test "a part loads and updates, never deletes, and is harmless to repeat" {
    people 1 3 >first
    cp first $T/rows/part-00000.jsonl
    local before
    before=$(writes mnt)
    cp first $T/rows/part-00000.jsonl
    assert_equal "$(writes mnt)" "$before"
    { sed 's/person 2/changed/' first && people 4 4; } >$T/rows/part-00000.jsonl
    has_ids $T 1 2 3 4
    assert_equal "$(grep -c changed $T/rows.jsonl)" 1
    rm $T/rows/*
    assert_equal "$(store_count t)" 4
    fails_with EPERM add $T/rows/part-00000.jsonl <first
}

@test "cp -r and rsync copy rows to another table, and rsync then writes nothing" {
    people 1 500 >$T/rows.jsonl
    store_table mnt/db/u "$(columns id:int name:string)"
    store_table mnt/db/v "$(columns id:int name:string)"
    cp -r $T/rows mnt/db/u/
    rsync -a $T/rows/ mnt/db/v/rows/
    diff -r $T/rows mnt/db/u/rows
    diff -r $T/rows mnt/db/v/rows
    assert_equal "$(store_count u) $(store_count v)" '500 500'
    local before
    before=$(writes mnt)
    rsync -a $T/rows/ mnt/db/v/rows/
    assert_equal "$(writes mnt)" "$before"
}

@test "another mount's rows show within the ttl, and make an edit stale" {
    remount_rows replace
    mount_rows other
    people 1 1 >$T/rows.jsonl
    eventually has_ids other/db/t 1
    people 2 2 >extra
    fails_with ESTALE python3 -c 'import subprocess, sys
text = open(sys.argv[1]).read()
subprocess.run("cat extra >>other/db/t/rows.jsonl", shell=True, check=True)
with open(sys.argv[1], "w") as out:
    out.write(text.replace("person", "edited"))' $T/rows.jsonl
    eventually has_ids $T 1 2
}

@test "rows are deleted only by name and with -o allow_delete" {
    people 1 2 >$T/rows.jsonl
    fails_with EPERM rm $T/rows.jsonl
    refute rm -r $T
    assert_equal "$(store_count t)" 2
    remount_rows allow_delete
    rm $T/rows.jsonl
    assert_equal "$(store_count t)" 0
    refute test -e $T/rows.jsonl
    test -e $T/table.json
}

@test "-o rows picks the format of parts, and -o browse shows JSON lines" {
    people 1 2 >$T/rows.jsonl
    remount_rows rows=csv
    assert_equal "$(head -qn 1 $T/rows/*.csv)" "$KEY,name"
    mount_fs "$SOURCE" look browse
    assert_equal "$(sort look/db/t/rows/*.jsonl)" "$(people 1 2)"
    fails_with EROFS add look/db/t/rows.jsonl </dev/null
}
