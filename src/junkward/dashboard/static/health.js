// A page that stays open must not keep showing an old state.

import { createElement, fetchPage, replaceElements } from "./page.js";

const POLL_MILLISECONDS = 20_000;

async function refreshHealth() {
  if (document.hidden) return;
  try {
    const signal = AbortSignal.timeout(POLL_MILLISECONDS);
    const page = await fetchPage(document.body.dataset.healthUrl, { signal });
    replaceElements([page.getElementById("health")]);
  } catch (error) {
    const content = [createElement("h2", "", "Unknown state"), createElement("p", "", error.message)];
    const health = createElement("section", "card health error", ...content);
    replaceElements([Object.assign(health, { id: "health" })]);
  }
}

export function pollHealth() {
  setInterval(refreshHealth, POLL_MILLISECONDS);
  document.addEventListener("visibilitychange", refreshHealth);
}
