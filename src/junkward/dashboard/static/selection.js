// The selected row. It is kept in the history entry, so that Back and a reload return to it.

let selectedId = history.state?.rowId;

const getRows = () => [...document.querySelectorAll("[data-row]")];

export const getSelectedRow = () => document.getElementById(selectedId);

export function selectRow(row) {
  if (!row) return;
  getSelectedRow()?.classList.remove("selected");
  row.classList.add("selected");
  if (history.state?.rowId !== row.id) {
    history.replaceState({ rowId: row.id, rowIndex: getRows().indexOf(row) }, "");
  }
  selectedId = row.id;
}

export function moveSelection(offset) {
  const rows = getRows();
  const index = getSelectedRow()
    ? rows.indexOf(getSelectedRow()) + offset
    : Math.min(history.state?.rowIndex ?? 0, rows.length - 1);
  const row = rows[index];
  // With the focus too, so that Enter and Tab continue from the selected row.
  row?.querySelector("a.subject").focus({ preventScroll: true });
  selectRow(row);
  getSelectedRow()?.scrollIntoView({ block: "nearest" });
}

export function enableSelection() {
  for (const type of ["focusin", "pointerdown"]) {
    document.addEventListener(type, (event) => selectRow(event.target.closest?.("[data-row]")));
  }
  // If the row has left the list, none is selected: a key must not label another message.
  selectRow(selectedId ? getSelectedRow() : getRows()[0]);
  if (history.state?.rowIndex) getSelectedRow()?.scrollIntoView({ block: "nearest" });
}
