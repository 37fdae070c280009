import { clickWhenIdle } from "./forms.js";
import { getSelectedRow, moveSelection } from "./selection.js";

function clickInRow(selector) {
  getSelectedRow()?.scrollIntoView({ block: "nearest" });
  getSelectedRow()?.querySelector(selector)?.click();
}

function undoLabel() {
  const rowId = getSelectedRow()?.id;
  clickWhenIdle(
    () =>
      document.getElementById(rowId)?.querySelector(".undo") ??
      document.querySelector("#notice .undo"),
  );
}

const actions = {
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  s: () => clickInRow("button.spam"),
  n: () => clickInRow("button.ham"),
  u: undoLabel,
  e: () => clickInRow("a.subject"),
  "/": () => document.querySelector("input[type=search]")?.focus(),
};

export function enableKeys() {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, select");
    // A key that is held down must not repeat a change.
    const isRepeatedChange = event.repeat && "snu".includes(event.key);
    if (isTyping || isRepeatedChange || event.ctrlKey || event.metaKey || event.altKey) return;
    if (Object.hasOwn(actions, event.key)) {
      event.preventDefault();
      actions[event.key]();
    }
  });
}
