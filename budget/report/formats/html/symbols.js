// The table of symbols, which can be searched and sorted. It is made from the treemap's data, and follows its tile.

const ROWS_AT_FIRST = 15;
const ROWS_MORE = 200;

const isSymbol = (node) => "object" in node;

// Return what limits the table to a tile. `showAll` is called when the user wants every symbol back.
function setUpSymbols(root, showAll) {
  const section = document.getElementById("symbols");
  const [search, more, all, status, body] = ["input", ".more", ".all", "output", "tbody"].map((it) => section.querySelector(it));
  const headers = [...section.querySelectorAll("th")];
  const symbols = root.children.flatMap((component) => component.children.flatMap((part) => part.children.filter(isSymbol).map((it) => ({
    node: it, symbol: it.name, object: it.object.replace(/^.*\.a\((.*)\)$/, "$1"), component: component.name, part: part.name,
    flash: it.flash, sram: it.sram, flashChange: it.change?.flash ?? 0, sramChange: it.change?.sram ?? 0,
    about: [it.name, it.object, `${component.name}: ${part.name}`].filter(Boolean).join("\n"),
  }))));
  const collator = new Intl.Collator("en", { numeric: true });
  const isNumber = (key) => typeof symbols[0][key] === "number";
  let order = { key: root.opens, sign: -1 };
  let tile = null; // the one that is open: its name, and the nodes of its symbols

  function cell(symbol, key) {
    const value = symbol[key];
    if (!isNumber(key)) return element("td", key === "symbol" ? "symbol" : "quiet", value);
    if (!key.endsWith("Change")) return element("td", "r", value.toLocaleString("en-US"));
    return element("td", `r ${value > 0 ? "grew" : "good"}`, value ? signed(value) : "");
  }

  function draw(most) {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = symbols.filter((symbol) => (
      (!tile || tile.nodes.has(symbol.node)) && words.every((word) => symbol.about.toLowerCase().includes(word))
    ));
    body.replaceChildren(...found.slice(0, most).map((symbol) => {
      const row = element("tr", "stop");
      row.dataset.tip = symbol.about;
      row.append(...headers.map((header) => cell(symbol, header.dataset.key)));
      return row;
    }));
    enterAtFirst(body);
    const [flash, sram] = ["flash", "sram"].map((key) => bytes(found.reduce((sum, symbol) => sum + symbol[key], 0)));
    const [count, whole] = [found, symbols].map((list) => list.length.toLocaleString("en-US"));
    status.textContent = `${count} of ${whole}${tile ? `, in ${tile.name}` : ""}: Flash ${flash}, SRAM ${sram}`;
    all.hidden = !tile;
    more.hidden = found.length <= most;
    more.onclick = () => {
      draw(most + ROWS_MORE);
      body.children[most].focus();
    };
  }

  function sort(most) {
    const { key, sign } = order;
    const compare = isNumber(key) ? (a, b) => a - b : collator.compare;
    symbols.sort((a, b) => sign * compare(a[key], b[key]));
    const direction = sign > 0 ? "ascending" : "descending";
    for (const header of headers) header.setAttribute("aria-sort", header.dataset.key === key ? direction : "none");
    draw(most);
  }

  for (const header of headers) {
    const { key } = header.dataset;
    header.firstChild.onclick = () => {
      order = { key, sign: key === order.key ? -order.sign : isNumber(key) ? -1 : 1 };
      sort(Math.max(ROWS_AT_FIRST, body.children.length));
    };
  }
  search.oninput = () => draw(ROWS_AT_FIRST);
  all.onclick = () => {
    showAll();
    headers[0].firstChild.focus();
  };
  section.hidden = false;

  // A layer is no symbol, but a part of its model's array.
  const arrays = new Map(symbols.flatMap(({ node }) => (node.children ?? []).map((layer) => [layer, node])));
  const under = (node) => (isSymbol(node) ? [node] : arrays.get(node) ?? (node.children ?? []).flatMap(under));
  let shownMemory = root.opens;
  return (path, memory) => {
    const nodes = under(path.at(-1));
    const name = path.slice(1).map((node) => node.name).join(" / ");
    tile = path.length > 1 ? { name, nodes: new Set(nodes.filter((node) => node[memory] > 0)) } : null;
    if (memory !== shownMemory) order = { key: (shownMemory = memory), sign: -1 };
    sort(ROWS_AT_FIRST);
  };
}

const tree = JSON.parse(document.getElementById("tree")?.textContent ?? "null");
if (tree) {
  const follow = document.getElementById("symbols") ? setUpSymbols(tree, () => goToRoot()) : () => {};
  const goToRoot = setUpTreemap(tree, follow);
}
