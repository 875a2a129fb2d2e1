// The report's tables: rows that open, and a layout for a table that is wider than the page.

function label(table) {
  const [head, ...rows] = table.rows;
  const names = [...head.cells].map((cell) => cell.textContent);
  // A heading that stands twice, such as "Change", is about the last column before it whose heading does not.
  const isUnique = (name) => names.indexOf(name) === names.lastIndexOf(name);
  const labels = names.map((name, column) => (
    !name || isUnique(name) ? name : `${names.slice(0, column).findLast(isUnique)} ${name.toLowerCase()}`
  ));
  for (const row of rows.filter((each) => !each.matches(".opened"))) {
    for (const [column, cell] of [...row.cells].entries()) cell.dataset.label = labels[column];
  }
}

// Where the columns do not fit, each row becomes a paragraph of labelled figures, so that none is cut off.
function fitTables() {
  const frames = [...document.querySelectorAll(".wide")];
  for (const frame of frames) frame.classList.remove("stacked");
  for (const frame of frames.filter((each) => each.scrollWidth > each.clientWidth)) {
    frame.querySelectorAll("table").forEach(label); // also those that its rows open to
    frame.classList.add("stacked");
  }
}

for (const row of document.querySelectorAll("tr.opens")) {
  row.onclick = () => {
    const isOpen = !row.nextElementSibling.toggleAttribute("hidden");
    row.querySelector("button").setAttribute("aria-expanded", isOpen);
    fitTables();
  };
}
fitTables();
onNewWidth(fitTables);
