// The reverse of packing.py.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return withColumns(await new Response(stream).json());
}

function withColumns(node) {
  if (node === null || typeof node !== "object") return node;
  if (node.differences) {
    const values = Float64Array.from(node.differences);
    for (let pass = 0; pass < node.order; pass++) {
      for (let n = 1; n < values.length; n++) values[n] += values[n - 1];
    }
    return values.map((count) => count / (1 / node.step));
  }
  for (const key of Object.keys(node)) node[key] = withColumns(node[key]);
  return node;
}

// The place of the last of the sorted values that is not above `value`, or -1.
function lastUpTo(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value + 1e-9) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
