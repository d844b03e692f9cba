"""Has DuckDB read a Parquet folder and a JSON-lines folder, and compares each with the records that they were made from.

Usage: read_archive.py RECORDS PARQUET_FOLDER JSON_FOLDER. It prints the Parquet columns' types, and then the number of rows.
"""

import datetime
import decimal
import json
import sys

import duckdb

records_path, parquet_folder, json_folder = sys.argv[1:]
db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("SET TimeZone = 'UTC'")


def plain(value):
    """Gives a value of DuckDB's the form that it has in the records."""
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, list):
        return [plain(part) for part in value]
    if isinstance(value, float):
        return decimal.Decimal(repr(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value


def check(relation):
    rows = relation.order("id").fetchall()
    assert len(rows) == len(records), f"{len(rows)} rows, for {len(records)} records"
    for row, record in zip(rows, records):
        got = plain(dict(zip(relation.columns, row)))
        got["j"] = got["j"] and json.loads(got["j"], parse_float=decimal.Decimal)
        want = record | {"_time": record["ts"], "event_date": record["ts"][:10]}
        assert got == want, f"got  {got}\nwant {want}"


with open(records_path, encoding="utf-8") as lines:
    records = [json.loads(line, parse_float=decimal.Decimal) for line in lines]

parquet = db.read_parquet(parquet_folder + "/**/*.parquet", hive_partitioning=True)
types = dict(zip(parquet.columns, map(str, parquet.types)))
check(parquet)
check(db.read_json(json_folder + "/**/*.jsonl", columns={name: types[name] for name in parquet.columns[:-1]}, hive_partitioning=True))

# A filter skips row groups by their statistics, so wrong ones would lose rows.
for column in ["n", "x", "small", "wide", "word"]:
    values = sorted(record[column] for record in records if record[column] is not None)
    for value in values[0], values[-1]:
        found = db.execute(f"SELECT count(*) FROM read_parquet(?) WHERE {column} = CAST(? AS {types[column]})", [parquet_folder + "/**/*.parquet", str(value)]).fetchone()[0]
        assert found == values.count(value), f"{column} = {value} finds {found} rows"

print(", ".join(f"{name} {kind}" for name, kind in types.items()))
print(len(records))
