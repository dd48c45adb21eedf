// Starts Rerun's web viewer, and hands it the pieces of the recording as the server gets them.
"use strict";

const CHANNEL = "sim_nodes";
const NO_MORE = 204;
const message = document.querySelector("p");

async function startViewer() {
  console.debug = () => {}; // The viewer would log tens of thousands of lines while it compiles its shaders.
  await wasm_bindgen({ module_or_path: "re_viewer_bg.wasm" });
  const viewer = new wasm_bindgen.WebHandle({
    analytics: "off",
    checkForUpdatesOnStartup: false,
    hideWelcomeScreen: true,
    persist: false,
    theme: "dark",
  });
  await viewer.start(document.querySelector("canvas"));
  viewer.open_channel(CHANNEL, CHANNEL);
  return viewer;
}

// Each piece comes after its length, as four bytes with the lowest first.
function* piecesIn(buffer) {
  const numbers = new DataView(buffer);
  for (let at = 0; at < buffer.byteLength; ) {
    const length = numbers.getUint32(at, true);
    yield new Uint8Array(buffer, at + 4, length);
    at += 4 + length;
  }
}

async function follow(viewer) {
  let last = 0;
  for (;;) {
    const answer = await fetch(`pieces/${last}`);
    if (answer.status !== 200) {
      return answer.status === NO_MORE;
    }
    for (const piece of piecesIn(await answer.arrayBuffer())) {
      viewer.send_rrd_to_channel(CHANNEL, piece);
    }
    last = answer.headers.get("Last");
  }
}

async function main() {
  let viewer;
  try {
    viewer = await startViewer();
  } catch (error) {
    message.textContent = `The viewer, which needs WebGL 2 or WebGPU, did not start: ${error}`;
    document.body.dataset.state = "failed";
    return;
  }
  message.hidden = true;
  document.body.dataset.state = "live";
  const isWhole = await follow(viewer).catch(() => false);
  document.body.dataset.state = isWhole ? "ended" : "lost";
  document.title = isWhole ? "sim_nodes (ended)" : "sim_nodes (connection lost)";
}

main();
