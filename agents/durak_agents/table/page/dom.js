// Small helpers. Text reaches the page only as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

export const fill = (id, ...children) => $(id).replaceChildren(...present(children));
export const button = (text, onclick, className = "") => make("button", { onclick, className }, text);
export const percent = (share) => `${Math.round(100 * share)}%`;
const present = (children) => children.flat().filter(Boolean);

export function showScreen(name, subtitle = "") {
  if ($(name).hidden) scrollTo(0, 0);
  for (const screen of document.querySelectorAll("main")) screen.hidden = screen.id !== name;
  $("review").hidden = $("hints-switch").hidden = $("hints-on").hidden = true;
  fill("subtitle", subtitle);
}

let toastTimer;
export function toast(text, milliseconds = 5000) {
  fill("toast", text.charAt(0).toUpperCase() + text.slice(1));
  $("toast").hidden = !text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), milliseconds);
}

export async function post(path, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method: "POST", body: sent });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// An event handler whose failure is shown to the player, and which a double click runs once.
export function attempt(action) {
  let running = false;
  return async (event) => {
    event?.preventDefault();
    if (running || event?.detail > 1) return;
    running = true;
    try {
      await action(event);
    } catch (error) {
      toast(error instanceof TypeError ? "The server does not answer." : error.message);
    }
    running = false;
  };
}

export function download(record) {
  const href = URL.createObjectURL(new Blob([record, "\n"], { type: "application/json" }));
  make("a", { href, download: "durak-game.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 1000);
}
