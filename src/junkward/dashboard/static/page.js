// Update parts of the page from a newly fetched copy of it.

import { getSelectedRow, selectRow } from "./selection.js";

const UNREACHABLE_TEXT =
  "The dashboard cannot be reached, so junkward may have stopped. Run junkward status.";

export async function fetchPage(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error(UNREACHABLE_TEXT);
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error((page.getElementById("error") ?? page.body).textContent);
  return page;
}

export function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// `fixedId` names the element that must not shift on the screen.
export function replaceElements(replacements, fixedId = getSelectedRow()?.id) {
  const getTop = () => document.getElementById(fixedId)?.getBoundingClientRect().top ?? 0;
  const top = getTop();
  for (const replacement of replacements) {
    const current = document.getElementById(replacement.id);
    if (current && !current.isEqualNode(replacement)) replaceElement(current, replacement);
  }
  if (scrollY) scrollBy(0, getTop() - top);
}

function replaceElement(current, replacement) {
  const getControls = (element) => [...element.querySelectorAll("a, button")];
  const focusIndex = getControls(current).indexOf(document.activeElement);
  const focusText = document.activeElement.textContent;
  const isSelected = current === getSelectedRow();
  current.replaceWith(replacement);
  if (isSelected) selectRow(replacement);
  // A row that is no longer selected must not take the selection back with the focus.
  if (focusIndex < 0 || (!isSelected && replacement.matches("[data-row]"))) return;
  const controls = getControls(replacement);
  const isSame = (control) => control?.textContent === focusText;
  const control = [controls[focusIndex], ...controls].find(isSame) ?? controls[0];
  control?.focus({ preventScroll: true });
}
