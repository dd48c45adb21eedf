// Shows the one run, or a sweep's table and the run that the address names.

function main() {
  const data = JSON.parse(document.getElementById("data").textContent);
  const root = document.querySelector("main");
  const table = data.total > 1 ? sweepView(data) : null;
  let view = {};

  async function show() {
    const number = table ? location.hash.slice(1) : "0";
    const isRun = /^\d+$/.test(number) && number in data.runs;
    root.ariaBusy = "true";
    view.remove?.();
    view = isRun ? await runView(data, number) : table;
    root.replaceChildren(...view.nodes);
    if (table && isRun) root.prepend(el("a.back", {href: "#"}, "← All runs"));
    if (isRun) scrollTo(0, 0);
    await view.show?.();
    root.ariaBusy = "false";
  }

  let shown = show();
  Bokeh.set_log_level("warn");
  addEventListener("hashchange", () => {
    shown = shown.then(show, show); // A view must be complete before it is replaced.
  });
  history.scrollRestoration = "manual";
  listenToKeys((event) => view.onKey?.(event));
}

// A control that was reached with Tab keeps its keys. One that has the focus only because it was clicked does not.
function listenToKeys(onKey) {
  let clicked = null;
  addEventListener("pointerdown", ({target}) => {
    clicked = target.closest("button, summary, select, label, a, input[type=range]");
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Tab") clicked = null;
    if (clicked?.contains(event.target) && [" ", "ArrowLeft", "ArrowRight"].includes(event.key)) event.target.blur();
    onKey(event);
  });
}

main();
