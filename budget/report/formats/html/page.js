// What the page's other scripts share. Names come from other people's files, so they are only ever set as text.
"use strict";

function element(name, className, text = "") {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

const bytes = (size) => `${size.toLocaleString("en-US")} B`;
const signed = (change) => change.toLocaleString("en-US", { signDisplay: "always" });

// A phone also resizes its window as it hides its address bar, which is no reason to lay anything out again.
function onNewWidth(action) {
  let width = document.body.clientWidth;
  addEventListener("resize", () => {
    if (width === document.body.clientWidth) return;
    width = document.body.clientWidth;
    action();
  });
}
