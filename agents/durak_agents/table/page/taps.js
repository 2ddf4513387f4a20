// One press does one thing. The second half of a double click, a double tap or a held key does
// nothing: by then another card or button lies under the finger. Controls that are meant to be
// hammered are inside data-repeats.

const DOUBLE_MILLISECONDS = 400;
const FINGER_PIXELS = 32;
let last = { timeStamp: -Infinity };

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

const guarded = ({ target }) => target.closest("button, a") && !target.closest("[data-repeats]");

// The same for a key that is pressed twice, while the page moves the focus on to another card.
let [keyedAt, landed] = [-Infinity, null];
addEventListener("focusin", ({ target }) => target.dataset.key !== landed && (landed = null));
export function moveFocusTo(element) {
  element.focus();
  landed = element.dataset.key;
}

function keyed(event) {
  if (landed && event.timeStamp - keyedAt < DOUBLE_MILLISECONDS) swallow(event);
  else keyedAt = event.timeStamp;
}

addEventListener("click", (event) => {
  if (!event.detail) return keyed(event);
  const near = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < FINGER_PIXELS;
  const soon = event.detail > 1 || event.timeStamp - last.timeStamp < DOUBLE_MILLISECONDS;
  const control = event.target.closest("button, a, label, summary");
  if (near && soon && control && !control.closest("[data-repeats]")) swallow(event);
  else if (guarded(event)) last = event;
}, true);

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && guarded(event)) swallow(event);
}, true);

let release = null; // a promise, while a button is held down

// A button that is drawn anew between the press and the release gets no click, so drawing waits.
export const betweenPresses = (draw) => (release ? release.then(draw) : draw());

addEventListener("pointerdown", ({ target, button }) => {
  if (release || button || !target.closest("button")) return;
  const held = new AbortController();
  release = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
      addEventListener(type, () => (held.abort(), setTimeout(resolve)), { signal: held.signal }); // after the click
    }
  }).then(() => (release = null));
});
