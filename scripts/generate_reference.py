"""Writes the SDK's row classes, the UI's types and docs/columns.md from the OpenAPI document.

With --check it writes nothing, and fails if any of them is out of date.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BINARY = Path(sys.executable).parent / "rayscope"
PYTHON_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "object": "dict[str, Any]",
}

ROWS_HEAD = '''"""Made by `make reference` from src/model/catalog.cc. docs/columns.md describes the fields."""

from dataclasses import dataclass
from typing import Any, Optional

from rayscope.state._record import Record
'''

COLUMNS_HEAD = """# Columns

Made by `make reference` from `src/model/catalog.cc`.

Any column can be filtered, sorted and grouped by. Its `_id` or `_ms` ending may be left out.
In JSON, a `time` is Unix milliseconds and a `duration` is milliseconds. *detail* columns are shown
with `--detail` or `--columns`. *added* columns are not in Ray's API, nor in `/api/v0`.
"""


def python_type(spec: Any) -> str:
    kind = spec["type"] if isinstance(spec["type"], str) else spec["type"][0]
    return f"list[{python_type(spec['items'])}]" if kind == "array" else PYTHON_TYPES[kind]


def row_class(name: str, schema: Any) -> str:
    lines = [
        "",
        "",
        "@dataclass",
        f"class {name}(Record):",
        f'    """{schema["description"]}"""',
        "",
    ]
    for column, spec in schema["properties"].items():
        lines.append(f"    {column}: Optional[{python_type(spec)}] = None")
    return "\n".join(lines) + "\n"


def column_table(schema: Any) -> str:
    title = schema["x-resource"].replace("_", "-")
    lines = [
        "",
        f"## {title}",
        "",
        schema["description"],
        "",
        "| Column | Type | Meaning |",
        "|---|---|---|",
    ]
    for column, spec in schema["properties"].items():
        mark = (", *detail*" if spec["x-detail"] else "") if spec["x-in-ray"] else ", *added*"
        values = " " + ", ".join(spec["examples"]) + "." if "examples" in spec else ""
        lines.append(f"| `{column}` | {spec['x-kind']}{mark} | {spec['description']}{values} |")
    return "\n".join(lines) + "\n"


def ui_types(document: str) -> str:
    # The build has installed the UI's packages there.
    command = ["npm", "--prefix", str(ROOT / "build/release/web"), "run", "--silent", "types"]
    return subprocess.check_output(command, input=document, text=True)


def main() -> None:
    document = subprocess.check_output([BINARY, "openapi"], text=True)
    components = json.loads(document)["components"]["schemas"]
    schemas = {name: schema for name, schema in components.items() if "x-resource" in schema}
    files = {
        "python/rayscope/state/_rows.py": ROWS_HEAD
        + "".join(map(row_class, schemas, schemas.values())),
        "docs/columns.md": COLUMNS_HEAD + "".join(map(column_table, schemas.values())),
        "web/src/api/schema.d.ts": ui_types(document),
        "web/src/api/archive-schema.d.ts": ui_types(
            subprocess.check_output([BINARY, "openapi", "--archive"], text=True)
        ),
    }
    for name, text in files.items():
        if "--check" not in sys.argv:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            sys.exit(f"{name} is out of date. Run `make reference`.")


if __name__ == "__main__":
    main()
