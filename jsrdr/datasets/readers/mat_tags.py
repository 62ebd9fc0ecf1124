"""Check the structure of a MATLAB v5 to v7 file, where damage would crash SciPy's reader.

The file is a series of elements, each a tag (its type and length) and then its data. An array is an
element that holds further ones. SciPy trusts the types. Compressed elements have a checksum.
"""

import math
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

HEADER_BYTES = 128
ARRAY, COMPRESSED = 14, 15
VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# By class, the elements of an array of values: its flags, shape and name, and then its data.
CELL, STRUCT, TEXT, SPARSE, NUMERIC = 1, 2, 4, 5, range(6, 16)
N_ELEMENTS = {TEXT: 4, SPARSE: 6} | dict.fromkeys(NUMERIC, 4)
COMPLEX_FLAG = 0x800


def check_tags(file: BinaryIO) -> None:
    """Raise ValueError unless the elements nest properly and are of the types that they must be."""
    file.seek(HEADER_BYTES - 2)
    byte_order = "<" if file.read(2) == b"IM" else ">"

    def two_numbers(position: int) -> tuple[int, int]:
        file.seek(position)
        return struct.unpack(f"{byte_order}II", file.read(8))

    def elements(position: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Yield each element's type, and where its data start and end."""
        while position + 8 <= end:
            kind, length = two_numbers(position)
            if kind >> 16:  # up to four bytes of data share the tag
                kind, length = kind & 0xFFFF, 0
            yield kind, position + 8, min(position + 8 + length, end)
            position += 8 + length + (0 if kind == COMPRESSED else -length % 8)

    def check_array(start: int, end: int) -> None:
        if not (parts := list(elements(start, end))):
            return  # an empty cell
        flags, _ = two_numbers(start + 8)
        if n_expected := N_ELEMENTS.get(flags & 0xFF):
            if flags & COMPLEX_FLAG:
                n_expected += 1
            if len(parts) != n_expected or not {kind for kind, _, _ in parts} <= VALUE_TYPES:
                raise ValueError(f"the array at byte {start} is malformed")
        elif flags & 0xFF in (CELL, STRUCT):
            # SciPy makes room for every item first, which for a damaged shape can take minutes.
            _, shape_start, _ = parts[1]
            if math.prod(two_numbers(shape_start)) > end - start:
                raise ValueError(f"the array at byte {start} has more items than bytes")
        for kind, part_start, part_end in parts:
            if kind == ARRAY:
                check_array(part_start, part_end)

    for kind, start, end in elements(HEADER_BYTES, file.seek(0, os.SEEK_END)):
        if kind == ARRAY:
            check_array(start, end)
