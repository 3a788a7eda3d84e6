// Draws a source on a canvas: its pixels under a stretch, and the outline, beam and scale bar.
"use strict";

const LEVELS = 256;
const KEPT_IMAGES = 300;
const BLANK_COLOUR = [58, 62, 74];
const OUTLINE_COLOUR = "#7cc4ff";
const PIXEL_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const ARCSECOND_STEPS = [
  ...PIXEL_STEPS.map((step) => step / 1000),
  1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 18000,
];

// Each maps a brightness to 0-1. `top` is the galaxy's own peak, and `soft` is three times the noise.
const STRETCHES = {
  asinh: (value, { black, top, soft }) =>
    (Math.asinh(value / soft) - Math.asinh(black / soft)) / (Math.asinh(top / soft) - Math.asinh(black / soft)),
  faint: (value, { black, soft }) => (value - 2 * black) / (3 * soft - 2 * black),
  linear: (value, { top }) => value / top,
  root: (value, { top }) => Math.sqrt(Math.max(value, 0) / top),
};
const WIDTHS = { close: 0.5, fitted: 1, wide: 2, whole: Infinity };

/** The brightness that a stored level stands for. It undoes `_levels` in pictures.py. */
function brightnessOf(level, { range, soft }) {
  if (!range) return level;
  return soft * Math.sinh(range[0] + ((range[1] - range[0]) * level) / (LEVELS - 1));
}

function angleText(arcseconds) {
  if (arcseconds >= 3600) return `${+(arcseconds / 3600).toPrecision(3)}°`;
  return arcseconds >= 60 ? `${+(arcseconds / 60).toPrecision(3)}′` : `${+arcseconds.toPrecision(3)}″`;
}

class Painter {
  #decoded = new Map();
  #wanted = new WeakMap();
  #scratch = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

  constructor(palettes) {
    this.palettes = palettes;
  }

  /** A promise of the picture's stored levels. Only the latest are kept, to bound the memory. */
  decode(picture) {
    const levels = this.#decoded.get(picture) ?? this.#readLevels(picture);
    this.#decoded.delete(picture);
    this.#decoded.set(picture, levels);
    if (this.#decoded.size > KEPT_IMAGES) this.#decoded.delete(this.#decoded.keys().next().value);
    return levels;
  }

  async #readLevels(picture) {
    const image = new Image();
    await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject, src: picture.url }));
    this.#scratch.canvas.width = this.#scratch.canvas.height = picture.side;
    this.#scratch.drawImage(image, 0, 0);
    return this.#scratch.getImageData(0, 0, picture.side, picture.side);
  }

  /** Draw `picture` as `look` says. If calls for one canvas overlap, the last one wins. */
  async paint(canvas, picture, look, { annotated = false } = {}) {
    const request = {};
    this.#wanted.set(canvas, request);
    const levels = await this.decode(picture);
    if (this.#wanted.get(canvas) !== request) return;

    this.#scratch.canvas.width = this.#scratch.canvas.height = picture.side;
    this.#scratch.putImageData(this.#coloured(levels, picture, look), 0, 0);
    const width = Math.min(picture.fitted * WIDTHS[look.width], picture.side);
    const zoom = canvas.width / width;
    const offset = (canvas.width - zoom * picture.side) / 2;
    const toCanvas = new DOMMatrix([zoom, 0, 0, zoom, offset, offset]);

    const context = canvas.getContext("2d");
    context.reset();
    context.imageSmoothingQuality = "high";
    context.setTransform(toCanvas);
    context.drawImage(this.#scratch.canvas, 0, 0);
    context.resetTransform();
    if (picture.blank) {
      context.fillStyle = `rgb(${BLANK_COLOUR})`;
      context.fill(transformed(picture.blank, toCanvas), "evenodd");
    }
    if (!annotated) return;
    if (look.outline) {
      strokeOnAnything(context, transformed(picture.outline, toCanvas), OUTLINE_COLOUR, 1.5);
      drawCentre(context);
    }
    if (picture.beam) drawBeam(context, picture, zoom);
    drawScaleBar(context, picture, zoom);
  }

  #coloured(levels, picture, look) {
    const stretched = Uint8ClampedArray.from({ length: LEVELS }, (_, level) =>
      (LEVELS - 1) * STRETCHES[look.stretch](brightnessOf(level, picture), picture));
    const palette = this.palettes[look.palette];
    const result = new ImageData(levels.width, levels.height);
    const [from, to] = [levels.data, result.data];
    for (let pixel = 0; pixel < from.length; pixel += 4) {
      for (let channel = 0; channel < 3; channel += 1) {
        const value = stretched[from[pixel + channel]];
        to[pixel + channel] = picture.isColour ? value : palette[value][channel];
      }
      to[pixel + 3] = 255;
    }
    return result;
  }
}

function transformed(svgPath, matrix) {
  const path = new Path2D();
  path.addPath(new Path2D(svgPath), matrix);
  return path;
}

/** A line with a dark edge, which shows on any palette. */
function strokeOnAnything(context, path, colour, width) {
  Object.assign(context, { lineJoin: "round", strokeStyle: "#000a", lineWidth: width + 2 });
  context.stroke(path);
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.stroke(path);
}

function writeOnAnything(context, text, x, y, textAlign) {
  Object.assign(context, { textAlign, font: "600 26px system-ui, sans-serif", lineJoin: "round" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 5, fillStyle: "#fff" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** Ticks on the frame that point at the catalogued position, and hide nothing. */
function drawCentre(context) {
  const side = context.canvas.width;
  const middle = side / 2;
  const ticks = `M${middle} 0v18 M${middle} ${side}v-18 M0 ${middle}h18 M${side} ${middle}h-18`;
  strokeOnAnything(context, new Path2D(ticks), OUTLINE_COLOUR, 3);
}

/** A circle with the beam's area. */
function drawBeam(context, picture, zoom) {
  const radius = (picture.beam * zoom) / 2;
  const [x, y] = [36 + radius, context.canvas.height - 36 - radius];
  const circle = new Path2D();
  circle.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = "#fff6";
  context.fill(circle);
  strokeOnAnything(context, circle, "#fff", 2);
  writeOnAnything(context, "beam", x + radius + 12, y + 8, "left");
}

function drawScaleBar(context, picture, zoom) {
  const side = context.canvas.width;
  const unitsPerDot = (picture.pixelScale ?? picture.binning) / zoom;
  const steps = picture.pixelScale ? ARCSECOND_STEPS : PIXEL_STEPS;
  const length = steps.findLast((step) => step <= (unitsPerDot * side) / 4) ?? steps[0];
  const [dots, right, y] = [length / unitsPerDot, side - 36, side - 40];
  strokeOnAnything(context, new Path2D(`M${right} ${y}h${-dots}`), "#fff", 4);
  const text = picture.pixelScale ? angleText(length) : `${length} pixels`;
  writeOnAnything(context, text, right - dots / 2, y - 14, "center");
}
