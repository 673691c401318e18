// The first page: the tree of files, and the table of functions.
/* global element, byId, sortByHeadings, compare, showRows, searchFor */
"use strict";

/** @type {[name: string, place: string, page: string, runs: number, covered: number, lines: number][]} */
var FUNCTIONS;

function setUpTree() {
  const [table, search] = [byId("files"), byId("file-search")];
  const body = /** @type {HTMLElement} */ (table.querySelector("tbody"));
  /** @type {Map<string, HTMLTableRowElement[]>} The rows in each folder. */
  const children = new Map();
  for (const row of body.querySelectorAll("tr")) {
    const parent = row.dataset.parent ?? "";
    children.get(parent)?.push(row) ?? children.set(parent, [row]);
  }
  /** @param {HTMLElement} row */
  const rowsIn = (row) => children.get(row.dataset.path ?? "") ?? [];

  /**
   * Lists the rows to show. A search opens the folders in which it finds something.
   * @param {HTMLTableRowElement[]} rows
   * @param {(text: string) => boolean} matches
   * @returns {HTMLTableRowElement[]}
   */
  const shown = (rows, matches) => rows.flatMap((row) => {
    const toggle = row.querySelector("button");
    if (!toggle) {
      return matches(row.dataset.path ?? "") ? [row] : [];
    }
    const isClosed = toggle.getAttribute("aria-expanded") === "false" && matches("");
    const inside = isClosed ? [] : shown(rowsIn(row), matches);
    return isClosed || inside.length > 0 ? [row, ...inside] : [];
  });
  const show = () => {
    const rows = shown(children.get("") ?? [], searchFor(search));
    body.replaceChildren();
    rows.forEach((row) => body.append(row));
    byId("no-file").hidden = rows.length > 0;
  };

  search.addEventListener("input", show);
  for (const toggle of body.querySelectorAll("button")) {
    toggle.addEventListener("click", () => {
      toggle.setAttribute("aria-expanded", String(toggle.getAttribute("aria-expanded") === "false"));
      show();
      toggle.focus();
    });
  }
  sortByHeadings(table, (column, sign) => {
    /** @param {HTMLTableRowElement} row */
    const key = (row) => column === 0 ? row.dataset.path ?? "" : Number(row.cells[column].dataset.key);
    children.forEach((rows) => rows.sort((one, other) => sign * compare(key(one), key(other))));
    show();
  });
}

function setUpFunctions() {
  const [table, search] = [byId("functions"), byId("function-search")];
  /** @param {typeof FUNCTIONS[0]} entry */
  const render = ([name, place, page, runs, covered, lines]) => element("tr", {},
    element("td", {}, element("code", {}, name)),
    element("td", {}, element("a", { href: page }, place)),
    element("td", { class: "number" }, String(runs)),
    element("td", { class: "number" }, `${Math.floor(100 * covered / lines)}% `, element("small", {}, `${covered}/${lines}`)),
    element("td", { class: "number" }, String(lines - covered)));
  const show = () => {
    const matches = searchFor(search);
    const found = FUNCTIONS.filter(([name, place]) => matches(name) || matches(place));
    showRows(/** @type {Element} */ (table.querySelector("tbody")), byId("more-functions"), found, render);
  };
  search.addEventListener("input", show);
  sortByHeadings(table, (column, sign) => {
    /** @param {typeof FUNCTIONS[0]} entry */
    const key = ([name, place, , runs, covered, lines]) => [name, place, runs, covered / lines, lines - covered][column];
    FUNCTIONS.sort((one, other) => sign * compare(key(one), key(other)));
    show();
  });
  show();
}

setUpTree();
setUpFunctions();
