"""Turns lines of JSON into a Parquet file. src/cli/parquet/parquet_columns.h has the same types."""

from pathlib import Path

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

TYPES = {
    "text": pa.string(),
    "bool": pa.bool_(),
    "integer": pa.int64(),
    "real": pa.float64(),
    "timestamp": pa.timestamp("ms", "UTC"),
    "json": pa.json_(),
    "text_list": pa.list_(pa.string()),
    "real_list": pa.list_(pa.float64()),
    "text_map": pa.map_(pa.string(), pa.string()),
    "real_map": pa.map_(pa.string(), pa.float64()),
    "integer_map": pa.map_(pa.string(), pa.int64()),
}
# This bounds the memory of the writer, and of each reader.
BYTES_PER_ROW_GROUP = 32 << 20


def _as_sent(kind: pa.DataType) -> pa.DataType:
    """Arrow's JSON reader knows no maps and no JSON, and takes a timestamp only as text."""
    if pa.types.is_map(kind):
        return pa.list_(pa.struct({"key": kind.key_type, "value": kind.item_type}))
    if pa.types.is_timestamp(kind):
        return pa.int64()
    return pa.string() if kind == TYPES["json"] else kind


def _convert(sent: pa.Array, kind: pa.DataType) -> pa.Array:
    if not pa.types.is_map(kind):
        return sent.cast(kind)
    keys, values = sent.values.flatten()
    return pa.MapArray.from_arrays(sent.offsets, keys, values, kind, mask=sent.is_null())


class TableFile:
    def __init__(self, path: Path, columns: dict[str, str]) -> None:
        self._schema = pa.schema({name: TYPES[kind] for name, kind in columns.items()})
        sent = pa.schema({field.name: _as_sent(field.type) for field in self._schema})
        self._parsing = pyarrow.json.ParseOptions(explicit_schema=sent)
        self._writer = pyarrow.parquet.ParquetWriter(path, self._schema, compression="zstd")
        self._group: list[pa.RecordBatch] = []

    def add_rows(self, lines: bytes) -> None:
        # In one block, as no row may straddle two.
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines))
        sent = pyarrow.json.read_json(pa.BufferReader(lines), reading, self._parsing)
        for batch in sent.to_batches():
            arrays = [_convert(batch[field.name], field.type) for field in self._schema]
            self._group.append(pa.record_batch(arrays, schema=self._schema))
        if sum(batch.nbytes for batch in self._group) >= BYTES_PER_ROW_GROUP:
            self._write_group()

    def finish(self) -> None:
        if self._group:
            self._write_group()
        self._writer.close()

    def _write_group(self) -> None:
        self._writer.write_table(pa.Table.from_batches(self._group))
        self._group.clear()
