"""Writes Parquet files with pyarrow and DuckDB into a folder, each beside what reading it must give.

NAME.jsonl has the rows, worked out here from the values and not from the file. NAME.refused has part of the error.
"""

import base64
import datetime
import decimal
import json
import math
import os
import random
import sys
import uuid

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.parquet import encryption

os.chdir(sys.argv[1])
decimal.getcontext().prec = 100
dice = random.Random(1)
D = decimal.Decimal
ROWS = 300


def spell(v):
    if isinstance(v, dict):
        return "{" + ",".join(json.dumps(k) + ":" + spell(x) for k, x in v.items()) + "}"
    if isinstance(v, list):
        return "[" + ",".join(map(spell, v)) + "]"
    if isinstance(v, float) and not math.isfinite(v):
        return '"' + json.dumps(v) + '"'
    return format(v, "f") if isinstance(v, D) else json.dumps(v)


def expect(name, rows):
    with open(name + ".jsonl", "w") as out:
        out.writelines(spell(row) + "\n" for row in rows)


def refuse(name, text):
    with open(name + ".refused", "w") as out:
        out.write(text)


def clock(nanos):
    seconds, fraction = divmod(nanos, 10**9)
    digits = f"{fraction:09d}"
    digits = digits[:3] if digits[3:] == "000000" else digits[:6] if digits[6:] == "000" else digits
    return (datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)).isoformat() + "." + digits


# A kind is an Arrow type, and a function that draws a value and what it must be read as.
def kind(type, draw, read=lambda v: v):
    return type, lambda: (v := draw(), read(v))


def whole(type, low, high, read=lambda v: v):
    return kind(type, lambda: dice.choice([low, high, 0, dice.randint(low, high), dice.randint(low, high)]), read)


def exact(type, read=lambda v: v):
    most = 10**type.precision - 1
    return kind(type, lambda: D(dice.choice([most, -most, -1, dice.randint(-most, most)])).scaleb(-type.scale), read)


def nullable(k):
    return k[0], lambda: (None, None) if dice.random() < 0.2 else k[1]()


def array(k):
    def draw():
        items = [nullable(k)[1]() for _ in range(dice.choice([0, 1, 2, 5]))]
        return [v for v, _ in items], [r for _, r in items]

    return pa.list_(k[0]), draw


def struct(**fields):
    def draw():
        items = {name: nullable(k)[1]() for name, k in fields.items()}
        return {n: v for n, (v, _) in items.items()}, {n: r for n, (_, r) in items.items()}

    return pa.struct([(name, k[0]) for name, k in fields.items()]), draw


def mapping(key_type, key, k):
    def draw():
        items = {key(i): nullable(k)[1]() for i in range(dice.randint(0, 3))}
        return [(n, v) for n, (v, _) in items.items()], {str(n): r for n, (_, r) in items.items()}

    return pa.map_(key_type, k[0]), draw


