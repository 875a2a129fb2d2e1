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

// No line breaks between a figure and its unit.
for (const { lastChild: words } of document.querySelectorAll("p, dd")) {
  const parts = words?.data?.split(/([-+]?\d[\d,.]{0,20} (?:B|KiB|MiB|ms)\b)/) ?? [];
  if (parts.length > 1) words.replaceWith(...parts.map((part, index) => (index % 2 ? element("span", "whole", part) : part)));
}
