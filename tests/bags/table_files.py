"""Writers of workbooks and ULog files, from their specifications. They share no code with the readers."""

import struct
import zipfile
from datetime import datetime, timedelta
from xml.sax.saxutils import escape

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_STYLES = (
    f'<styleSheet {_MAIN}><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="46"/></cellXfs>'
    "</styleSheet>"
)


def _cell(reference, value):
    if isinstance(value, str):
        return f'<c r="{reference}" t="inlineStr"><is><t>{escape(value)}</t></is></c>' if value else ""
    style = {datetime: 1, timedelta: 2}.get(type(value), 0)
    value = value - datetime(1899, 12, 30) if style == 1 else value
    return f'<c r="{reference}" s="{style}"><v>{value / timedelta(days=1) if style else value!r}</v></c>'


def _relations(kind, targets):
    listed = "".join(
        f'<Relationship Id="r{k}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for k, target in enumerate(targets)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def write_workbook(path, sheets):
    """`sheets` has the rows of each sheet by its name."""
    with zipfile.ZipFile(path, "w") as book:

        def write(name, text):
            book.writestr(zipfile.ZipInfo(name), text)

        listed = "".join(
            f'<sheet name="{name}" sheetId="{k + 1}" r:id="r{k}"/>' for k, name in enumerate(sheets)
        )
        write("_rels/.rels", _relations("officeDocument", ["xl/workbook.xml"]))
        write(
            "xl/workbook.xml", f'<workbook {_MAIN} xmlns:r="{_RELATION}"><sheets>{listed}</sheets></workbook>'
        )
        parts = [f"worksheets/sheet{k}.xml" for k in range(len(sheets))]
        write("xl/_rels/workbook.xml.rels", _relations("worksheet", parts))
        write("xl/styles.xml", _STYLES)
        for part, rows in zip(parts, sheets.values(), strict=True):
            data = "".join(
                f'<row r="{r}">{"".join(_cell(f"{chr(65 + c)}{r}", v) for c, v in enumerate(row))}</row>'
                for r, row in enumerate(rows, 1)
            )
            write(f"xl/{part}", f"<worksheet {_MAIN}><sheetData>{data}</sheetData></worksheet>")
    return path


def write_ulog(path, topics, lines=()):
    """`topics` is {(name, instance): (microseconds, {field: values})}; `lines` is (microseconds, text)."""

    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    formats = {name: fields for (name, _), (_, fields) in topics.items()}
    parts = [b"ULog\1\x12\x35\1" + struct.pack("<Q", 1)]
    for name, fields in formats.items():
        parts.append(
            message("F", f"{name}:uint64_t timestamp;{''.join(f'double {f};' for f in fields)}".encode())
        )
    for number, ((name, instance), (times, fields)) in enumerate(topics.items()):
        parts.append(message("A", struct.pack("<BH", instance, number) + name.encode()))
        for row in zip(times, *fields.values(), strict=True):
            parts.append(message("D", struct.pack(f"<HQ{len(fields)}d", number, *row)))
    parts += [message("L", struct.pack("<BQ", ord("4"), time) + text.encode()) for time, text in lines]
    path.write_bytes(b"".join(parts))
    return path
