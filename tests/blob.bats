#!/usr/bin/env bats
# Runs tests/unit/blob_test.c, which covers a local folder by itself, on S3 and on HDFS.

load lib/common

teardown_file() { services stop hdfs; }

blob_test() { BLOB_LOCATION=$SOURCE "${CATALOGFS%/*}/tests/unit/blob_test"; }

@test "blobs keep their rules on S3, and leave no upload open" {
    fresh_store s3
    blob_test
    bucket=$(cut -d/ -f3 <<<"$SOURCE")
    assert_equal "$(services request s3 "$bucket/export/names/a%20b%2Bc/a%20b%2Bc")" 'names/a b+c/a b+c'
    uploads=$(services request s3 "$bucket?uploads=")
    refute grep '<Upload>' <<<"$uploads"
}

@test "blobs keep their rules on HDFS" {
    fresh_store hdfs
    BLOB_OPTIONS=webhdfs=$(services webhdfs hdfs) blob_test
    assert_equal "$(services request hdfs "/${SOURCE##*/}/abandon/file?op=OPEN")" old
}
