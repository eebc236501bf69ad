"""How much of a file is read, and why one is refused."""

from kingclaw.errors import BadInput

LIMITS = {
    "pages": 300,  # or slides
    "megapixels": 110,
    "screens": 12,  # the parts that a long screenshot is cut into
    "characters": 2_000_000,  # of a document. A plain text or a table may be as long as a file
    "members": 20_000,  # a small project with its .git has thousands
    "unpacked_mib": 200,
    "member_mib": 32,
    "audio_mib": 24,
    "minutes": 20,
    "seconds": 30,
    "memory_mib": 1536,
}

_REASONS = {
    "empty": "it is empty",
    "unknown": "it is not text, and no picture, PDF, Word, PowerPoint, Excel, zip or sound file",
    "video": "it is a video; a screenshot of it can be read",
    "old_office": "it is in the old .doc or .ppt format; save it as .docx, .pptx or PDF",
    "encrypted": "it is encrypted with a password; send a copy without one",
    "damaged": "it is damaged or cut short",
    "pages": "it has more than {pages} pages",
    "pixels": "it has more than {megapixels} million pixels",
    "too_tall": "it is too long to stay legible in {screens} parts",
    "characters": "it has more than {characters:,} characters",
    "unpacking": "it holds more than {members:,} files, or unpacks to more than {unpacked_mib} MiB",
    "member": "it unpacks to more than {member_mib} MiB",
    "nested": "it is a zip inside a zip",
    "recording": "it is longer than {minutes} minutes, or larger than {audio_mib} MiB",
    "heavy": "reading it takes more than {seconds} s or {memory_mib:,} MiB of memory",
}


class Refused(BadInput):
    """`reason` is a key, by which a caller can say the same in another language."""

    def __init__(self, reason: str) -> None:
        super().__init__(_REASONS[reason].format_map(LIMITS))
        self.reason = reason
