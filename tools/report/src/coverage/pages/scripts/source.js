// A page of source: the list of a line's tests, the keys, and the jumps between gaps.
/* global TESTS, element, byId, showRows, searchFor, testLink */
"use strict";

/** @type {string[]} The page's sets of tests in base64, with the first test in the lowest bit. */
var SETS;

const lineRows = [...byId("lines").querySelectorAll("tr")];
const dialog = /** @type {HTMLDialogElement} */ (byId("tests"));
const testFilter = /** @type {HTMLInputElement} */ (byId("test-filter"));
/** The line that the keys act on. Only its links are reached by the tab key. */
let currentRow = lineRows[0];

/**
 * @param {string} bits
 * @param {number} test
 */
function hasTest(bits, test) {
  return Boolean((bits.charCodeAt(test >> 3) >> (test & 7)) & 1);
}

/** @param {HTMLTableRowElement|undefined} row */
function makeCurrent(row) {
  if (row) {
    currentRow.querySelectorAll("a, button").forEach((link) => link.setAttribute("tabindex", "-1"));
    row.querySelectorAll("a, button").forEach((link) => link.removeAttribute("tabindex"));
    currentRow = row;
  }
  return row;
}

/** @param {HTMLTableRowElement|undefined} row */
function focusOn(row) {
  /** @type {HTMLElement|undefined} */ (makeCurrent(row)?.querySelector("button") ?? row?.querySelector("a") ?? undefined)?.focus();
}

function followAddress() {
  return makeCurrent(lineRows.find((row) => `#${row.id}` === location.hash));
}

/** @param {HTMLTableRowElement} row */
function listTests(row) {
  const bits = atob(SETS[Number(row.dataset.set)]);
  const reaching = [...TESTS.keys()].filter((test) => hasTest(bits, test));
  reaching.sort((one, other) => Number(TESTS[other][1] === "failed") - Number(TESTS[one][1] === "failed"));
  const show = () => {
    const matches = searchFor(testFilter);
    const found = reaching.filter((test) => matches(TESTS[test][0]));
    showRows(byId("test-list"), byId("more-tests"), found, (test) => element("li", {}, testLink("../", test)));
  };
  byId("tests-title").textContent = `Line ${row.id.slice(1)}: ${reaching.length} of ${TESTS.length} tests`;
  testFilter.value = "";
  testFilter.oninput = show;
  show();
  dialog.showModal();
  testFilter.focus();
}

/**
 * Goes to the next or the previous stretch of untested code, on another page if need be.
 * @param {"next"|"previous"} way
 */
function jumpToGap(way) {
  const [gaps, here] = [lineRows.filter((row) => row.classList.contains("gap")), currentRow.rowIndex];
  const hasStarted = location.hash !== "" || currentRow !== lineRows[0];
  const gap = way === "next"
    ? gaps.find((row) => row.rowIndex > here || !hasStarted)
    : gaps.reverse().find((row) => row.rowIndex < here);
  const beyond = byId(way).dataset.beyond;
  if (gap) {
    location.hash = gap.id;
    focusOn(gap);
  } else if (beyond) {
    const [page, line] = beyond.split("#");
    location.assign(`${page}${location.search}#${line}`);
  }
}

/** Shows which lines the test ran that the address names. */
function markTest() {
  const test = Number(new URLSearchParams(location.search).get("test") ?? NaN);
  if (TESTS[test]) {
    const ran = SETS.map((set) => hasTest(atob(set), test));
    lineRows.forEach((row) => row.classList.toggle("elsewhere", row.dataset.set !== undefined && !ran[Number(row.dataset.set)]));
    byId("one-test").append("Only the lines that ", testLink("../", test), " ran are green.");
    document.querySelectorAll("nav a.part").forEach((link) => link.setAttribute("href", link.getAttribute("href") + location.search));
  }
}

byId("lines").addEventListener("click", ({ target }) => {
  const row = makeCurrent(/** @type {Element} */ (target).closest("tr") ?? undefined);
  if (row && target instanceof HTMLButtonElement) {
    listTests(row);
  }
});
byId("next").addEventListener("click", () => jumpToGap("next"));
byId("previous").addEventListener("click", () => jumpToGap("previous"));
byId("close").addEventListener("click", () => dialog.close());
// The dialog's own element is hit only by a click beside its content.
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => {
  /** @param {number} rows */
  const step = (rows) => focusOn(lineRows[lineRows.indexOf(currentRow) + rows]);
  /** @type {Object<string, () => void>} */
  const actions = dialog.open
    // A search field would take the first Escape for itself.
    ? { Escape: () => dialog.close() }
    : { n: () => jumpToGap("next"), p: () => jumpToGap("previous"), j: () => step(1), k: () => step(-1) };
  if (actions[event.key] && !event.ctrlKey && !event.altKey && !event.metaKey) {
    event.preventDefault();
    actions[event.key]();
  }
});
followAddress() ?? makeCurrent(currentRow);
markTest();
