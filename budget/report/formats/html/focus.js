// Moving about by keyboard. A `group` is one stop for the Tab key, and the arrow keys go through its `stop`s.

const stopsOf = (group) => [...group.querySelectorAll(".stop")];

function enterAt(group, stop) {
  for (const other of group.querySelectorAll('.stop[tabindex="0"]')) other.tabIndex = -1;
  stop.tabIndex = 0;
}

// Make the stops of a group focusable, with the first as the one that Tab reaches.
function enterAtFirst(group) {
  for (const [index, stop] of stopsOf(group).entries()) stop.tabIndex = index ? -1 : 0;
}

for (const group of document.querySelectorAll(".group")) {
  enterAtFirst(group);
  group.addEventListener("focusin", ({ target }) => target.matches(".stop") && enterAt(group, target));
  group.addEventListener("keydown", (event) => {
    const stops = stopsOf(group);
    const at = stops.indexOf(event.target);
    const places = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: stops.length - 1 };
    const next = stops[places[event.key]];
    if (at < 0 || !next || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    next.focus();
  });
}
