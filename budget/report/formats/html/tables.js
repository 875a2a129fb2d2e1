// The report's tables: rows that open, and a layout for a table that is wider than the page.

// Where the columns do not fit, each row becomes a paragraph of labelled figures, so that none is cut off.
function fitTables() {
  const frames = [...document.querySelectorAll(".wide")];
  for (const frame of frames) frame.classList.remove("stacked");
  for (const frame of frames.filter((each) => each.scrollWidth > each.clientWidth)) {
    const [head, ...rows] = frame.querySelector("table").rows;
    const labels = [...head.cells].map((cell) => cell.textContent);
    for (const row of rows.filter((each) => !each.matches(".opened"))) {
      for (const [column, cell] of [...row.cells].entries()) cell.dataset.label = labels[column];
    }
    frame.classList.add("stacked");
  }
}

for (const row of document.querySelectorAll("tr.opens")) {
  row.onclick = () => {
    const isOpen = !row.nextElementSibling.toggleAttribute("hidden");
    row.querySelector("button").setAttribute("aria-expanded", isOpen);
  };
}
fitTables();
onNewWidth(fitTables);
