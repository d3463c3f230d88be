"""Decoding of zip and `.npz` archives, in which any corruption raises ValueError."""

import io
import zipfile

import numpy as np

END_RECORD_SIGNATURE = b"PK\x05\x06"
MEMBER_COUNT_OFFSET = 10  # of the 2-byte member count in the end of central directory record


def decode_members(content: bytes) -> dict[str, bytes]:
    """Return the members of a zip archive, each verified against its CRC-32."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    except MemoryError:
        raise
    except Exception as error:  # a corrupt field can select any decompressor, or encryption
        raise ValueError(f"The archive is corrupt: {error}") from error
    # The central directory has no checksum, and zipfile skips entries after a corrupt length.
    offset = content.rfind(END_RECORD_SIGNATURE) + MEMBER_COUNT_OFFSET
    if len(members) != int.from_bytes(content[offset : offset + 2], "little"):
        raise ValueError("The central directory of the archive is corrupt.")
    return members


def decode_arrays(content: bytes) -> dict[str, np.ndarray]:
    """Return the arrays of an `.npz` archive.

    `numpy.load` parses a member's header before its checksum is known, and never verifies the
    checksum if a corrupt shape makes it stop early.
    """
    members = decode_members(content)
    return {
        name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(members.pop(name)))
        for name in list(members)
    }
