// Submit forms in the background, so that the page keeps its rows, its position and its selection.

import { createElement, fetchPage, replaceElements } from "./page.js";

const SLOW_RESPONSE_MILLISECONDS = 3000;

// Each account has a queue: its actions keep their order, and a hung server blocks no other.
const queues = new Map();
const pendingSubmissions = new Set();
const notice = document.getElementById("notice");

function showToast(text, className) {
  notice.replaceChildren(createElement("div", `toast ${className}`, createElement("p", "", text)));
}

function showProgress() {
  for (const { rowId } of pendingSubmissions) {
    document.getElementById(rowId)?.setAttribute("aria-busy", "true");
  }
  document.body.classList.toggle("busy", pendingSubmissions.size > 0);
}

async function sendSubmission(submission) {
  const { form, body, rowId } = submission;
  const slowText = rowId
    ? `Still waiting for the mail server of ${body.get("account")}…`
    : "Still working…";
  const timer = setTimeout(showToast, SLOW_RESPONSE_MILLISECONDS, slowText, "progress");
  try {
    const page = await fetchPage(form.getAttribute("action"), { method: "POST", body });
    const changedRow = page.getElementById("changed-row")?.content.children ?? [];
    replaceElements([...page.querySelectorAll("[data-live]"), ...changedRow], submission.fixedId);
    notice.replaceChildren(...page.getElementById("notice").children);
    if (!notice.querySelector(".error")) form.reset();
  } catch (error) {
    showToast(error.message, "error");
  } finally {
    clearTimeout(timer);
    pendingSubmissions.delete(submission);
    document.getElementById(rowId)?.removeAttribute("aria-busy");
    showProgress();
  }
}

function submitForm(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  if (`${[...pendingSubmissions].at(-1)?.body}` === `${body}`) return;
  const rowId = body.get("anchor");
  const fixedId = form.closest("[data-row], [data-live]")?.id;
  const submission = { form, body, rowId, fixedId };
  const queueName = rowId ? body.get("account") : "";
  pendingSubmissions.add(submission);
  showToast("Working…", "progress");
  showProgress();
  const previous = queues.get(queueName) ?? Promise.resolve();
  queues.set(queueName, previous.then(() => sendSubmission(submission)));
}

// The labeled rows have left the queue, so its next page starts that much earlier.
function adjustNextLink(link) {
  const reviewedCount = document.querySelectorAll("#queue [data-label^=marked]").length;
  const url = new URL((link.dataset.originalUrl ??= link.href));
  url.searchParams.set("reviewed", Number(url.searchParams.get("reviewed")) + reviewedCount);
  if (reviewedCount) link.href = url;
}

function handleClick(event) {
  // The second click of a double-click would land on whatever has replaced the button.
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  if (event.target.matches("[rel=next]")) adjustNextLink(event.target);
  if (event.target.matches(".dismiss")) {
    event.preventDefault();
    notice.replaceChildren();
  }
}

export async function clickWhenIdle(findButton) {
  await Promise.all(queues.values());
  findButton()?.click();
}

export function enableForms() {
  document.addEventListener("submit", submitForm);
  document.addEventListener("click", handleClick);
  // Leaving the page would drop the actions that are still queued.
  addEventListener("beforeunload", (event) => {
    if (pendingSubmissions.size > 1) event.preventDefault();
  });
}
