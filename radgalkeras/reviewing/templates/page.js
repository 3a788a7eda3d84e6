// Joins the page's controls to the labeller's progress, and shows the result.
"use strict";

const CLASS_KEYS = "1234567890";

const page = JSON.parse(byId("content").textContent);
const progress = new Progress(page);
const painter = new Painter(page.palettes);
const grid = new Grid(page, progress, (canvas, picture) => painter.paint(canvas, picture, look()), (number) => {
  goTo(number);
  byId("large").scrollIntoView({ block: "nearest" });
});
let isRevealed = false;

function say(message) {
  byId("message").textContent = message;
}

function look() {
  const [stretch, width, palette] = ["stretch", "width", "palette"].map((id) => byId(id).value);
  return { stretch, width, palette, outline: byId("outline").checked };
}

function applyFilters() {
  const passing = grid.passing();
  if (passing.length && !passing.includes(progress.state.current)) progress.set({ current: passing[0] });
  show();
}

// The current source

function showClasses() {
  const classes = progress.classes;
  const shown = JSON.stringify(classes);
  if (byId("classes").dataset.shown !== shown) {
    byId("classes").dataset.shown = shown;
    byId("classes").replaceChildren(...classes.map(makeClassButton));
    setChoices(byId("by-label"), [UNLABELLED, UNSURE, ...classes]);
  }
  const byLabel = Map.groupBy(Object.values(progress.state.marks), (mark) => mark.label);
  [...byId("classes").children].forEach((button, place) => {
    button.ariaPressed = String(classes[place] === progress.markOf(progress.state.current).label);
    button.querySelector(".tally").textContent = byLabel.get(classes[place])?.length ?? "";
  });
}

function makeClassButton(name, place) {
  const key = place < CLASS_KEYS.length ? element("kbd", {}, CLASS_KEYS[place]) : "";
  const parts = [element("span", { className: "class-name" }, name), element("span", { className: "tally" })];
  return element("button", { onclick: () => decide(name, "labelled") }, key, ...parts);
}

function showFacts({ facts, row, picture }) {
  const entries = facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  byId("facts").replaceChildren(...entries);
  const { ra_deg: ra, dec_deg: dec } = row;
  byId("viewers").hidden = ra === null;
  if (ra === null) return;
  const degrees = (picture.side * (picture.pixelScale ?? 1)) / 3600;
  const target = encodeURIComponent(`${ra} ${dec < 0 ? "" : "+"}${dec}`);
  byId("aladin").href = `https://aladin.cds.unistra.fr/AladinLite/?target=${target}&fov=${degrees.toFixed(4)}`;
  byId("legacy").href = `https://www.legacysurvey.org/viewer?ra=${ra}&dec=${dec}&zoom=14&mark=${ra},${dec}`;
}

function showAnswer(source) {
  byId("reveal").ariaExpanded = String(isRevealed);
  byId("answer").hidden = !isRevealed;
  if (!isRevealed) {
    byId("answer").replaceChildren();
    return;
  }
  const bars = source.probabilities.map((value, place) => element(
    "label", {}, page.modelClasses[place], element("progress", { value }),
    element("output", {}, `${Math.round(100 * value)}%`),
  ));
  const remarks = [
    source.flags.length && `Flags: ${source.flags.join("; ")}`,
    source.givenLabel && `The table's label: ${source.givenLabel}`,
  ];
  byId("answer").replaceChildren(
    element("strong", {}, source.answer || "It gives no class"),
    ...bars,
    ...remarks.filter(Boolean).map((remark) => element("p", {}, remark)),
  );
}

function show() {
  const { current, labeller, isSaved } = progress.state;
  const source = page.sources[current];
  painter.paint(byId("large"), source.picture, look(), { annotated: true });
  page.sources.slice(current + 1, current + 3).forEach((next) => painter.decode(next.picture));

  byId("name").textContent = source.row.id;
  byId("place").textContent = `${current + 1} of ${page.sources.length}`;
  showVerdict(byId("verdict"), verdictOf(progress.markOf(current)));
  byId("note").value = progress.markOf(current).note;
  byId("labeller").value = labeller;
  showClasses();
  showFacts(source);
  showAnswer(source);
  grid.show(isRevealed);

  const done = countDone(progress.state);
  if (Object.keys(progress.state.marks).length) byId("copy").hidden = true;
  byId("progress").value = done;
  byId("count").textContent = `${done} of ${page.sources.length} done${isSaved ? "" : ", unsaved"}`;
  byId("undo").disabled = !progress.canUndo;
  byId("no-storage").hidden = progress.isKept;
}

// What the labeller can do

function goTo(number) {
  progress.set({ current: number });
  show();
  grid.follow();
}

/** Go to the next source in this direction that passes the filters, or stay at the end. */
function move(direction) {
  const { current } = progress.state;
  const passing = grid.passing();
  const next = direction > 0 ? passing.find((each) => each > current) : passing.findLast((each) => each < current);
  goTo(next ?? current);
  return next !== undefined;
}

function decide(label, review) {
  const { id } = page.sources[progress.state.current].row;
  progress.checkpoint();
  progress.mark({ label, review, labeller: undefined });
  const ending = move(1) ? "" : " That was the last one; save the CSV.";
  say(`${id}: ${label || review}.${ending}`);
}

function clearLabel() {
  progress.checkpoint();
  progress.mark({ label: "", review: "" });
  say("Cleared.");
  show();
}

