"""Which format a file is in, by its first bytes: extensions lie."""

import re

from pca_core.errors import PcaError
from pca_core.phrases import clip

# An ARFF file may open with pages of comment.
SIGNATURE_BYTES = 2**16
PARQUET = b"PAR1"
_BINARY = {
    "parquet": rb"PAR1(?![,;\t ]|[A-Za-z0-9]{4})",
    "arrow": rb"ARROW1\0",
    "arrow stream": rb"\xff{4}",
    "npy": rb"\x93NUMPY",
    "hdf5": rb"\x89HDF",
    "xls": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ",
    "spss": rb"\$FL[23]@\(#\)",
    "spss portable": rb".{0,200}ASCII SPSS PORT FILE",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0",
    "sas": rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf",
    "sas transport": rb"HEADER RECORD\*{7}LIB",
}
_TEXT = {
    "mtx": rb"%%matrixmarket",
    "gct": rb"#1\.[23][\t ,]*[\r\n]+\d+\t\d+",
    "arff": rb"(?:\s|%[^\n]*\n)*+@relation\s",
    "html": rb"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head|body|table|meta|style|div|h\d|p)\b",
    "json": rb"""(?:\s|```[^\n]*\n|//[^\n]*\n)*+(?:\{\s*["}]|\[\s*(?:[\[{\]]|[-\d.,\s]+(?:\]\s*(?:\[|\Z|`)|\Z)))""",
}
_AS_CSV = "Export the table as CSV"
# What people try, and how to get a table out of each.
_NOT_READ = {
    rb"RD[XAB][23]\n": ("an R workspace (.RData)", "In R, load() it and call write.csv(x, 'table.csv')"),
    rb"X\n\0\0\0[\x02\x03]|A\n[23]\n\d{5,6}\n": ("an R object (.rds)", "In R: write.csv(readRDS(file), 'table.csv')"),
    rb"\x80[\x02-\x05]": ("a Python pickle, which could run code", "In pandas: frame.to_parquet('table.parquet')"),
    rb"\0{12}\xc2\xea\x81\x63": ("a SAS catalog of value labels", "Give the .sas7bdat file beside it"),
    rb"MATLAB \d": ("a MATLAB file", "In MATLAB, use writematrix or writetable"),
    rb"SQLite format 3\0": ("an SQLite database", "With sqlite3 -header -csv, export the table"),
    rb".{8}DUCK": ("a DuckDB database", "In DuckDB: COPY name TO 'table.parquet'"),
    rb"\0\x01\0\0Standard (Jet|ACE)": ("an Access database", _AS_CSV),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", "With xarray: to_dataframe().to_csv('table.csv')"),
    rb"SIMPLE  = ": ("a FITS file", "With astropy: Table.read(file).write('table.csv')"),
    rb"FCS[23]\.\d": ("a flow cytometry file (FCS)", "Export the events as CSV"),
    rb"##fileformat=VCF": ("a VCF file of variants", "With plink2 --export A, save the genotypes as a table"),
    rb"\x6c\x1b\x01": ("a PLINK .bed file", "With plink2 --export A, save the genotypes as a table"),
    rb"##TITLE ?=": ("a JCAMP-DX spectrum", "Export the spectra as CSV, one a row"),
    rb"ORC[\0-\x1f]": ("an ORC file", "Save it as Parquet"),
    rb"Obj\x01": ("an Avro file", "Save it as Parquet"),
    rb"FEA1": ("a Feather file of version 1", "Save it again as Feather or Parquet"),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", "Unpack it, or compress it with gzip"),
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar": ("an archive", "Unpack the table first"),
    rb"%PDF-": ("a PDF document", "Copy its table and pass that as `text`"),
    rb"\{\\rtf": ("an RTF document", "Copy its table and pass that as `text`"),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": ("a picture", "Pass the table's numbers as `text`"),
    rb"(\xef\xbb\xbf)?<\?xml.*schemas-microsoft-com:office:spreadsheet": ("Excel 2003 XML", "Save it as .xlsx"),
    rb"(\xef\xbb\xbf)?\s*<\?xml": ("an XML document", _AS_CSV),
}


def binary_format(start: bytes) -> str | None:
    return next((name for name, signature in _BINARY.items() if re.match(signature, start, re.DOTALL)), None)


def text_format(start: bytes, name: str) -> str:
    """Of a file that is in no binary format that we read, once unpacked."""
    # Without its byte-order mark and NULs, the start of UTF-16 text reads as ASCII too.
    text = start.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
    found = next((kind for kind, form in _TEXT.items() if re.match(form, text, re.DOTALL | re.IGNORECASE)), "text")
    for signature, (what, remedy) in _NOT_READ.items():
        if found != "html" and re.match(signature, start, re.DOTALL):
            raise not_read(name, what, remedy)
    return found


def not_read(name: str, what: str, remedy: str) -> PcaError:
    return PcaError("unreadable_table", f"'{clip(name)}' is {what}, and pca-mcp does not read that. {remedy}.")
