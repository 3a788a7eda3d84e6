// The grid of small pictures, and its filters.
"use strict";

const TILE_SIDE = 160;
const UNLABELLED = "(not yet)";
const UNSURE = "(unsure)";
const NONE = "(none)";

const byId = (id) => document.getElementById(id);

/** Children that are strings become text, so users' words are never read as HTML. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showVerdict(badge, verdict) {
  badge.textContent = verdict === UNSURE ? "unsure" : verdict;
  badge.classList.toggle("unsure", verdict === UNSURE);
}

function setChoices(select, names) {
  const chosen = select.value;
  select.replaceChildren(new Option("All", ""), ...names.map((name) => new Option(name, name)));
  select.value = names.includes(chosen) ? chosen : "";
}

class Grid {
  #inView = new Set();

  /** `paint(canvas, picture)` draws a tile, and `choose(number)` is called when one is clicked. */
  constructor(page, progress, paint, choose) {
    this.progress = progress;
    this.paintTile = (tile) => paint(tile.canvas, tile.source.picture);
    this.tiles = page.sources.map((source, number) => {
      const canvas = element("canvas", { width: TILE_SIDE, height: TILE_SIDE });
      const [badge, guess] = ["badge", "guess"].map((className) => element("span", { className }));
      const properties = { className: "tile", title: source.row.id, onclick: () => choose(number) };
      const button = element("button", properties, canvas, guess, badge);
      return { button, canvas, badge, guess, source, shown: "" };
    });
    byId("grid").append(...this.tiles.map((tile) => tile.button));
    setChoices(byId("by-class"), [...page.modelClasses, NONE]);
    setChoices(byId("by-flag"), [NONE, ...new Set(page.sources.flatMap((source) => source.flags))]);
    this.#paintWhenInView();
  }

  /** Painting only what has scrolled into view lets a long page open at once. */
  #paintWhenInView() {
    const tileOf = new Map(this.tiles.map((tile) => [tile.button, tile]));
    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        const tile = tileOf.get(target);
        if (isIntersecting) {
          this.#inView.add(tile);
          this.paintTile(tile);
        } else {
          this.#inView.delete(tile);
        }
      }
    });
    this.tiles.forEach((tile) => observer.observe(tile.button));
  }

  repaint() {
    this.#inView.forEach(this.paintTile);
  }

  /** The numbers of the sources that pass the filters. */
  passing() {
    const [label, answer, flag] = ["by-label", "by-class", "by-flag"].map((id) => byId(id).value);
    return [...this.tiles.keys()].filter((number) => {
      const { source } = this.tiles[number];
      const flags = source.flags.length ? source.flags : [NONE];
      return (!label || label === (verdictOf(this.progress.markOf(number)) || UNLABELLED))
        && (!answer || answer === (source.answer || NONE))
        && (!flag || flags.includes(flag));
    });
  }

  /** Bring the tiles up to date, with the model's answers if they are revealed. */
  show(isRevealed) {
    const passing = new Set(this.passing());
    byId("none-match").hidden = passing.size > 0;
    this.tiles.forEach((tile, number) => {
      const mark = this.progress.markOf(number);
      const [verdict, isCurrent] = [verdictOf(mark), number === this.progress.state.current];
      const shown = [verdict, isCurrent, Boolean(mark.note), isRevealed, passing.has(number)].join();
      if (shown === tile.shown) return;
      tile.shown = shown;
      showVerdict(tile.badge, verdict);
      tile.guess.textContent = isRevealed ? tile.source.answer : "";
      tile.button.hidden = !passing.has(number);
      tile.button.classList.toggle("noted", Boolean(mark.note));
      tile.button.ariaLabel = `${tile.source.row.id} ${verdict}`;
      tile.button.ariaCurrent = String(isCurrent);
      tile.button.tabIndex = isCurrent ? 0 : -1; // One stop for the whole grid; arrows do the rest.
    });
  }

  /** Keep the current tile in view, and focused if the grid has the focus. */
  follow() {
    const { button } = this.tiles[this.progress.state.current];
    if (byId("grid").contains(document.activeElement)) button.focus({ preventScroll: true });
    // Where the grid lies under the picture, following it would scroll the picture away.
    const scrolls = byId("grid").scrollHeight > byId("grid").clientHeight;
    if (scrolls) button.scrollIntoView({ block: "nearest" });
  }
}

function verdictOf(mark) {
  return mark.label || (mark.review === "unsure" ? UNSURE : "");
}
