// The table of all symbols, which can be searched and sorted. It is made from the treemap's data.

const ROWS_AT_FIRST = 15;
const ROWS_MORE = 200;

function setUpSymbols(root) {
  const section = document.getElementById("symbols");
  const [search, more, status, body] = ["input", ".more", "output", "tbody"].map((it) => section.querySelector(it));
  const headers = [...section.querySelectorAll("th")];
  const symbols = root.children.flatMap((component) => component.children.flatMap((part) => part.children.map((it) => ({
    symbol: it.name, object: it.detail.replace(/^.*\.a\((.*)\)$/, "$1"), component: component.name, part: part.name, flash: it.flash, sram: it.sram,
    flashChange: it.change?.flash ?? 0, sramChange: it.change?.sram ?? 0,
    about: [it.name, it.detail, `${component.name}: ${part.name}`].filter(Boolean).join("\n"),
  }))));
  const collator = new Intl.Collator("en", { numeric: true });
  const isNumber = (key) => typeof symbols[0][key] === "number";
  let order = { key: root.opens, sign: -1 };

  function cell(symbol, key) {
    const value = symbol[key];
    if (!isNumber(key)) return element("td", key === "symbol" ? "" : "quiet", value);
    if (!key.endsWith("Change")) return element("td", "r", value.toLocaleString("en-US"));
    return element("td", `r ${value > 0 ? "warning" : "good"}`, value ? signed(value) : "");
  }

  function draw(most) {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = symbols.filter((symbol) => words.every((word) => symbol.about.toLowerCase().includes(word)));
    body.replaceChildren(...found.slice(0, most).map((symbol) => {
      const row = element("tr", "", "");
      row.dataset.tip = symbol.about;
      row.append(...headers.map((header) => cell(symbol, header.dataset.key)));
      return row;
    }));
    const [flash, sram] = ["flash", "sram"].map((key) => bytes(found.reduce((sum, symbol) => sum + symbol[key], 0)));
    const [count, all] = [found, symbols].map((list) => list.length.toLocaleString("en-US"));
    status.textContent = `${count} of ${all}: Flash ${flash}, SRAM ${sram}`;
    more.hidden = found.length <= most;
    more.onclick = () => draw(most + ROWS_MORE);
  }

  function sort() {
    const { key, sign } = order;
    const compare = isNumber(key) ? (a, b) => a - b : collator.compare;
    symbols.sort((a, b) => sign * compare(a[key], b[key]));
    const direction = sign > 0 ? "ascending" : "descending";
    for (const header of headers) header.setAttribute("aria-sort", header.dataset.key === key ? direction : "none");
    draw(Math.max(ROWS_AT_FIRST, body.children.length));
  }

  for (const header of headers) {
    const { key } = header.dataset;
    header.firstChild.onclick = () => {
      order = { key, sign: key === order.key ? -order.sign : isNumber(key) ? -1 : 1 };
      sort();
    };
  }
  search.oninput = () => draw(ROWS_AT_FIRST);
  section.hidden = false;
  sort();
}

if (document.getElementById("symbols")) setUpSymbols(tree);
