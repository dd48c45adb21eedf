"""Makes the report's numbers small: they are rounded, stored as differences, and deflated. web/unpack.js undoes it."""

import base64
import json
import zlib
from typing import Any

import numpy as np

from sim_nodes.core.tables import Array

_LARGEST = 2.0**48  # A value is clipped to this many steps, so that sums stay exact in JavaScript.


def column(values: Array, step: float, order: int = 1) -> dict[str, Any]:
    """Round to multiples of `step`, then take differences `order` times: twice suits whatever moves smoothly."""
    counts = np.rint(np.clip(np.nan_to_num(values / step), -_LARGEST, _LARGEST)).astype(np.int64)
    for _ in range(order):
        counts = np.diff(counts, prepend=0)
    return {"step": step, "order": order, "differences": counts}


def packed(content: object) -> str:
    text = json.dumps(content, separators=(",", ":"), allow_nan=False, default=np.ndarray.tolist)
    return base64.b64encode(zlib.compress(text.encode(), 4)).decode()
