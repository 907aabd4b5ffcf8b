"""FCS files put together byte by byte, with whatever faults a test asks for."""

import numpy as np


def fcs_bytes(values, names=None, keywords=None, *, data=None, version="3.1", header_span=None):
    """``values`` is (events, channels). A keyword set to None is left out; ``data`` replaces DATA."""
    values = np.asarray(values)
    if values.dtype.kind == "i":
        values = values.astype("<f4")
    data = values.tobytes() if data is None else data
    text = {
        "$TOT": len(values),
        "$PAR": values.shape[1],
        "$MODE": "L",
        "$DATATYPE": "I" if values.dtype.kind == "u" else "F" if values.itemsize == 4 else "D",
        "$BYTEORD": "4,3,2,1" if values.dtype.byteorder == ">" else "1,2,3,4",
    }
    for n, name in enumerate(names or [f"FL{n}" for n in range(1, values.shape[1] + 1)], 1):
        text |= {f"$P{n}N": name, f"$P{n}B": 8 * values.itemsize, f"$P{n}R": 1024, f"$P{n}E": "0,0"}
    first = 4096
    text |= {"$BEGINDATA": first, "$ENDDATA": first + len(data) - 1, **(keywords or {})}
    words = [str(word).replace("/", "//") for pair in text.items() if pair[1] is not None for word in pair]
    segment = "/".join(["", *words, ""]).encode()
    offsets = (58, 57 + len(segment), *(header_span or (first, first + len(data) - 1)), 0, 0)
    header = f"FCS{version}    " + "".join(f"{offset:>8}" for offset in offsets)
    return (header.encode() + segment).ljust(first) + data


def write(path, *args, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(fcs_bytes(*args, **options))
    return path
