// The CSV file of labels: writing it so that a spreadsheet leaves its text alone, and reading it.
"use strict";

const LABEL_COLUMNS = [
  "id", "label", "review", "note", "labeller", "split", "ra_deg", "dec_deg", "size_arcsec", "file",
  "pixel_x", "pixel_y", "stack_array", "stack_index", "pixel_scale_arcsec", "beam_arcsec",
];
const TEXT_COLUMNS = new Set(["id", "label", "file", "stack_array", "note", "labeller"]);
const SEPARATORS = [",", ";", "\t"];

const RISKY_START = /^[\s=+\-@#']/;
const SAFE_INTEGER = /^(0|[1-9]\d{0,10})$/;
const NUMBER_OR_DATE = /^[\d.,:/%$()\s+\-e]*\d[\d.,:/%$()\s+\-e]*([ap]m)?$/i;
const NAMED_DATE = /^[\d\s\-/]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s\-/,]*$/i;
const SPECIAL_WORD = /^(true|false|nan?|n\/a|null|none|\?)$/i;

/** Put an apostrophe before text that would be run as a formula, or read as something else. */
function guardText(text) {
  if (SAFE_INTEGER.test(text)) return text;
  const isDate = NAMED_DATE.test(text) && /\d/.test(text);
  const isRisky = [RISKY_START, NUMBER_OR_DATE, SPECIAL_WORD].some((rule) => rule.test(text));
  return isRisky || isDate ? `'${text}` : text;
}

function unguardText(cell) {
  return cell.startsWith("'") ? cell.slice(1) : cell;
}

/** The file's text, for rows that map the names of columns to values. */
function writeLabels(rows) {
  const cellOf = (row, column) => {
    const text = String(row[column] ?? "");
    const cell = TEXT_COLUMNS.has(column) ? guardText(text) : text;
    return /[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  };
  const lines = rows.map((row) => LABEL_COLUMNS.map((column) => cellOf(row, column)));
  // Without the byte order mark, Excel does not read the file as UTF-8.
  return `\uFEFF${[LABEL_COLUMNS, ...lines].map((cells) => cells.join(",")).join("\r\n")}\r\n`;
}

/** The text of a file that a spreadsheet may have saved again, in an encoding of its own. */
function decodeFile(bytes) {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  const text = new TextDecoder().decode(bytes);
  return text.includes("\uFFFD") ? new TextDecoder("windows-1252").decode(bytes) : text;
}

/** The rows of a file that `writeLabels` wrote. Throws an Error for any other text. */
function readLabels(text) {
  const { header, separator, body } = findHeader(text);
  const rowOf = (cells) => {
    const row = {};
    for (const column of LABEL_COLUMNS) {
      const cell = cells[header.indexOf(column)] ?? "";
      row[column] = TEXT_COLUMNS.has(column) ? unguardText(cell) : cell.trim().replace(",", ".");
    }
    return { ...row, label: row.label.trim() };
  };
  return splitCsv(body, separator).map(rowOf).filter((row) => row.id);
}

/** The names of the columns, what separates them, and the text below. A title may come first. */
function findHeader(text) {
  for (const line of text.matchAll(/[^\r\n]+/g)) {
    for (const separator of SEPARATORS) {
      const header = line[0].split(separator).map((name) => name.replaceAll('"', "").trim().toLowerCase());
      if (["id", "label", "review", "file"].every((column) => header.includes(column))) {
        return { header, separator, body: text.slice(line.index + line[0].length) };
      }
    }
  }
  throw new Error("it is not a file of labels that a review page saved");
}

function splitCsv(text, separator) {
  const quotedCell = '"([^"]*(?:""[^"]*)*)"';
  const nextCell = new RegExp(`(?:${quotedCell}|([^"${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "y");
  const lines = [[]];
  while (nextCell.lastIndex < text.length) {
    const found = nextCell.exec(text);
    if (!found) throw new Error(`row ${lines.length - 1} has a stray quotation mark`);
    const [, quoted, plain, ending] = found;
    lines.at(-1).push(plain ?? quoted.replaceAll('""', '"'));
    if (ending !== separator) lines.push([]);
  }
  return lines;
}
