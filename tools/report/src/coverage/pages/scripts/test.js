// The list of all tests, and the view of the one that the address names.
/* global TESTS, element, byId, sortByHeadings, compare, showRows, searchFor, testLink */
/* exported addDetails */
"use strict";

/**
 * @typedef {object} TestDetails
 * @property {string} outcome
 * @property {string} output
 * @property {[place: string, page: string|null, name: string][]|null} changed
 * @property {[file: number, lines: number, page: string][]} ran
 */

/** @type {[path: string, lines: number][]} From files.js. */
var FILES;
/** @type {number} How many tests each script of details has. */
var TESTS_IN_SCRIPT;

/** @type {Map<number, TestDetails>} */
const knownDetails = new Map();

/**
 * Each script of details calls this.
 * @param {number} first
 * @param {TestDetails[]} tests
 */
function addDetails(first, tests) {
  tests.forEach((details, index) => knownDetails.set(first + index, details));
  showAddress();
}

/**
 * @param {number} test
 * @param {TestDetails} details
 */
function showTest(test, { outcome, output, changed, ran }) {
  const [name, verdict, milliseconds] = TESTS[test];
  /** @param {string} page */
  const forTest = (page) => page.replace("#", `?test=${test}#`);
  document.title = byId("name").textContent = name;
  byId("verdict").replaceChildren(
    element("span", { class: `key ${{ failed: "bad", passed: "good" }[verdict] ?? "dull"}` }, verdict),
    ` ${outcome}, in ${milliseconds} ms`);
  byId("changed").hidden = !changed?.length;
  byId("changed-lines").replaceChildren(...(changed ?? []).map(([place, page, name]) =>
    element("li", {}, page ? element("a", { href: forTest(page) }, place) : place, " in ", element("code", {}, name))));
  byId("output").hidden = output === "";
  byId("output-text").textContent = output;
  byId("nothing").hidden = ran.length > 0;
  showRows(byId("ran"), byId("more-files"), ran, ([file, lines, page]) => element("tr", {},
    element("td", {}, element("a", { href: forTest(page) }, FILES[file][0])),
    element("td", { class: "number" }, `${lines} of ${FILES[file][1]}`)));
  byId("name").focus();
}

function showAddress() {
  const test = location.hash === "" ? NaN : Number(location.hash.slice(1));
  const details = knownDetails.get(test);
  [byId("all").hidden, byId("one").hidden] = [Boolean(TESTS[test]), !details];
  if (details) {
    showTest(test, details);
  } else if (TESTS[test]) {
    document.body.append(element("script", { src: `files/tests-${Math.floor(test / TESTS_IN_SCRIPT)}.js` }));
  }
}

function setUpList() {
  const [table, search, order] = [byId("all-tests"), byId("test-search"), [...TESTS.keys()]];
  /** @param {number} test */
  const render = (test) => element("tr", {}, element("td", {}, testLink("", test)), element("td", {}, TESTS[test][1]),
    element("td", { class: "number" }, String(TESTS[test][2])));
  const show = () => {
    const matches = searchFor(search);
    showRows(/** @type {Element} */ (table.querySelector("tbody")), byId("more"), order.filter((it) => matches(TESTS[it][0])), render);
  };
  search.addEventListener("input", show);
  sortByHeadings(table, (column, sign) => {
    order.sort((one, other) => sign * compare(TESTS[one][column], TESTS[other][column]));
    show();
  });
  order.sort((one, other) => Number(TESTS[other][1] === "failed") - Number(TESTS[one][1] === "failed"));
  show();
}

addEventListener("hashchange", showAddress);
setUpList();
showAddress();
