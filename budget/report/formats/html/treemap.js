// The treemap. It announces each tile that is opened, so that the table of symbols can follow.

// None is near red or amber, which have meanings of their own.
const COLOURS = {
  interpreter: "#7557c2", allocator: "#55519e", kernels: "#3b68bd", resolver: "#2a7fa3", logging: "#8b52b0",
  model: "#1c8573", arena: "#4b8a35", libraries: "#77607f", application: "#35607d", reserved: "#7b766b",
  other: "#6b7585",
};
const OWN_COLOUR = "#3f7a68"; // a component of the user's own
const MOST_TILES = 150;
const TITLE_HEIGHT = 22;

// Fill a box with one rectangle for each size, largest first. Each strip runs along the shorter side, and takes
// sizes for as long as that brings its rectangles nearer to squares.
function squarify(sizes, x, y, width, height) {
  const boxes = [];
  let left = sizes.reduce((sum, size) => sum + size, 0);
  while (boxes.length < sizes.length) {
    const start = boxes.length;
    const upright = width >= height;
    const [side, depth] = upright ? [height, width] : [width, height];
    const worst = (sum, last) => {
      const ratio = (size) => (depth * sum) / left / ((side * size) / sum);
      return Math.max(ratio(sizes[last]), 1 / ratio(sizes[start]));
    };
    let end = start + 1;
    let sum = sizes[start];
    while (end < sizes.length && worst(sum + sizes[end], end) <= worst(sum, end - 1)) sum += sizes[end++];
    const thickness = (depth * sum) / left;
    let along = 0;
    for (const size of sizes.slice(start, end)) {
      const length = (side * size) / sum;
      boxes.push(upright ? [x, y + along, thickness, length] : [x + along, y, length, thickness]);
      along += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    left -= sum;
  }
  return boxes;
}

// Call `onOpen` with the path from the root to the open tile, and the memory. Return what goes back to the root.
function setUpTreemap(root, onOpen) {
  const [frame, trail, status] = ["treemap", "trail", "opened"].map((id) => document.getElementById(id));
  const switches = document.querySelectorAll("[data-memory]");
  let memory = root.opens;
  let path = [root];
  const total = (nodes) => nodes.reduce((sum, node) => sum + node[memory], 0);
  const views = new Map(); // the tile of each node that is drawn
  const known = { flash: new Map(), sram: new Map() };

  // What has bytes in this memory, largest first. The smallest share one tile, which opens like any other.
  function contents(node) {
    if (!known[memory].has(node)) known[memory].set(node, gathered(node));
    return known[memory].get(node);
  }

  function gathered(node) {
    const bySize = (a, b) => b[memory] - a[memory];
    const nodes = (node.children ?? []).filter((child) => child[memory] > 0).sort(bySize);
    // A model's array would fill its tile, and hide the layers.
    if (nodes.length === 1 && nodes[0].hasLayers && contents(nodes[0]).length) return contents(nodes[0]);
    if (nodes.length <= MOST_TILES) return nodes;
    const rest = nodes.splice(MOST_TILES - 1);
    nodes.push({ name: `${rest.length} more`, [memory]: total(rest), children: rest });
    return nodes.sort(bySize);
  }

  function* placed(node, ...box) {
    const nodes = contents(node);
    const boxes = squarify(nodes.map((child) => child[memory]), ...box);
    for (const [index, child] of nodes.entries()) yield [child, boxes[index]];
  }

  function figures(node) {
    const delta = node.change?.[memory];
    const share = `${bytes(node[memory])}, ${((100 * node[memory]) / total(root.children)).toFixed(1)}% of the total`;
    return delta ? [share, `${signed(delta)} B against the baseline`] : [share];
  }

  function tile(node, className, [x, y, width, height], showsContents) {
    const isOpen = showsContents && contents(node).length > 0 && width > 60 && height > 2 * TITLE_HEIGHT;
    const view = element("div", className);
    Object.assign(view.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    view.dataset.name = node.name;
    view.dataset.tip = [node.name, node.object, ...(node.about ?? []), ...figures(node)].filter(Boolean).join("\n");
    if (width < 40 || height < 19) return view;
    // A name may be cut short, but a figure that was would be misread. So a line leaves out one that does not fit.
    const delta = node.change?.[memory];
    const sizes = [bytes(node[memory]), ...(delta ? [`(${signed(delta)} B)`] : [])].map((it) => element("small", "", it));
    const first = view.appendChild(element("div", "line named"));
    first.append(element("span", "", node.name));
    (isOpen || height < 38 ? first : view.appendChild(element("div", "line"))).append(...sizes);
    for (const [child, [x, y, w, h]] of isOpen ? placed(node, 4, TITLE_HEIGHT, width - 7, height - TITLE_HEIGHT - 3) : []) {
      if (w > 2 && h > 2) view.append(tile(child, "piece", [x, y, w - 1, h - 1], child.hasLayers));
    }
    return view;
  }

  function outerTile(node, box) {
    const canOpen = contents(node).length > 0;
    const view = tile(node, "tile stop", box, true);
    const component = (path[1] ?? node).name;
    view.style.setProperty("--colour", Object.hasOwn(COLOURS, component) ? COLOURS[component] : OWN_COLOUR);
    if (node.over?.includes(memory)) {
      view.classList.add("over");
      view.dataset.tip += "\nOver its limit";
    }
    view.setAttribute("role", canOpen ? "button" : "img");
    view.setAttribute("aria-label", `${node.name}, ${bytes(node[memory])}`);
    if (canOpen) {
      view.onclick = () => go([...path, node], true);
      view.onkeydown = (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        view.click();
      };
    }
    views.set(node, view);
    return view;
  }

  // Draw the tiles. If `focused` is given, its tile takes the focus, or else the first one does.
  function drawTiles(focused) {
    views.clear();
    frame.textContent = "Nothing is in this memory."; // also gives the frame its height
    const tiles = [...placed(path.at(-1), 0, 0, frame.clientWidth, frame.clientHeight)];
    if (tiles.length) frame.replaceChildren(...tiles.map(([node, box]) => outerTile(node, box)));
    enterAtFirst(frame);
    if (focused) (views.get(focused) ?? frame.firstElementChild)?.focus({ preventScroll: true });
  }

  // Open the last node of a path. On the way up, the focus goes to the tile that was left.
  function go(newPath, takesFocus) {
    const left = path[newPath.length] ?? root;
    path = newPath;
    hideTip();
    for (const button of switches) button.setAttribute("aria-pressed", button.dataset.memory === memory);
    const steps = path.slice(0, -1).map((node, depth) => {
      const button = element("button", "", node.name);
      button.onclick = () => go(path.slice(0, depth + 1), true);
      return [button, " / "];
    });
    trail.replaceChildren(...steps.flat(), element("b", "", path.at(-1).name));
    status.textContent = path.length > 1 ? figures(path.at(-1)).join(", ") : "Choose a tile to open it.";
    drawTiles(takesFocus && left);
    onOpen(path, memory);
  }

  for (const button of switches) {
    button.onclick = () => {
      memory = button.dataset.memory;
      go([root]);
    };
  }
  frame.addEventListener("keydown", ({ key }) => key === "Escape" && path.length > 1 && go(path.slice(0, -1), true));
  onNewWidth(() => drawTiles([...views.keys()].find((node) => views.get(node) === document.activeElement)));
  go(path);
  return () => go([root]);
}
