"""Reads the files of `document.notes` into the contract, whose hash then covers their text."""

from faircmp_report.contract.document import Note
from faircmp_report.contract.source import LoadedContract
from faircmp_report.utils import limits
from faircmp_report.utils.files import detect_encoding


def with_notes_read(source: LoadedContract) -> LoadedContract:
    look = source.contract.document
    notes = [_read(source, place, note) for place, note in enumerate(look.notes)]
    document = look.model_copy(update={"notes": notes})
    return source.with_contract(source.contract.model_copy(update={"document": document}))


def _read(source: LoadedContract, place: int, note: Note) -> Note:
    if note.file is None:
        return note
    path, key = source.path(note.file), f"document.notes.{place}.file"
    if not path.is_file() or path.stat().st_size > limits.CONTRACT_BYTES:
        problem = f"'{note.file}' is not a file of at most {limits.CONTRACT_BYTES:,} bytes."
        raise source.error(key, problem, "Its path is relative to the contract.")
    content = path.read_bytes()
    encoding = detect_encoding(content)
    if encoding is None:
        raise source.error(key, f"'{note.file}' is not text.", "Save it as Markdown, in UTF-8.")
    lines = content.decode(encoding).removeprefix("\ufeff").splitlines()
    return Note(title=note.title, text="\n".join(lines), after=note.after)
