// Undoes what packing.py does.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return withColumns(await new Response(stream).json());
}

// Replaces each packed column, at any depth, by an array of its values.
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