text = kind(pa.string(), lambda: dice.choice(["", "naïve 日本", 'a"b\\c\n\x00', f"prefix{dice.randrange(400)}"]))
long = whole(pa.int64(), -(2**63), 2**63 - 1)
short = whole(pa.int32(), -(2**31), 2**31 - 1)
double = kind(pa.float64(), lambda: dice.choice([math.nan, math.inf, -math.inf, 5e-324, 1e300, 2.0**62, dice.uniform(-9, 9)]))
single = kind(pa.float32(), lambda: dice.choice([0.1, 3.14, -1e-10, 1e30, 16777216.0]))
flag = kind(pa.bool_(), lambda: dice.random() < 0.5)
money = exact(pa.decimal128(38, 10))
units = {"ms": 10**6, "us": 10**3, "ns": 1}
instants = {
    unit + zone: whole(pa.timestamp(unit, "UTC" if zone else None), -(4 * 10**18) // n, 4 * 10**18 // n, lambda v, n=n, z=zone: clock(v * n) + z)
    for unit, n in units.items()
    for zone in ("", "Z")
}
nested = {
    "numbers": array(long),
    "grid": array(array(text)),
    "place": struct(city=text, at=struct(x=double, y=flag), tags=array(short)),
    "lines": array(struct(price=money)),
    "attributes": mapping(pa.string(), lambda i: f"k{i}", array(struct(a=short, b=text))),
    "by_number": mapping(pa.int32(), lambda i: i, text),
}
everything = dict(
    text=text, long=long, short=short, double=double, single=single, flag=flag, money=money,
    tiny=whole(pa.int8(), -128, 127), unsigned=whole(pa.uint32(), 0, 2**32 - 1), huge=whole(pa.uint64(), 0, 2**64 - 1),
    cents=exact(pa.decimal128(9, 2)), units=exact(pa.decimal128(18, 0)), vast=exact(pa.decimal256(60, 5), lambda v: format(v, "f")),
    day=whole(pa.date32(), -700000, 2900000, lambda v: clock(v * 86400 * 10**9)[:10]),
    time_ms=whole(pa.time32("ms"), 0, 86399999, lambda v: clock(v * 10**6)[11:]),
    time_ns=whole(pa.time64("ns"), 0, 86399999999999, lambda v: clock(v)[11:]),
    id=kind(pa.uuid(), lambda: dice.randbytes(16), lambda v: str(uuid.UUID(bytes=v))),
    doc=kind(pa.json_(), lambda: f'{{"a":\n [1, {dice.randrange(9)}]}}', json.loads),
    blob=kind(pa.binary(), lambda: dice.choice([b"old string", b"\xff\x00"]), lambda v: "\\xff00" if v[0] == 255 else v.decode()),
    nothing=kind(pa.null(), lambda: None),
    **instants, **nested,
)


def write(name, kinds, required=False, **options):
    drawn = {column: [(k if required else nullable(k))[1]() for _ in range(ROWS)] for column, k in kinds.items()}
    schema = pa.schema([pa.field(column, k[0], not required) for column, k in kinds.items()])
    table = pa.table([pa.array([v for v, _ in drawn[column]], k[0]) for column, k in kinds.items()], schema=schema)
    pq.write_table(table, name + ".parquet", **{"row_group_size": 170, "data_page_size": 300, "write_batch_size": 37, **options})
    rows = [{column: drawn[column][i][1] for column in kinds} for i in range(ROWS)]
    expect(name, rows)
    return table, rows


plain = {"text": text, "long": long, "short": short, "double": double, "single": single, "flag": flag, "money": money}
for version in ("1.0", "2.0"):
    write("types-" + version, everything, data_page_version=version, write_page_checksum=True)
    write("plain-" + version, everything, data_page_version=version, use_dictionary=False, store_decimal_as_integer=True)
    for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd"):
        write(codec + "-" + version, {**plain, "numbers": nested["numbers"]}, compression=codec, data_page_version=version)
write("required", plain, required=True, dictionary_pagesize_limit=200)
write("deltas", {**plain, "other": text}, use_dictionary=False, column_encoding={
    "text": "DELTA_BYTE_ARRAY", "other": "DELTA_LENGTH_BYTE_ARRAY", "money": "DELTA_BYTE_ARRAY", "long": "DELTA_BINARY_PACKED", "short": "DELTA_BINARY_PACKED", "flag": "RLE"})
write("split", plain, use_dictionary=False, column_encoding={c: "BYTE_STREAM_SPLIT" for c in ("long", "short", "double", "single", "money")})
write("int96", {"at": instants["nsZ"]}, use_deprecated_int96_timestamps=True)
write("items", nested, use_compliant_nested_type=False)
write("half", {"half": kind(pa.float16(), lambda: dice.choice([1.5, -0.25, 65504.0, math.inf]))})
pq.write_table(pa.table({"a": pa.array([], pa.int64())}), "empty.parquet")
expect("empty", [])

table, rows = write("for-duckdb", {c: everything[c] for c in [*plain, *nested, "huge", "unsigned", "cents", "day", "usZ", "ms", "ns", "id"]})
for version in ("V1", "V2"):
    duckdb.sql(f"COPY (FROM 'for-duckdb.parquet') TO 'duckdb-{version}.parquet' (PARQUET_VERSION {version})")
    expect("duckdb-" + version, rows)
duckdb.sql("""COPY (SELECT 'b'::ENUM('a', 'b') AS e, INTERVAL '14 months 2 days 3.5 seconds' AS i, TIME '24:00:00' AS t, '[1, 2]'::JSON AS j)
    TO 'duckdb-own.parquet'""")
expect("duckdb-own", [{"e": "b", "i": "P14M2DT3.500S", "t": "24:00:00.000", "j": [1, 2]}])


class Keys(encryption.KmsClient):
    def wrap_key(self, key, master):
        return base64.b64encode(key)


for name, open_footer in (("encrypted", False), ("encrypted-column", True)):
    how = encryption.EncryptionConfiguration(footer_key="f", column_keys={"c": ["long"]}, plaintext_footer=open_footer)
    properties = encryption.CryptoFactory(lambda _: Keys()).file_encryption_properties(encryption.KmsConnectionConfig(), how)
    pq.write_table(table.select(["long"]), name + ".parquet", encryption_properties=properties)
    refuse(name, "encrypted")
