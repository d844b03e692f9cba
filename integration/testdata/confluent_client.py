"""Confluent's serializers, for confluent_test.go.

Usage: confluent_client.py write|read avro|protobuf|json-schema REGISTRY_URL TOPIC

A record is a line with its key and its value in hexadecimal. write prints two
orders. read prints each record of its input as JSON.
"""

import json
import sys
import tempfile
import uuid
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
)
from confluent_kafka.serialization import MessageField, SerializationContext

AT = datetime(2025, 3, 10, 10, 0, 5, 123000, UTC)
BIG = 2**53 + 1

# A serializer and what to give it: for the keys, and for the values.
Side = tuple[Callable[[Any, SerializationContext], bytes], list[Any]]


def avro_record(name: str, **fields: object) -> str:
    listed = [{"name": key, "type": kind} for key, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": listed})


def avro_orders(registry: SchemaRegistryClient) -> tuple[Side, Side]:
    from confluent_kafka.schema_registry.avro import AvroSerializer

    place = avro_record("geo.Place", city="string")
    registry.register_schema("place", Schema(place, "AVRO"))
    order = avro_record(
        "shop.Order",
        id="long",
        at={"type": "long", "logicalType": "timestamp-micros"},
        total={"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2},
        state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
        note=["null", "string"],
        tags={"type": "array", "items": "string"},
        counts={"type": "map", "values": "int"},
        place="geo.Place",
        weight="float",
        day={"type": "int", "logicalType": "date"},
        trace={"type": "string", "logicalType": "uuid"},
        blob="bytes",
    )
    rest = {"at": AT, "weight": 0.1, "day": date(2025, 3, 10), "trace": uuid.UUID(int=7), "blob": b"\xff\x00"}
    orders = [
        {"id": BIG, "total": Decimal("-12.50"), "state": "PAID", "note": "größe", "tags": ["a", "b"], "counts": {"x": 1}, "place": {"city": "Oslo"}},
        {"id": 0, "total": Decimal("0.00"), "state": "NEW", "note": None, "tags": [], "counts": {}, "place": {"city": ""}},
    ]
    values = AvroSerializer(registry, Schema(order, "AVRO", [SchemaReference("geo.Place", "place", 1)]))
    keys = AvroSerializer(registry, avro_record("shop.Key", shop="string"))
    return (keys, [{"shop": "north"}, {"shop": "south"}]), (values, [o | rest for o in orders])


PLACE_PROTO = 'syntax = "proto3"; package geo; message Place { string city = 1; }'
ORDER_PROTO = """syntax = "proto3"; package shop;
import "geo/place.proto"; import "google/protobuf/timestamp.proto"; import "google/type/date.proto";
import "confluent/meta.proto"; import "confluent/type/decimal.proto";
message Key { string shop = 1; }
message Events {
  map<string, string> counted_among_the_indexes = 1;
  message Refund {}
  message Order {
    enum State { NEW = 0; PAID = 1; }
    int64 id = 1;
    google.protobuf.Timestamp at = 2;
    confluent.type.Decimal total = 3 [(confluent.field_meta) = {params: [{key: "precision", value: "10"}, {key: "scale", value: "2"}]}];
    State state = 4;
    optional string note = 5;
    repeated string tags = 6;
    map<string, sint32> counts = 7;
    geo.Place place = 8;
    float weight = 9;
    google.type.Date day = 10;
    string trace = 11;
    bytes blob = 12;
  }
}"""


def drop_json_names(messages: Any) -> None:
    """Leaves descriptors as generated modules have them."""
    for message in messages:
        for field in message.field:
            field.ClearField("json_name")
        drop_json_names(message.nested_type)


def compile_protos(files: dict[str, str]) -> Any:
    """Returns the last file's descriptor, from Google's compiler and Confluent's own types."""
    from confluent_kafka.schema_registry.confluent import meta_pb2
    from confluent_kafka.schema_registry.confluent.type import decimal_pb2
    from google.protobuf import (
        descriptor_pb2,
        descriptor_pool,
        duration_pb2,
        timestamp_pb2,
    )
    from google.type import date_pb2
    from grpc_tools import protoc

    known = descriptor_pb2.FileDescriptorSet()
    for module in descriptor_pb2, duration_pb2, timestamp_pb2, date_pb2, meta_pb2, decimal_pb2:
        known.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "known").write_bytes(known.SerializeToString())
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        flags = [f"-I{folder}", f"--descriptor_set_in={folder}/known", f"--descriptor_set_out={folder}/out"]
        if protoc.main(["protoc", *flags, *files]) != 0:
            sys.exit("protoc refused the schema")
        compiled = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes())
    for file in compiled.file:
        drop_json_names(file.message_type)
    return [descriptor_pool.Default().AddSerializedFile(f.SerializeToString()) for f in compiled.file][-1]


