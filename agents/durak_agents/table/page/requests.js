// Asking the server. An answer counts only while the player still waits for it.
import { toast } from "./dom.js";

export class Refusal extends Error {
  constructor(text, status) {
    super(text);
    this.status = status;
  }
}

// A GET, or with a body a POST.
export async function ask(path, signal, body) {
  const sent = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { signal, ...sent });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error, response.status);
  return answer;
}

export const explain = (error) => (error instanceof Refusal ? error.message : "the server does not answer");

let errand = new AbortController();

// Whatever the player asked for before is no longer wanted.
export function dropErrand() {
  errand.abort();
  errand = new AbortController();
}

// An event handler that runs once at a time, and reports its failure. `action` gets the signal
// that ends it when the player asks for something else, or goes elsewhere.
export function attempt(action, report = toast) {
  let running;
  return async (event) => {
    event?.preventDefault();
    if (running && !running.aborted) return;
    dropErrand();
    const signal = (running = errand.signal);
    report("");
    try {
      await action(signal);
    } catch (error) {
      if (!signal.aborted) report(explain(error));
    }
    if (running === signal) running = null;
  };
}
