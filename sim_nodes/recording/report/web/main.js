// Shows the one run, or a sweep's table and the run that the address names.

function main() {
  const data = JSON.parse(document.getElementById("data").textContent);
  const root = document.querySelector("main");
  const table = data.total > 1 && sweepView(data);
  let view = {};

  async function show() {
    const number = table ? location.hash.slice(1) : "0";
    root.ariaBusy = "true";
    view.remove?.();
    view = /^\d+$/.test(number) && data.runs[number] ? await runView(data, number) : table;
    root.replaceChildren(...(table && view !== table ? [el("a.back", {href: "#"}, "← All runs")] : []), ...view.nodes);
    await view.show?.();
    root.ariaBusy = "false";
  }

  let shown = show();
  Bokeh.set_log_level("warn");
  addEventListener("hashchange", () => (shown = shown.then(show, show)));
  addEventListener("keydown", (event) => view.onKey?.(event));
}

main();