def protobuf_orders(registry: SchemaRegistryClient) -> tuple[Side, Side]:
    from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
    from google.protobuf.message_factory import GetMessageClass

    messages = compile_protos({"geo/place.proto": PLACE_PROTO, "order.proto": ORDER_PROTO}).message_types_by_name
    key, order = GetMessageClass(messages["Key"]), GetMessageClass(messages["Events"].nested_types_by_name["Order"])
    rest = {"at": AT, "weight": 0.1, "day": {"year": 2025, "month": 3, "day": 10}, "trace": str(uuid.UUID(int=7)), "blob": b"\xff\x00"}
    total = {"value": (-1250).to_bytes(2, signed=True), "precision": 10, "scale": 2}
    orders = [
        order(id=BIG, total=total, state="PAID", note="größe", tags=["a", "b"], counts={"x": 1}, place={"city": "Oslo"}, **rest),
        order(total=total | {"value": b"\x00"}, place={}, **rest),
    ]
    return (ProtobufSerializer(key, registry), [key(shop="north"), key(shop="south")]), (ProtobufSerializer(order, registry), orders)


def json_object(title: str, **properties: object) -> str:
    return json.dumps({"title": title, "type": "object", "properties": properties})


def json_orders(registry: SchemaRegistryClient) -> tuple[Side, Side]:
    from confluent_kafka.schema_registry.json_schema import JSONSerializer

    text = {"type": "string"}
    registry.register_schema("place", Schema(json_object("Place", city=text), "JSON"))
    order = json_object(
        "Order",
        id={"type": "integer"},
        at=text | {"format": "date-time"},
        note={"type": ["string", "null"]},
        tags={"type": "array", "items": text},
        place={"$ref": "place.json"},
        weight={"type": "number"},
    )
    rest = {"at": AT.isoformat(), "weight": 0.1}
    orders = [
        {"id": BIG, "note": "größe", "tags": ["a", "b"], "place": {"city": "Oslo"}},
        {"id": 0, "note": None, "tags": [], "place": {"city": ""}},
    ]
    values = JSONSerializer(Schema(order, "JSON", [SchemaReference("place.json", "place", 1)]), registry)
    keys = JSONSerializer(json_object("Key", shop=text), registry)
    return (keys, [{"shop": "north"}, {"shop": "south"}]), (values, [o | rest for o in orders])


def plain(v: Any) -> Any:
    """Returns a Protobuf value as the Avro deserializer would give it."""
    from confluent_kafka.schema_registry.common.protobuf import protobuf_to_decimal

    if hasattr(v, "DESCRIPTOR"):
        if v.DESCRIPTOR.name == "Timestamp":
            return v.ToDatetime(UTC)
        if v.DESCRIPTOR.name == "Decimal":
            return protobuf_to_decimal(v)
        fields = v.DESCRIPTOR.fields
        return {f.name: None if f.has_presence and not v.HasField(f.name) else plain(getattr(v, f.name)) for f in fields}
    if hasattr(v, "items"):
        return {key: plain(item) for key, item in v.items()}
    return [plain(item) for item in v] if hasattr(v, "extend") else v


def deserializer(kind: str, registry: SchemaRegistryClient, sample: bytes) -> Callable[[bytes, SerializationContext], Any]:
    if kind == "avro":
        from confluent_kafka.schema_registry.avro import AvroDeserializer

        return AvroDeserializer(registry)
    if kind == "json-schema":
        from confluent_kafka.schema_registry.json_schema import JSONDeserializer

        return JSONDeserializer(None, schema_registry_client=registry)
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
    from google.protobuf.message_factory import GetMessageClass

    # Given the registry, the deserializer would ask it for a descriptor, which the mock cannot make.
    schema_id = int.from_bytes(sample[1:5])
    file = compile_protos({f"{schema_id}.proto": registry.get_schema(schema_id).schema_str})
    read = ProtobufDeserializer(GetMessageClass(next(iter(file.message_types_by_name.values()))))
    return lambda data, context: plain(read(data, context))


def main(verb: str, kind: str, url: str, topic: str) -> None:
    registry = SchemaRegistryClient({"url": url})
    contexts = [SerializationContext(topic, field) for field in (MessageField.KEY, MessageField.VALUE)]
    if verb == "write":
        sides = {"avro": avro_orders, "protobuf": protobuf_orders, "json-schema": json_orders}[kind](registry)
        for i in range(2):
            print(*(write(items[i], context).hex() for (write, items), context in zip(sides, contexts, strict=True)))
        return
    records = [[bytes.fromhex(part) for part in line.split()] for line in sys.stdin]
    readers = [deserializer(kind, registry, part) for part in records[0]]
    for record in records:
        parts = [read(part, context) for read, part, context in zip(readers, record, contexts, strict=True)]
        print(json.dumps(parts, default=repr, sort_keys=True, ensure_ascii=False, separators=(",", ":")))


if __name__ == "__main__":
    main(*sys.argv[1:])
