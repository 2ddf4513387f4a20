// The page's addresses: #CODE is a room, #review/KEY/SEAT a review, and #CODE/review/KEY/SEAT one
// from which a player will return to the room. Seats count from 1 there, as they do on the screen.

export const reviewAddress = (code, key, seat) => [code, "review", key, seat + 1].filter(Boolean).join("/");

// From a code as people type it, or from a whole link.
export const codeIn = (text) => text.split("#").at(-1).split("/")[0].replace(/[^\p{L}\p{N}]/gu, "").toUpperCase();

export function readAddress() {
  const text = new URLSearchParams(`at=${location.hash.slice(1)}`).get("at"); // decodes, and never throws
  const [, room = text, key, seat = 1] = text.match(/^(.*?)\/?review\/(\w+)(?:\/(\d+))?/) ?? [];
  return { code: codeIn(room), key, seat: seat - 1 };
}

// Also to where the page already is. With `replace`, the browser's Back skips the place it leaves.
export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
