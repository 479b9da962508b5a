"""`mongo_fixture.py fill|facts URI`: fills a MongoDB server, or prints what a copy of it must keep."""

import datetime
import struct
import sys
import uuid

import bson
import pymongo
from bson.raw_bson import RawBSONDocument


def raw(*fields):
    """A document from (type, name, bytes), for the types that pymongo does not write."""
    body = b"".join(bytes([kind]) + name.encode() + b"\0" + value for kind, name, value in fields)
    return RawBSONDocument(struct.pack("<i", len(body) + 5) + body + b"\0")


def text(value):
    return struct.pack("<i", len(value) + 1) + value + b"\0"


def every_type():
    values = [
        *(0, -(2**31), bson.Int64(1), bson.Int64(2**40), bson.Int64(-(2**63)), bson.Int64(2**53 + 1)),
        *(
            1.0,
            -0.0,
            0.1,
            1e300,
            5e-324,
            1 / 3,
            float("inf"),
            bson.Decimal128("1.10"),
            bson.Decimal128("-1E+6000"),
        ),
        *("", 'é😀\0\n"\\', True, None, [], {}, [1, [2.0, {"a": None}]], {"b": 1, "a": 2}),
        *(
            b"",
            b"\0\xff",
            bson.Binary(b"old", 2),
            bson.Binary.from_uuid(uuid.UUID(int=7)),
            bson.Binary(b"x", 128),
        ),
        *(datetime.datetime(2024, 2, 29, 1, 2, 3, 4000), bson.DatetimeMS(-1), bson.DatetimeMS(2**62)),
        *(bson.ObjectId(b"twelve bytes"), bson.Timestamp(1, 2), bson.Regex("^a b", "im"), bson.DBRef("c", 1)),
        *(bson.Code("f()"), bson.Code("g()", {"n": bson.Int64(1)}), bson.MinKey(), bson.MaxKey()),
    ]
    documents = [{"_id": number, "v": value} for number, value in enumerate(values)]
    for number, (kind, value) in enumerate(
        [(6, b""), (14, text(b"symbol")), (12, text(b"a.b") + b"twelve bytes")]
    ):
        documents.append(raw((16, "_id", struct.pack("<i", 100 + number)), (kind, "v", value)))
    return documents


def fill(db):
    db.types.insert_many(every_type())
    db.odd.insert_many([{"_id": 1, "v": {"$date": "a field"}, "a.b": 1}, {"_id": 2, "": float("nan")}])
    db.create_collection("users", validator={"age": {"$gte": 0}}, collation={"locale": "fr", "strength": 2})
    db.users.insert_many(
        {"_id": bson.ObjectId(b"%012d" % n), "userName": f"user {n}", "age": n, "addr": {"City": "Oslo"}}
        for n in range(300)
    )
    db.users.create_index([("userName", -1), ("age", 1)], unique=True)
    db.users.create_index("age", sparse=True, collation={"locale": "simple"})
    db.users.create_index("seen", expireAfterSeconds=0, partialFilterExpression={"age": {"$gt": 5}})
    db.types.create_index([("note", "text")], weights={"note": 3})
    db.create_collection("log", capped=True, size=65536)
    db.log.insert_many({"_id": key} for key in (3, 1, 2))
    db.create_collection("clustered", clusteredIndex={"key": {"_id": 1}, "unique": True})
    db.clustered.insert_many({"_id": key} for key in ("b", "a"))
    db.create_collection("empty")
    db["a/b %"].insert_one({"_id": {"z": 1, "a": 2}})
    db.create_collection(
        "adults",
        viewOn="users",
        pipeline=[{"$sort": {"userName": 1, "age": -1}}],
        collation={"locale": "fr", "strength": 2},
    )


def facts(db):
    print(db.command("dbHash")["md5"])
    for entry in sorted(db.list_collections(), key=lambda entry: entry["name"]):
        indexes = [] if entry["type"] == "view" else db[entry["name"]].list_indexes()
        print(
            entry["name"],
            entry["options"],
            sorted((index["name"], sorted(index.items())) for index in indexes),
        )


if __name__ == "__main__":
    {"fill": fill, "facts": facts}[sys.argv[1]](pymongo.MongoClient(sys.argv[2]).shop)
