// Lists the tests that reach the line which the address names.
"use strict";

/** @type {[string, boolean][]} Each test's name, and whether it failed. From tests.js. */
var TESTS;
/** @type {string[]} The page's sets of tests in base64, with the first test in the lowest bit. */
var SETS;

const MAX_LISTED = 300;

const panel = /** @type {HTMLElement} */ (document.getElementById("tests"));
const filter = /** @type {HTMLInputElement} */ (panel.querySelector("input"));

/**
 * @param {string} selector
 * @param {...(Node|string)} content
 */
function fill(selector, ...content) {
  /** @type {Element} */ (panel.querySelector(selector)).replaceChildren(...content);
}

/** @param {[string, boolean]} test */
function item([name, hasFailed]) {
  const element = document.createElement("li");
  element.textContent = hasFailed ? `× ${name}` : name;
  element.classList.toggle("bad", hasFailed);
  return element;
}

function show() {
  const row = document.getElementById(location.hash.slice(1));
  panel.hidden = !row || !row.dataset.set;
  if (!row || panel.hidden) {
    return;
  }
  const bits = atob(SETS[Number(row.dataset.set)]);
  const reaching = TESTS.filter((_, index) => (bits.charCodeAt(index >> 3) >> (index & 7)) & 1);
  const matching = reaching.filter(([name]) => name.toLowerCase().includes(filter.value.toLowerCase()));
  matching.sort((one, other) => Number(other[1]) - Number(one[1]));
  fill("h3", `Line ${row.id.slice(1)}: ${reaching.length} of ${TESTS.length} tests`);
  fill("ul", ...matching.slice(0, MAX_LISTED).map(item));
  fill("p", matching.length > MAX_LISTED ? `and ${matching.length - MAX_LISTED} more` : "");
}

addEventListener("hashchange", show);
filter.addEventListener("input", show);
show();
