"""Reading Rerun's recordings, with Rerun's own reader."""

import numpy as np
import pyarrow as pa
from rerun.chunk import RrdReader

NO_BROWSER = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": ""}


class Recording:
    def __init__(self, path):
        self._batches = {}
        for chunk in RrdReader(path).stream():
            self._batches.setdefault(chunk.entity_path.strip("/"), []).append(chunk.to_record_batch())

    @property
    def paths(self):
        return set(self._batches)

    def rows(self, path, column):
        """Return each row's time in seconds, which is None if it is static, and its values as an array."""
        found = []
        for batch in self._batches[path]:
            if column in batch.schema.names:
                is_timed = "time" in batch.schema.names
                times = (batch["time"].cast(pa.int64()).to_numpy() / 1e9).tolist() if is_timed else [None] * len(batch)
                found += zip(times, map(np.array, batch[column].to_pylist()), strict=True)
        return sorted(found, key=lambda row: row[0] or 0)

    def by_time(self, path, column):
        return dict(self.rows(path, column))

    def events(self):
        return [(time, str(text[0])) for time, text in self.rows("events", "TextLog:text")]
