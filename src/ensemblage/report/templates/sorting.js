// Makes each heading a button that sorts its table. Without scripts, the tables are still whole.
"use strict";

const byText = new Intl.Collator("en", { numeric: true }).compare;

function sortBy(heading, rows) {
  const isNumber = heading.classList.contains("number");
  const order = heading.getAttribute("aria-sort");
  // Numbers start with the largest, and text with A.
  const isRising = order ? order === "descending" : !isNumber;
  const keyOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return isNumber ? cell.dataset.key : cell.textContent;
  };
  const compare = isNumber ? (a, b) => a - b : byText;
  const known = rows.filter((row) => keyOf(row) !== undefined);
  const blank = rows.filter((row) => keyOf(row) === undefined);
  known.sort((a, b) => (isRising ? 1 : -1) * compare(keyOf(a), keyOf(b)));

  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isRising ? "ascending" : "descending");
  heading.closest("table").tBodies[0].append(...known, ...blank);
}

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < 2) continue;
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading, rows));
    heading.append(button);
  }
}
