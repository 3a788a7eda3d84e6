// What the labeller has done so far. It is kept in the browser's storage, under the page's own key.
"use strict";

const SAME_PLACE_DEGREES = 2 / 3600;

/** Two catalogues may use one id, so rows that share it must also share a position, or an image. */
function isSamePlace(row, other) {
  const isClose = (column) => Math.abs(row[column] - other[column]) < SAME_PLACE_DEGREES;
  const hasPosition = ({ ra_deg }) => ra_deg !== null && ra_deg !== "";
  if (hasPosition(row) && hasPosition(other)) return isClose("ra_deg") && isClose("dec_deg");
  return row.file === other.file;
}

/** A person's later word on a source replaces their earlier one. */
function rowKey({ id, file, ra_deg, dec_deg, labeller }) {
  return JSON.stringify([id, file, ra_deg, dec_deg, labeller]);
}

function countDone({ marks }) {
  return Object.values(marks).filter((mark) => mark.review).length;
}

class Progress {
  /**
   * `marks` maps a source's number to its {label, review, note}, and to its labeller if it was
   * loaded. `otherRows` are loaded rows about sources that are not on this page; they are saved
   * again, so that saving over a loaded file loses nothing.
   */
  state = { marks: {}, newClasses: [], otherRows: [], labeller: "", current: 0, isSaved: true };
  isKept = true;
  #keyOfCopies;
  #undoable = [];

  constructor(page) {
    this.page = page;
    // Chromium gives all local files one storage, so two people's copies differ only in their path.
    this.#keyOfCopies = `radgalkeras-review:${page.key}:`;
    this.key = this.#keyOfCopies + location.pathname;
    this.restore();
  }

  /** The state of the copy of this page that has got furthest. A moved file's is found so. */
  furthestCopy() {
    if (!this.isKept) return undefined;
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#keyOfCopies));
    const states = keys.map((key) => JSON.parse(localStorage.getItem(key)));
    return states.filter(countDone).toSorted((one, other) => countDone(other) - countDone(one))[0];
  }

  restore() {
    try {
      Object.assign(this.state, JSON.parse(localStorage.getItem(this.key)));
      this.#undoable = [];
    } catch {
      this.isKept = false;
    }
  }

  /** Replace parts of the state, and store it. */
  set(changes) {
    this.state = { ...this.state, ...changes };
    try {
      localStorage.setItem(this.key, JSON.stringify(this.state));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
  }

  get classes() {
    return [...this.page.classes, ...this.state.newClasses];
  }

  get canUndo() {
    return this.#undoable.length > 0;
  }

  markOf(number) {
    return { label: "", review: "", note: "", ...this.state.marks[number] };
  }

  /** Remember the state as it is now, for `undo`. */
  checkpoint() {
    const { marks, newClasses, otherRows, current } = this.state;
    this.#undoable.push({ marks, newClasses, otherRows, current });
  }

  undo() {
    if (this.canUndo) this.set({ ...this.#undoable.pop(), isSaved: false });
  }

  /** Change the mark of the current source. */
  mark(changes) {
    const { marks, current } = this.state;
    const changed = { ...this.markOf(current), ...changes };
    this.set({ marks: { ...marks, [current]: changed }, isSaved: false });
  }

  addClass(name) {
    if (!this.classes.includes(name)) this.set({ newClasses: [...this.state.newClasses, name] });
  }

  /** A row for each source that has a label, a doubt or a note. */
  rows() {
    const rows = [];
    this.page.sources.forEach((source, number) => {
      const mark = this.markOf(number);
      const labeller = mark.labeller ?? this.state.labeller;
      if (mark.review || mark.note) rows.push({ ...source.row, ...mark, labeller });
    });
    return [...this.state.otherRows, ...rows];
  }

  /** Take up the rows of a saved file, and count what became of them. */
  load(rows) {
    this.checkpoint();
    const marks = { ...this.state.marks };
    const others = new Map(this.state.otherRows.map((row) => [rowKey(row), row]));
    const numbersById = Map.groupBy(this.page.sources.keys(), (number) => this.page.sources[number].row.id);
    const counts = { loaded: 0, replaced: 0, elsewhere: 0 };
    for (const row of rows) {
      const number = numbersById.get(row.id)?.find((each) => isSamePlace(row, this.page.sources[each].row));
      const { label } = row;
      if (label) this.addClass(label);
      if (number === undefined) {
        others.set(rowKey(row), row);
        counts.elsewhere += 1;
        continue;
      }
      const old = this.markOf(number);
      const review = label ? "labelled" : row.review.toLowerCase() === "unsure" ? "unsure" : "";
      const verdict = review ? { label, review, labeller: row.labeller } : {};
      marks[number] = { ...old, ...verdict, note: row.note || old.note };
      counts.loaded += 1;
      if (old.label && old.label !== marks[number].label) counts.replaced += 1;
    }
    this.set({ marks, otherRows: [...others.values()], isSaved: false });
    return counts;
  }
}
