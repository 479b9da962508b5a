#!/usr/bin/env bats
# Sequences in ZooKeeper, seen and disturbed through Curator.

load lib/common
load lib/sequences

setup() {
    common_setup
    fresh_counters zookeeper
}

@test "counters are hive-hilo's, byte for byte" {
    mount_fs "$SOURCE" ids
    touch ids/untouched.seq
    put ids/floor.json '{"lo": 10, "next": 25}'
    assert_equal "$(next_ids plain)" 0
    assert_equal "$(next_ids seeded --lo 300 --seed 327)" 327
    assert_equal "$(curator get "$ZNODE/untouched" get "$ZNODE/plain" get "$ZNODE/seeded" draw "$ZNODE/floor" 10 1)" \
        "ffffffffffffffff 0000000000000000 0000000000000001 $(echo {30..39})"
    reads ids/floor.seq 40
}

@test "the default root is hive-hilo's, and every root finds the same record" {
    local name=${ZNODE#/} hosts=${SOURCE%"$ZNODE"}
    echo "zookeeperaddress=${hosts#zk://}" >udf.properties
    assert_equal "$(SOURCE=zk:// next_ids "$name" --lo 7 -o properties=udf.properties)" 0
    assert_equal "$(SOURCE=$hosts next_ids "$name")" 7
    assert_equal "$(SOURCE=$hosts/sequences next_ids "hl/$name")" 14
}

@test "another client's counter needs its LO, and damage stays with its znode" {
    curator set "$ZNODE/a" 0000000000000015 set "$ZNODE/b" 0000000000000015 set "$ZNODE/short" 0001 \
        set "$ZNODE/huge" 7fffffffffffffff
    mount_fs "$SOURCE" ids
    reads ids/a.json '{"lo": null, "hi": 21}'
    fails_with EINVAL cat ids/a.seq
    assert_contains "$(last_error ids)" 'LO is unknown'
    fails_with EINVAL put ids/a.json '{"next": 9000}'
    sed -i s/null/200/ ids/a.json
    reads ids/a.seq 4400
    echo b.low=100 >udf.properties
    assert_equal "$(next_ids b -o properties=udf.properties)" 2200
    refused 'its LO is 100' next_ids b --lo 200
    refused 'holds 2 bytes' next_ids short --lo 1
    refused '64 bits' next_ids huge --lo 200
}

@test "a counter that goes back, is made anew or is deleted stops every client" {
    local name
    for name in back anew gone; do next_ids "$name" --count 1000 >/dev/null; done
    curator set "$ZNODE/back" 0000000000000001 delete "$ZNODE/anew" set "$ZNODE/anew" 0000000000000009 \
        delete "$ZNODE/gone"
    refused 'went back' next_ids back
    refused 'made anew' next_ids anew --lo 200
    refused 'was deleted' next_ids gone
    mount_fs "$SOURCE" ids
    fails_with ESTALE cat ids/back.seq
    for name in back anew gone; do put "ids/$name.json" '{"lo": 200}'; done
    assert_equal "$(cat ids/{back,anew,gone}.seq | xargs)" '1000 2000 1000'
}

@test "a digest login opens protected znodes, protects new ones, and shows nowhere" {
    curator auth "ids:$TEST_PASSWORD" protect "$ZNODE"
    refused 'ACL denies access' mount_fs "$SOURCE" ids
    local login=zk://ids@${SOURCE#zk://}
    refused 'needs a password' mount_fs "$login" ids
    echo wrong >password
    refused 'ACL denies access' mount_fs "$login" ids password_file=password
    echo "$TEST_PASSWORD" >password
    mount_fs "zk://ids:$TEST_PASSWORD@${SOURCE#zk://}" ids
    assert_equal "$("$CATALOGFS" seq next "$login" deep/a -o password_file=password)" 0
    reads ids/deep/a.seq 200
    refused 'ACL denies access' "$CATALOGFS" seq next "$SOURCE/deep" a
    refute grep -aF "$TEST_PASSWORD" /proc/mounts "/proc/$(mount_status ids .pid)/cmdline" "$(mount_log ids)" \
        ids/.catalogfs/status.json
}

@test "draws use the reserve while ZooKeeper is silent, and resume after it" {
    mount_fs "$SOURCE" ids timeout=1,ttl=0.1
    mkdir ids/eu
    put ids/eu/a.json '{"lo": 10}'
    reads ids/eu/a.seq.6 {0..5}
    eventually json_is ids/eu/a.json .next 20
    freeze_server zookeeper
    fails_with ETIMEDOUT cat ids/eu/a.json
    reads ids/eu/a.seq.14 {6..19}
    fails_with ETIMEDOUT cat ids/eu/a.seq
    refused 'did not answer' next_ids eu/a -o timeout=0.2
    services thaw zookeeper
    eventually cat ids/eu/a.seq
    (($(<ids/eu/a.seq) > 20))
}

@test "a mount outlives its session, and logs in again" {
    curator auth "ids:$TEST_PASSWORD" protect "$ZNODE"
    mount_fs "zk://ids:$TEST_PASSWORD@${SOURCE#zk://}" ids
    put ids/a.json '{"lo": 10}'
    reads ids/a.seq.20 {0..19}
    local pid before
    pid=$(mount_status ids .pid)
    before=$(services sessions zookeeper)
    defer kill -CONT "$pid"
    kill -STOP "$pid"
    sessions_ended() { ! services sessions zookeeper | grep -Fx "$before"; }
    eventually sessions_ended
    kill -CONT "$pid"
    reads ids/a.seq.20 {20..39}
}
