// The tooltip and the treemap. Names come from other people's files, so they are only ever set as text.
"use strict";

// None is near red, which means failure.
const COLOURS = {
  interpreter: "#7557c2", allocator: "#55519e", kernels: "#3b68bd", resolver: "#2a7fa3", logging: "#8b52b0",
  model: "#1c8573", arena: "#4b8a35", libraries: "#8a7420", application: "#35607d", reserved: "#7b766b",
  other: "#6b7585",
};
const OWN_COLOUR = "#66782a"; // a component of the user's own
const MOST_TILES = 150;
const TITLE_HEIGHT = 22;
const CHARACTER_WIDTH = 6.6;

function element(name, className, text) {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

const bytes = (size) => `${size.toLocaleString("en-US")} B`;
const signed = (change) => change.toLocaleString("en-US", { signDisplay: "always" });

function setUpTip() {
  const tip = document.getElementById("tip");
  function show(target, x, y) {
    const owner = target.closest?.("[data-tip]");
    tip.hidden = !owner;
    if (!owner) return;
    tip.replaceChildren(...owner.dataset.tip.split("\n").map((line) => element("div", "", line)));
    const above = y + 18 + tip.offsetHeight > innerHeight;
    tip.style.left = `${Math.max(4, Math.min(x + 12, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${Math.max(4, above ? y - 10 - tip.offsetHeight : y + 18)}px`;
  }
  for (const type of ["pointermove", "pointerdown"]) {
    addEventListener(type, (event) => show(event.target, event.clientX, event.clientY));
  }
  addEventListener("focusin", ({ target }) => {
    const box = target.getBoundingClientRect();
    if (target.matches(":focus-visible")) show(target, box.left, box.top);
  });
  addEventListener("scroll", () => (tip.hidden = true));
  document.documentElement.addEventListener("pointerleave", () => (tip.hidden = true));
}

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

function setUpTreemap(root) {
  const frame = document.getElementById("treemap");
  const switches = document.querySelectorAll("[data-memory]");
  let memory = root.opens;
  let path = [root];
  const total = (nodes) => nodes.reduce((sum, node) => sum + node[memory], 0);

  // What has bytes in this memory, largest first. The smallest share one tile, which opens like any other.
  function contents(node) {
    const nodes = (node.children ?? []).filter((child) => child[memory] > 0).sort((a, b) => b[memory] - a[memory]);
    if (nodes.length <= MOST_TILES) return nodes;
    const rest = nodes.splice(MOST_TILES - 1);
    nodes.push({ name: `${rest.length} more`, [memory]: total(rest), children: rest });
    return nodes.sort((a, b) => b[memory] - a[memory]);
  }

  function* placed(node, ...box) {
    const nodes = contents(node);
    const boxes = squarify(nodes.map((child) => child[memory]), ...box);
    for (const [index, child] of nodes.entries()) yield [child, boxes[index]];
  }

  function tile(node, className, [x, y, width, height], isOpen) {
    const view = element("div", className, "");
    Object.assign(view.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    const size = node[memory];
    const delta = node.change?.[memory];
    const change = delta ? `${signed(delta)} B` : "";
    const share = `${bytes(size)}, ${((100 * size) / total(root.children)).toFixed(1)}% of the total`;
    view.dataset.name = node.name;
    view.dataset.tip = [node.name, node.detail, share, change && `${change} against the baseline`].filter(Boolean).join("\n");
    if (width < 40 || height < 19) return view;
    // A name may be cut short, but a figure that was would be misread.
    const isOneLine = isOpen || height < 38;
    const room = (width - 12) / CHARACTER_WIDTH - (isOneLine ? node.name.length + 2 : 0);
    const wordings = [change && `${bytes(size)} (${change})`, bytes(size)];
    const figures = element("small", "", wordings.find((words) => words && words.length <= room) ?? "");
    view.append(element("span", "", `${node.name} `));
    if (isOneLine) view.firstChild.append(figures);
    else view.appendChild(element("span", "", "")).append(figures);
    return view;
  }

  function outerTile(node, box) {
    const [, , width, height] = box;
    const canOpen = contents(node).length > 0;
    const isOpen = canOpen && width > 60 && height > 2 * TITLE_HEIGHT;
    const view = tile(node, "tile", box, isOpen);
    const component = (path[1] ?? node).name;
    view.style.setProperty("--colour", Object.hasOwn(COLOURS, component) ? COLOURS[component] : OWN_COLOUR);
    if (node.over?.includes(memory)) {
      view.classList.add("over");
      view.dataset.tip += "\nOver its limit";
    }
    view.tabIndex = 0;
    view.setAttribute("aria-label", `${node.name}, ${bytes(node[memory])}`);
    for (const [child, [x, y, w, h]] of isOpen ? placed(node, 4, TITLE_HEIGHT, width - 7, height - TITLE_HEIGHT - 3) : []) {
      if (w > 2 && h > 2) view.append(tile(child, "piece", [x, y, w - 1, h - 1], false));
    }
    if (canOpen) {
      view.setAttribute("role", "button");
      view.onclick = () => draw([...path, node]);
      view.onkeydown = (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        draw([...path, node]);
        frame.firstChild.focus();
      };
    }
    return view;
  }

  function draw(newPath) {
    path = newPath;
    document.getElementById("tip").hidden = true;
    for (const button of switches) button.setAttribute("aria-pressed", button.dataset.memory === memory);
    const trail = path.map((node, depth) => {
      const button = element("button", "", node.name);
      button.disabled = depth === path.length - 1;
      button.onclick = () => draw(path.slice(0, depth + 1));
      return depth ? ["/", button] : [button];
    });
    document.getElementById("trail").replaceChildren(...trail.flat(), path.length > 1 ? "" : "(click a tile to open it)");
    frame.textContent = "Nothing is in this memory."; // also gives the frame its height
    const tiles = [...placed(path.at(-1), 0, 0, frame.clientWidth, frame.clientHeight)];
    if (tiles.length) frame.replaceChildren(...tiles.map(([node, box]) => outerTile(node, box)));
  }

  for (const button of switches) {
    button.onclick = () => {
      memory = button.dataset.memory;
      draw([root]);
    };
  }
  frame.onkeyup = (event) => event.key === "Escape" && path.length > 1 && (draw(path.slice(0, -1)), frame.firstChild.focus());
  addEventListener("resize", () => draw(path));
  draw(path);
}

setUpTip();
const tree = JSON.parse(document.getElementById("tree")?.textContent ?? "null");
if (tree) setUpTreemap(tree);
