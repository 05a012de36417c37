"""Encoding class names as portable directory names."""

import hashlib
import re

MAX_NAME_BYTES = 250
HASH_SUFFIX_LENGTH = 8
_UNSAFE_CHARACTER = re.compile(
    r'[<>:"/\\|?*%]'  # The characters that Windows forbids, and the escape character itself.
    r"|^[.\s]|[.\s]$"  # These would hide the directory, or be stripped.
    r"|^(?=(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$))."  # Windows device names.
    r"|^_(?=_)"  # `datasets` skips such a directory, and unzip tools skip __MACOSX.
    r"|^(?=(thumbs\.db|desktop\.ini|@eadir)$)."  # Names that file managers reserve.
    r"|^(?=(lost\+found|\$recycle\.bin|system volume information)$).",  # And that file systems do.
    re.IGNORECASE,
)


def encode_directory_name(class_name: str) -> str:
    """Return `class_name` percent-encoded as a directory name that every operating system accepts.

    `urllib.parse.unquote` reverses it, unless it was truncated to `MAX_NAME_BYTES`. Names cannot collide,
    since no two classes differ only in letter case or Unicode normalisation.
    """
    name = _UNSAFE_CHARACTER.sub(lambda match: "%" + match[0].encode().hex("%").upper(), class_name)
    if len(name_bytes := name.encode()) <= MAX_NAME_BYTES:
        return name
    prefix = name_bytes[: MAX_NAME_BYTES - HASH_SUFFIX_LENGTH - 1].decode(errors="ignore")
    return f"{prefix}-{hashlib.sha256(name_bytes).hexdigest()[:HASH_SUFFIX_LENGTH]}"
