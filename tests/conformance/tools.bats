#!/usr/bin/env bats
# The tools that people already know. They differ in how they use a filesystem, not in what they ask of a store.
# bats file_tags=mount

load ../lib/conformance

@test "cp -a copies in and out without a complaint" {
    run -0 cp -a src/sales mnt/
    assert_equal "$output" ''
    run -0 cp -a src/sales mnt/
    assert_equal "$output" ''
    stored sales
    cp -a mnt/sales out
    diff -r src/sales out
}

@test "cp -n adds what is missing and leaves the rest" {
    fill
    cp -r src/sales/. changed
    cp -r changed/customers changed/suppliers
    cp -r changed/customers src/sales/suppliers
    sed -i s/lake-a/lake-b/ changed/orders/*
    # Its status for a skipped file differs between versions of coreutils.
    cp -rn changed/. mnt/sales || true
    assert_equal "$(writes mnt)" 1
    stored sales
}

@test "rsync works in place, with delayed updates and with checksums" {
    local option letter=a next
    for option in --delay-updates:b --inplace:c '--inplace --no-whole-file:d' --checksum:e --delay-updates:f; do
        next=${option#*:}
        sed -i "s/lake-$letter/lake-$next/" src/sales/database.json src/sales/*/*
        letter=$next
        # shellcheck disable=SC2086 # One or two options.
        rsync -aI ${option%:*} src/sales mnt/
        diff -r src/sales mnt/sales
    done
    assert_equal "$(mount_status mnt '.scratch + .spool | length')" 0
    stored sales
}

@test "tar packs, unpacks, and unpacks over what is there" {
    tar -C src -cf in.tar sales
    tar -C mnt -xf in.tar
    stored sales
    tar -C mnt -cf out.tar sales
    sed -i s/lake-a/lake-b/ "$TABLE" "$PARTITIONS"
    tar -C mnt -xf out.tar
    stored sales
}

@test "sed -i moves a database to another bucket" {
    fill
    sed -i s/lake-a/lake-house/ {src,mnt}/sales/database.json {src,mnt}/sales/*/*.json*
    assert_equal "$(writes mnt)" 6
    stored sales
}

@test "vim saves, whichever way it keeps its backup" {
    fill
    local copy
    for copy in yes no auto; do
        vim -u NONE -i NONE -N -es -c "set writebackup backupcopy=$copy backupskip= updatecount=200 directory=." \
            -c "edit $TABLE" -c "%s/order id/& $copy/" -c write -c '%s/order id/& again/' -c wq </dev/null
    done
    lists "$ORDERS" partitions.jsonl table.json
    remount
    json_is "$TABLE" '.storageDescriptor.columns[0].comment' 'order id again auto again no again yes'
}

@test "> and >> work from bash, dash and busybox" {
    fill
    local shell
    for shell in bash dash 'busybox sh'; do
        $shell -ec "echo '{\"values\": [\"${shell% *}\", \"1\"]}' >>$PARTITIONS
            printf '%s\n' '{\"values\": [\"${shell% *}\", \"2\"]}' >$PARTITIONS
            sed 's/order id/${shell% *}/' src/sales/orders/table.json >$TABLE"
        json_is "$TABLE" '.storageDescriptor.columns[0].comment' "${shell% *}"
    done
    remount
    partitions_are "$ALL_THREE" bash/1 bash/2 busybox/1 busybox/2 dash/1 dash/2
}

@test "busybox cp -r copies a database" {
    busybox cp -r src/sales mnt/
    stored sales
}

# Each program below moves the table to lake-b and appends the partitions a/1 and then b/1. It
# leaves the last file open when it exits.
program_worked() {
    remount
    json_is "$TABLE" .storageDescriptor.location s3://lake-b/orders
    partitions_are "$ALL_THREE" a/1 b/1
}

@test "Python reads, writes and appends" {
    fill
    python3 - "$TABLE" "$PARTITIONS" <<'END'
import os, pathlib, sys
table = pathlib.Path(sys.argv[1])
table.write_text(table.read_text().replace("lake-a", "lake-c"))
table.write_text(table.read_text().replace("lake-c", "lake-b"))
with open(sys.argv[2], "a") as file:
    print('{"values": ["a", "1"]}', file=file)
os.write(os.open(sys.argv[2], os.O_WRONLY | os.O_APPEND), b'{"values": ["b", "1"]}\n')
END
    program_worked
}

@test "Node, which writes and closes on different threads, reads, writes and appends" {
    fill
    node - "$TABLE" "$PARTITIONS" <<'END'
const fs = require("fs");
const [table, partitions] = process.argv.slice(2);
(async () => {
    await fs.promises.writeFile(table, (await fs.promises.readFile(table, "utf8")).replace("lake-a", "lake-b"));
    await fs.promises.appendFile(partitions, '{"values": ["a", "1"]}\n');
    fs.write(fs.openSync(partitions, "a"), '{"values": ["b", "1"]}\n', () => process.exit(0));
})();
END
    program_worked
}

@test "Java reads, writes and appends" {
    fill
    cat >Edit.java <<'END'
import java.io.FileOutputStream;
import java.nio.file.*;

public class Edit {
    public static void main(String[] paths) throws Exception {
        Path table = Path.of(paths[0]);
        Files.writeString(table, Files.readString(table).replace("lake-a", "lake-b"));
        Files.writeString(Path.of(paths[1]), "{\"values\": [\"a\", \"1\"]}\n", StandardOpenOption.APPEND);
        new FileOutputStream(paths[1], true).write("{\"values\": [\"b\", \"1\"]}\n".getBytes());
    }
}
END
    need_java
    java "${JAVA_FLAGS[@]}" Edit.java "$TABLE" "$PARTITIONS"
    program_worked
}

backup() {
    GIT_CONFIG_GLOBAL=/dev/null git --git-dir="$PWD/backup.git" --work-tree="$PWD/mnt" \
        -c user.name=test -c user.email=test@example.com "$@"
}

@test "git backs a mount up, sees a change of the same length, and restores it" {
    fill allow_delete
    git init -q --bare backup.git
    backup add sales
    backup commit -qm backup
    assert_equal "$(backup status --porcelain sales)" ''
    store_replace s3://lake-a/orders s3://lake-b/orders
    eventually grep lake-b "$TABLE"
    assert_equal "$(backup status --porcelain sales)" ' M sales/orders/table.json'
    backup checkout -q -- sales
    diff -r src/sales mnt/sales
    rm -r mnt/sales
    backup checkout -q -- sales
    stored sales
}

@test "a database's files can be restored in any order" {
    local seed file
    for seed in 1 2 3 4 5 6; do
        for file in $(cd src/sales && find . -type f | sort | shuf --random-source=<(sha512sum <<<"$seed")); do
            mkdir -p "mnt/order$seed/${file%/*}"
            cp "src/sales/$file" "mnt/order$seed/$file"
        done
    done
    remount
    for seed in 1 2 3 4 5 6; do diff -r src/sales "mnt/order$seed"; done
}
