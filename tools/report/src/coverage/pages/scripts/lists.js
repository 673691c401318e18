// What all pages share: making elements, sorting by a heading, and long lists.
/* exported TESTS, element, byId, sortByHeadings, compare, showRows, testLink, searchFor */
"use strict";

/** @typedef {[name: string, verdict: string, milliseconds: number]} Test */
/** @typedef {string|number} SortKey */

/** @type {Test[]} From tests.js. */
var TESTS;

/** A longer list grows by this many rows at a time. */
const ROWS_AT_ONCE = 200;

/**
 * @param {string} tag
 * @param {Object<string, string>} attributes
 * @param {...(Node|string)} content
 */
function element(tag, attributes, ...content) {
  const made = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...content);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {SortKey} one
 * @param {SortKey} other
 */
function compare(one, other) {
  return one < other ? -1 : Number(one > other);
}

/**
 * Makes the buttons in a table's headings sort it. A second press reverses the order.
 * @param {HTMLElement} table
 * @param {(column: number, sign: number) => void} sort
 */
function sortByHeadings(table, sort) {
  const headings = [...table.querySelectorAll("th")];
  headings.forEach((heading, column) => heading.querySelector("button")?.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    sort(column, sign);
  }));
}

/**
 * Gives a test of whether a text holds what a search field does, in any case.
 * @param {HTMLElement} field
 * @returns {(text: string) => boolean}
 */
function searchFor(field) {
  const wanted = /** @type {HTMLInputElement} */ (field).value.trim().toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}

/**
 * Fills a list with its first items. The `more` button adds the next.
 * @template T
 * @param {Element} list
 * @param {HTMLElement} more
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} render
 */
function showRows(list, more, items, render) {
  const grow = () => {
    const rows = items.slice(list.children.length, list.children.length + ROWS_AT_ONCE).map(render);
    list.append(...rows);
    more.hidden = list.children.length >= items.length;
    more.textContent = `Show more (${items.length - list.children.length} left)`;
    return rows;
  };
  list.replaceChildren();
  grow();
  more.onclick = () => grow()[0].querySelector("a")?.focus();
}

/**
 * @param {string} top The way from this page to the report's folder.
 * @param {number} index
 */
function testLink(top, index) {
  const [name, verdict] = TESTS[index];
  const hasFailed = verdict === "failed";
  return element("a", { href: `${top}test.html#${index}`, class: hasFailed ? "failed" : "" }, hasFailed ? `× ${name}` : name);
}
