// The tooltip, which shows an element's `data-tip` under the mouse, after a tap, and with the keyboard's focus.

const tip = document.getElementById("tip");
let tipOwner = null;

function hideTip() {
  tipOwner?.removeAttribute("aria-describedby");
  tipOwner = null;
  tip.hidden = true;
}

// Show the tip of `target` below `bottom`, or else above `top`. It lies on the page, and so scrolls with its owner.
function showTip(target, x, top, bottom) {
  hideTip();
  tipOwner = target.closest?.("[data-tip]") ?? null;
  if (!tipOwner) return;
  tipOwner.setAttribute("aria-describedby", tip.id);
  tip.replaceChildren(...tipOwner.dataset.tip.split("\n").map((line) => element("div", "", line)));
  tip.style.left = tip.style.top = "0";
  tip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const y = bottom + tip.offsetHeight > clientHeight ? top - tip.offsetHeight : bottom;
  tip.style.left = `${scrollX + Math.max(4, Math.min(x, clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${scrollY + Math.max(4, y)}px`;
}

function showTipAtPointer({ target, clientX, clientY }) {
  showTip(target, clientX + 12, clientY - 10, clientY + 18);
}

function showTipAtFocus() {
  const target = document.activeElement;
  if (!target.matches(":focus-visible")) return;
  const box = target.getBoundingClientRect();
  showTip(target, box.left, box.top - 4, box.bottom + 4);
}

// A finger leaves the screen after each tap, so its tip stays until the next one.
const isHovering = (event) => event.pointerType !== "touch";
addEventListener("pointermove", (event) => isHovering(event) && showTipAtPointer(event));
addEventListener("pointerup", showTipAtPointer);
document.documentElement.addEventListener("pointerleave", (event) => isHovering(event) && hideTip());
// The browser brings what is focused into view only after it has said so.
addEventListener("focusin", () => queueMicrotask(showTipAtFocus));
addEventListener("scroll", () => tipOwner === document.activeElement && showTipAtFocus());
addEventListener("focusout", ({ target }) => target === tipOwner && hideTip());
addEventListener("keydown", ({ key }) => key === "Escape" && hideTip(), true);
onNewWidth(hideTip);