function undo() {
  say(progress.canUndo ? "Undone." : "There is nothing to undo.");
  progress.undo();
  goTo(progress.state.current);
}

function addClass() {
  const name = byId("new-class").value.trim();
  byId("new-class").value = "";
  if (!name) return;
  if (page.noLabel.includes(name.toLowerCase())) {
    say(`In a table, ${name} means that there is no label. Choose another name, or mark it unsure.`);
    return;
  }
  progress.checkpoint();
  progress.addClass(name);
  say(`${name} is now among the classes.`);
  show();
}

function chooseNext(select) {
  select.selectedIndex = (select.selectedIndex + 1) % select.length;
  changeLook();
}

function changeLook() {
  progress.set({ look: look() });
  show();
  grid.repaint();
}

function save() {
  const rows = progress.rows();
  if (!rows.length) {
    say("There is nothing to save yet.");
    return;
  }
  const href = URL.createObjectURL(new Blob([writeLabels(rows)], { type: "text/csv" }));
  const download = `${[page.name, "labels", progress.state.labeller].filter(Boolean).join("-")}.csv`;
  element("a", { href, download }).click();
  progress.set({ isSaved: true });
  say(`Saved ${rows.length} rows as ${download}, among your downloads.`);
  show();
}

async function load() {
  const [file] = byId("file").files;
  if (!file) return;
  try {
    const rows = readLabels(decodeFile(new Uint8Array(await file.arrayBuffer())));
    const { loaded, replaced, elsewhere } = progress.load(rows);
    goTo(grid.passing().find((number) => !progress.markOf(number).review) ?? progress.state.current);
    const sentences = [
      `Loaded ${loaded} rows.`,
      replaced && `${replaced} replaced a label of yours; Undo brings those back.`,
      elsewhere && `${elsewhere} more are not on this page, and will be saved with yours.`,
    ];
    say(sentences.filter(Boolean).join(" "));
  } catch (error) {
    say(`Cannot load ${file.name}: ${error.message}.`);
  }
  byId("file").value = "";
  show();
}

const SHORTCUTS = new Map([
  ["arrowright", () => move(1)],
  ["arrowleft", () => move(-1)],
  ["u", () => decide("", "unsure")],
  ["z", undo],
  ["x", clearLabel],
  ["n", () => byId("note").focus()],
  ["c", () => byId("new-class").focus()],
  ["s", () => chooseNext(byId("stretch"))],
  ["w", () => chooseNext(byId("width"))],
  ["p", () => chooseNext(byId("palette"))],
  ["o", () => byId("outline").click()],
  ["m", () => byId("reveal").click()],
  ["?", () => byId("help").click()],
  ...[...CLASS_KEYS].map((key, place) => [key, () => byId("classes").children[place]?.click()]),
]);

function actionFor(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input[type=text]");
  if (event.altKey || event.isComposing || byId("keys").open) return undefined;
  if (event.ctrlKey || event.metaKey) {
    if (key === "s") return save;
    return key === "z" && !isTyping ? undo : undefined;
  }
  if (isTyping) {
    if (key !== "enter" && key !== "escape") return undefined;
    return () => {
      if (key === "enter" && event.target === byId("new-class")) addClass();
      event.target.blur();
    };
  }
  // A key that is held down must not label a run of sources unseen.
  if (event.repeat && !key.startsWith("arrow")) return undefined;
  return SHORTCUTS.get(key);
}

function listen() {
  const clicks = {
    back: () => move(-1),
    skip: () => move(1),
    unsure: () => decide("", "unsure"),
    undo,
    clear: clearLabel,
    save,
    load: () => byId("file").click(),
    help: () => byId("keys").showModal(),
    reveal: () => {
      isRevealed = !isRevealed;
      show();
    },
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
  for (const id of ["stretch", "width", "palette", "outline"]) byId(id).onchange = changeLook;
  for (const id of ["by-label", "by-class", "by-flag"]) byId(id).onchange = applyFilters;
  byId("file").onchange = load;
  byId("labeller").oninput = () => progress.set({ labeller: byId("labeller").value });

  // A note is kept at each keystroke, and undone as a whole.
  let isNewEdit = true;
  byId("note").onfocus = () => { isNewEdit = true; };
  byId("note").oninput = () => {
    if (isNewEdit) progress.checkpoint();
    isNewEdit = false;
    progress.mark({ note: byId("note").value });
    show();
  };

  document.onkeydown = (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  };
  // The same page in a second tab must not write its older state over this one's.
  window.onstorage = (event) => {
    if (event.key !== progress.key) return;
    progress.restore();
    show();
  };
  window.onbeforeunload = (event) => {
    if (!progress.isKept && !progress.state.isSaved) event.preventDefault();
  };
}

/** This may be a colleague's copy, or the same file in a new place. Only the labeller knows. */
function offerCopy() {
  const copy = progress.furthestCopy();
  if (!copy) return;
  byId("copy").hidden = false;
  byId("copy-count").textContent = countDone(copy);
  byId("take-copy").onclick = () => {
    progress.checkpoint();
    progress.set({ ...copy, look: look() });
    goTo(copy.current);
  };
}

function start() {
  const { outline = true, ...choices } = progress.state.look ?? { stretch: page.stretch };
  for (const [id, value] of Object.entries(choices)) byId(id).value = value;
  byId("outline").checked = outline;
  byId("palette").parentElement.hidden = page.sources.every((source) => source.picture.isColour);
  listen();
  offerCopy();
  goTo(progress.state.current);
}

start();
