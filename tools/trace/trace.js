const LANES = 64;
const HINT = "Point at a value to see where it lives. Arrow keys step, and M goes to the next matrix instruction.";
const BUFFERS = DATA.buffers.map(([name, address]) => [name, BigInt(address)]);

const decoded = new Map();
function bytesOf(number) {
  if (!decoded.has(number)) decoded.set(number, Uint8Array.from(atob(DATA.bytes[number]), (each) => each.charCodeAt(0)));
  return decoded.get(number);
}
const UNSET_ROW = new Uint32Array(LANES).fill(DATA.poison);
const rowOf = (number) => (number === undefined ? UNSET_ROW : new Uint32Array(bytesOf(number).buffer));
const hex = (dword) => `0x${dword.toString(16).padStart(8, "0")}`;

// Values

const scratch = new DataView(new ArrayBuffer(8));

// `code` is an element's bits, as a BigInt.
function valueOf(code, name) {
  const type = DATA.types[name];
  if (type.values) return Number(type.values[code].replace("inf", "Infinity"));
  if (!type.float) return name[0] === "i" ? BigInt.asIntN(type.bits, code) : code;
  if (name === "f16") {
    const [exponent, fraction] = [Number(code >> 10n) & 31, Number(code) & 1023];
    const size = exponent === 31 ? (fraction ? NaN : Infinity) : (fraction + 1024 * (exponent > 0)) * 2 ** (Math.max(exponent, 1) - 25);
    return code >> 15n ? -size : size;
  }
  scratch.setBigUint64(0, code << BigInt(64 - type.bits));
  return name === "f64" ? scratch.getFloat64(0) : scratch.getFloat32(0);
}

function pointerText(address) {
  const [name, base] = BUFFERS.find(([, base]) => address >= base && address - base < 1n << 32n) ?? [];
  return name === undefined ? `0x${address.toString(16)}` : address === base ? name : `${name}+${address - base}`;
}

function valueText(value, name, digits) {
  if (name === "ptr") return pointerText(value);
  if (typeof value === "bigint") {
    const isBits = ["mask", "descriptor", "hex"].includes(name) || (name[0] !== "i" && value >> 20n);
    return isBits ? `0x${value.toString(16)}` : `${value}`;
  }
  if (!Number.isFinite(value)) return `${value}`.toLowerCase().replace("infinity", "inf");
  if (name === "e8m0") return `2^${Math.round(Math.log2(value))}`;
  if (Object.is(value, -0)) return "-0";
  const size = Math.abs(value);
  if (size >= 1e6 || (size && size < 1e-4)) return value.toExponential(digits - 2);
  return size >= 10 ** digits ? value.toFixed(0) : `${Number(value.toPrecision(digits))}`;
}

// With the digits that tell a value from its neighbours.
function exactText(value, name) {
  if (name === "f64") return `${value}`.toLowerCase().replace("infinity", "inf");
  const digits = name === "f32" ? [6, 7, 8].find((count) => Math.fround(value.toPrecision(count)) === value) : 6;
  return valueText(value, name, digits ?? 9);
}

// The elements that start in one of a lane's dwords.
function elementsOf(dwords, part, name) {
  const { bits } = DATA.types[name];
  const whole = dwords.reduceRight((sum, dword) => (sum << 32n) | BigInt(dword), 0n);
  const first = Math.ceil((32 * part) / bits);
  const count = Math.ceil((32 * (part + 1)) / bits) - first;
  return range(count).map((index) => valueOf(BigInt.asUintN(bits, whole >> BigInt((first + index) * bits)), name));
}

// A wave's registers after one of its steps

class RegisterFile {
  held = new Map();
  types = new Map();

  // The type of a register, and the registers that hold whole elements with it.
  span(index, chosen) {
    const [name, start] = chosen ? [chosen, index - (index % DATA.types[chosen].unit)] : (this.types.get(index) ?? ["b32", index]);
    const indices = range(DATA.types[name].unit).map((offset) => start + offset);
    const isWhole = chosen || indices.every((each) => `${this.types.get(each)}` === `${[name, start]}`);
    return isWhole ? { name, indices, part: index - start } : { name: "b32", indices: [index], part: 0 };
  }
}

function stateAfter(steps, last) {
  const [scalars, vectors] = [new RegisterFile(), new RegisterFile()];
  for (const step of steps.slice(0, last + 1)) {
    for (const [index, dword] of step.scalars) scalars.held.set(index, dword);
    for (const [index, row] of step.vectors) vectors.held.set(index, row);
    const typedReads = step.reads.filter((operand) => operand[3] !== "b32");
    for (const [isVector, first, dwords, name] of [...step.initial, ...typedReads, ...step.writes]) {
      const { types } = isVector ? vectors : scalars;
      for (const offset of range(dwords)) types.set(first + offset, [name, first + offset - (offset % DATA.types[name].unit)]);
    }
  }
  return { scalars, vectors };
}

const view = { wave: null, at: 0, step: null, site: null, state: null, file: -1, lines: [], rows: new Map(), matrices: {} };
const siteOf = (step) => DATA.sites[step.site];
const indicesOf = (operands, inVectors) =>
  new Set(operands.flatMap(([isVector, first, dwords]) => (isVector === inVectors ? range(dwords).map((n) => first + n) : [])));

function reveal(node, pane, margin = 0, bottomMargin = 0) {
  const [inner, outer] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top + margin || inner.bottom > outer.top + pane.clientHeight - bottomMargin) {
    pane.scrollTop += inner.top - outer.top - Math.max(pane.clientHeight / 3, margin);
  }
}

function revealSideways(node, pane, margin) {
  const [inner, outer] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.left < outer.left + margin || inner.right > outer.left + pane.clientWidth) {
    pane.scrollLeft += inner.left - outer.left - pane.clientWidth / 3;
  }
}

// Source

function codeAndComment(text) {
  const start = text.search(/;|\/\//);
  if (start < 0 || !text.slice(0, start).trim()) return html("span", {}, text);
  return html("span", {}, text.slice(0, start).trimEnd(), html("span", { class: "muted" }, ` ${text.slice(start).trim()}`));
}

function showSource() {
  const { file, line } = view.site;
  if (view.file !== file) {
    const { name, lines, labels } = DATA.files[file];
    const running = new Set(view.wave.steps.map(siteOf).map((site) => site.file === file && site.line));
    view.file = file;
    view.lines = lines.map((text, index) => {
      const attributes = { class: running.has(index + 1) ? "line runs" : "line", "data-line": index + 1 };
      return html("div", attributes, html("i", {}, labels?.[index] ?? `${index + 1}`), codeAndComment(text));
    });
    const listing = document.createDocumentFragment();
    for (const node of view.lines) listing.append(node);
    byId("file").textContent = name.split(/[\\/]/).at(-1);
    byId("source").replaceChildren(listing);
  }
  byId("source").querySelector(".current")?.classList.remove("current");
  view.lines[line - 1].classList.add("current");
  reveal(view.lines[line - 1], byId("source"), 36, 36);
}

function lanesText(mask) {
  const lanes = range(LANES).filter((lane) => (mask >> BigInt(lane)) & 1n);
  const text = ranges(lanes);
  if (lanes.length % LANES === 0) return lanes.length ? "all lanes" : "no lanes";
  return text.split(",").length > 3 ? `0x${mask.toString(16).padStart(16, "0")}` : `lanes ${text}`;
}

function showChange() {
  const { step, site } = view;
  byId("instruction").textContent = site.text;
  byId("context").textContent = [`EXEC: ${lanesText(BigInt(`0x${step.exec}`))}`, site.note].filter(Boolean).join(" · ");
  byId("effects").textContent = DATA.texts[step.text] || "changes no register and no memory";
  byId("change-card").classList.toggle("fault", Boolean(step.fault));
}

// Registers

function scalarName(indices) {
  const special = DATA.specialNames[indices[0]];
  if (special) return indices.length > 1 ? special.replace(/_lo$/, "") : special;
  return indices.length > 1 ? `s[${indices[0]}:${indices.at(-1)}]` : `s${indices[0]}`;
}

function scalarText(dwords, name) {
  if (name === "descriptor") return `base ${pointerText(elementsOf([dwords[0], dwords[1] & 0xffff], 0, "ptr")[0])}, ${dwords[2]} records`;
  const values = elementsOf(dwords, 0, name);
  return name === "mask" ? lanesText(values[0]) : values.map((value) => valueText(value, name, 6)).join(" ");
}

function showScalars() {
  const { step, state } = view;
  const [read, written] = [indicesOf(step.reads, false), indicesOf(step.writes, false)];
  const changed = new Set(step.scalars.map(([index]) => index));
  const chips = [];
  for (const index of [...state.scalars.held.keys()].sort((a, b) => a - b)) {
    const { name, indices, part } = state.scalars.span(index);
    const isOperand = indices.some((each) => read.has(each) || written.has(each));
    if (part || (!isOperand && (byId("only").checked || index === DATA.mode))) continue;
    const dwords = indices.map((each) => state.scalars.held.get(each) ?? DATA.poison);
    const isChanged = indices.some((each) => written.has(each) && changed.has(each));
    const attributes = { class: isChanged ? "operand changed" : isOperand ? "operand" : "", "data-bits": dwords.map(hex).join(" ") };
    chips.push(html("span", attributes, html("i", {}, scalarName(indices)), scalarText(dwords, name)));
  }
  byId("scalars").replaceChildren(...chips);
  const first = byId("scalars").querySelector(".changed") ?? byId("scalars").querySelector(".operand");
  if (first) reveal(first, byId("scalars"));
}

// For each lane the elements of a vector register, or null where nothing has been written.
function laneValues({ name, indices, part }, earlier = new Map()) {
  const rows = indices.map((index) => rowOf(earlier.get(index) ?? view.state.vectors.held.get(index)));
  return range(LANES).map((lane) => (rows[part][lane] === DATA.poison ? null : elementsOf(rows.map((row) => row[lane]), part, name)));
}

// Packed elements stand one above the other, low bits first, which keeps lanes narrow.
function cellText(values, name) {
  const perLine = values.length > 4 ? 2 : 1;
  return values.map((value, index) => (index % perLine ? "  " : "\n") + valueText(value, name, 4)).join("").trim();
}

function shades(lanes) {
  const numbers = lanes.map((values) => (values?.length ? Number(values[0]) : NaN));
  const finite = numbers.filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const strength = (number) => (low < 0 ? Math.abs(number) / Math.max(-low, high) : high > low ? (number - low) / (high - low) : 0.2);
  return numbers.map((number) => (Number.isFinite(number) ? `rgb(var(${number < 0 ? "--minus" : "--plus"}) / ${0.06 + 0.8 * strength(number)})` : ""));
}

function buildRow(index, span, role, before, exec) {
  const isMap = byId("map").checked;
  const [lanes, now] = [laneValues(span), rowOf(view.state.vectors.held.get(index))];
  const colours = isMap ? shades(lanes) : [];
  const cells = lanes.map((values, lane) => {
    const isOn = (exec >> BigInt(lane)) & 1n;
    const mark = before === undefined ? "" : rowOf(before)[lane] !== now[lane] ? "changed" : isOn ? "kept" : "idle";
    const cell = html("td", { class: mark }, isMap ? "" : values === null ? "·" : cellText(values, span.name) || "↑");
    if (colours[lane] && mark !== "idle") cell.style.background = colours[lane];
    return cell;
  });
  const label = html("th", {}, DATA.vectorNames[index] ?? `#${index}`, html("small", {}, `${span.name} ${role}`.trim()));
  return html("tr", { class: role ? "operand" : "", "data-index": index }, label, ...cells);
}

function roleOf(index, read, written) {
  const holding = Object.entries(view.matrices).filter(([, matrix]) => matrix.registers.has(index));
  if (holding.length) return holding.map(([name]) => name.replace("scale_", "scale ")).join(",");
  return written.has(index) ? "out" : read.has(index) ? "in" : "";
}

// Rows are kept from step to step, since laying out thousands of cells again would be slow.
function showGrid() {
  const { step, state } = view;
  const [read, written, before] = [indicesOf(step.reads, true), indicesOf(step.writes, true), new Map(step.before)];
  const exec = BigInt(`0x${step.exec}`);
  const [isMap, chosen] = [byId("map").checked, byId("type").value];
  const indices = new Set([...(byId("only").checked ? [] : state.vectors.held.keys()), ...read, ...written]);
  const body = byId("grid").querySelector("tbody");
  for (const [index, row] of view.rows) {
    if (!indices.has(index) && view.rows.delete(index)) row.node.remove();
  }
  let following = null;
  for (const index of [...indices].sort((a, b) => b - a)) {
    const [span, role] = [state.vectors.span(index, chosen), roleOf(index, read, written)];
    const contents = span.indices.map((each) => state.vectors.held.get(each));
    const key = JSON.stringify([span, contents, role, isMap, before.has(index) && [before.get(index), step.exec]]);
    if (view.rows.get(index)?.key !== key) {
      view.rows.get(index)?.node.remove();
      view.rows.set(index, { key, span, node: body.insertBefore(buildRow(index, span, role, before.get(index), exec), following) });
    }
    following = view.rows.get(index).node;
  }
  const labels = range(LANES).map((lane) =>
    html("th", { class: `${laneGroup(lane)} ${(exec >> BigInt(lane)) & 1n ? "" : "idle"}` }, isMap && lane % 4 ? "" : `${lane}`),
  );
  byId("grid").querySelector("thead tr").replaceChildren(html("th", {}, "lane"), ...labels);
  byId("grid").classList.toggle("map", isMap);
  const [first] = written.size ? written : read;
  if (first !== undefined) reveal(view.rows.get(first).node, byId("grid"), 17, 17 * Math.min(written.size - 1, 3));
}

// Matrices

class Matrix {
  constructor(name, operand, bytes) {
    Object.assign(this, operand, { name });
    const [places, size] = [bytesOf(operand.places), bytes.length / (this.shape[0] * this.shape[1] * this.shape[2])];
    this.elements = range(bytes.length / size).map((number) => {
      const code = bytes.subarray(number * size, (number + 1) * size).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
      const [register, lane, bit, width] = places.subarray(4 * number, 4 * number + 4);
      const [block, row, column] = [number / this.shape[2] / this.shape[1], (number / this.shape[2]) % this.shape[1], number % this.shape[2]].map(Math.floor);
      const value = size === 4 && code === BigInt(DATA.poison) ? null : valueOf(code, this.type);
      return { matrix: this, block, row, column, value, lane, bit, width, index: this.first === null ? null : this.first + register };
    });
    this.registers = new Set(this.elements.flatMap(({ index, bit, width }) => (bit + width > 32 ? [index, index + 1] : [index])));
  }

  at(block, row, column) {
    return this.elements[(block * this.shape[1] + row) * this.shape[2] + column];
  }

  // Numbers of like size get the same decimals, so that their columns line up.
  writer(digits) {
    const sizes = this.elements.map(({ value }) => (typeof value === "number" ? Math.abs(value) : 0)).filter((size) => size && size < Infinity);
    sizes.sort((a, b) => a - b);
    const most = Math.max(digits - 1 - Math.max(Math.floor(Math.log10(sizes.at(-1))), -1), 0);
    const decimals = range(most || 0).find((count) => sizes.every((size) => Number(size.toFixed(count)) === size)) ?? most;
    const isFixed = this.type !== "e8m0" && sizes.at(-1) < 1e6 && sizes[Math.floor(sizes.length / 10)] >= 10 ** -decimals;
    return (value) => (value === null ? "·" : isFixed && value && Number.isFinite(value) ? value.toFixed(decimals) : valueText(value, this.type, digits));
  }

  render() {
    const [blocks, rows, columns] = this.shape;
    const isSmall = rows <= 4 && columns <= 4;
    const write = this.writer(isSmall ? 4 : 3);
    const across = (make) => range(blocks).flatMap((block) => range(columns).map((column) => make(block, column, block && !column ? "block" : "")));
    const head = [html("tr", {}, html("th", {}, this.axes.join("\\")), ...across((_, column, edge) => html("th", { class: edge }, `${column}`)))];
    if (blocks > 1) head.unshift(html("tr", {}, html("th"), ...range(blocks).map((block) => html("th", { class: block ? "block name" : "name", colspan: columns }, `block ${block}`))));
    const body = range(rows).map((row) => {
      const cells = across((block, column, edge) => {
        const element = this.at(block, row, column);
        element.cell = html("td", { class: `${element.index === null ? "" : laneGroup(element.lane)} ${edge}` }, write(element.value));
        element.cell.element = element;
        return element.cell;
      });
      return html("tr", {}, html("th", {}, `${row}`), ...cells);
    });
    const table = html("table", { class: isSmall ? "small" : "" }, html("thead", {}, ...head), html("tbody", {}, ...body));
    const [name, about] = this.type === "e8m0" ? ["Scales", this.title.split("e8m0").at(-1)] : [this.name, this.title];
    this.pane = html("div", { class: "scroll" }, table);
    return html("div", { class: `matrix ${this.name}` }, html("h2", {}, name, html("small", {}, about)), this.pane);
  }
}

function showMatrices() {
  const entries = Object.entries(view.step.matrices ?? {});
  view.matrices = Object.fromEntries(entries.map(([name, bytes]) => [name, new Matrix(name, view.site.operands[name], bytesOf(bytes))]));
  const panel = (name) => html("div", { class: `panel of-${name}` }, ...[name, `scale_${name}`].flatMap((each) => view.matrices[each]?.render() ?? []));
  byId("matrices").replaceChildren(...(entries.length ? ["A", "B", "C", "D"] : []).map(panel));
  byId("matrices").classList.toggle("blocks", view.matrices.D?.shape[0] > 1 && view.matrices.D.shape[1] <= 4);
  byId("matrices").hidden = !entries.length;
}

function scaleOf({ matrix, block, row, column }) {
  const part = (k) => Math.floor(k / DATA.scaleBlock);
  const scales = view.matrices[`scale_${matrix.name}`];
  return matrix.name === "A" ? scales?.at(block, row, part(column)) : scales?.at(block, part(row), column);
}

// For D the elements that it is made from, for a scale those that it multiplies, and for the rest those that they feed.
function relatedTo(element) {
  const { matrix, block, row, column } = element;
  const { A, B, C, D } = view.matrices;
  const inRow = (other) => range(other.shape[2]).map((each) => other.at(block, row, each));
  const inColumn = (other) => range(other.shape[1]).map((each) => other.at(block, each, column));
  if (matrix === D) return [...inRow(A), ...inColumn(B)].flatMap((each) => [each, scaleOf(each)]).concat(C.at(block, row, column));
  if (matrix === C) return [D.at(block, row, column)];
  if (matrix === A || matrix === B) return [...(matrix === A ? inRow : inColumn)(D), scaleOf(element)];
  return (matrix.name === "scale_A" ? inRow(A) : inColumn(B)).filter((each) => scaleOf(each) === element);
}

const elementName = ({ matrix, block, row, column }) => `${matrix.name}[${row}][${column}]${matrix.shape[0] > 1 ? ` of block ${block}` : ""}`;

function describeElement(element) {
  const { matrix, value, index, lane, bit, width, row, column } = element;
  const scale = scaleOf(element);
  let text = `${elementName(element)} = ${value === null ? "unset" : exactText(value, matrix.type)}`;
  if (scale) text += `, scaled by ${valueText(scale.value, "e8m0")} to ${exactText(value * scale.value, "f32")}`;
  if (matrix.type === "e8m0") text += ` = ${exactText(value, "f32")}`;
  const bits = width < 32 && matrix.type !== "e8m0" ? `, bits ${interval(bit, bit + width - 1)}` : "";
  if (index !== null) text += `, in ${DATA.vectorNames[index]}, lane ${lane}${bits}`;
  return matrix.name === "D" ? `${text}: row ${row} of A times column ${column} of B, plus C[${row}][${column}]` : text;
}

// Pointing

function clearLights() {
  for (const node of document.querySelectorAll(".lit, .pointed")) node.classList.remove("lit", "pointed");
  byId("status").textContent = HINT;
}

// Nothing for an input that D has overwritten.
function laneCellOf({ matrix, index, lane }) {
  const isGone = matrix.name !== "D" && view.matrices.D.registers.has(index);
  return isGone ? undefined : view.rows.get(index)?.node.cells[lane + 1];
}

// Each matrix scrolls to its first element, but not along a row or a column that is lit as a whole.
function lightElements(elements) {
  for (const { cell } of elements) cell.classList.add("lit");
  for (const matrix of new Set(elements.map((each) => each.matrix))) {
    const own = elements.filter((each) => each.matrix === matrix);
    const isWhole = (axis, size) => new Set(own.map((each) => each[axis])).size === size;
    if (!isWhole("row", matrix.shape[1])) reveal(own[0].cell, matrix.pane, 12);
    if (matrix.shape[0] > 1 || !isWhole("column", matrix.shape[2])) revealSideways(own.at(-1).cell, matrix.pane, 20);
  }
}

function pointAtElement(element) {
  const [related, home] = [relatedTo(element).filter(Boolean), laneCellOf(element)];
  lightElements(related);
  for (const each of related) laneCellOf(each)?.classList.add("lit");
  for (const cell of [element.cell, home]) cell?.classList.add("pointed");
  if (home) {
    reveal(home, byId("grid"), 17);
    revealSideways(home, byId("grid"), 112);
  }
  byId("status").textContent = describeElement(element);
}

function pointAtLane(cell) {
  const [index, lane] = [Number(cell.parentNode.dataset.index), cell.cellIndex - 1];
  const { span } = view.rows.get(index);
  const shown = (values) => (values[lane] === null ? "unset" : values[lane].map((value) => exactText(value, span.name)).join(", ") || "the high half");
  const held = Object.values(view.matrices).flatMap(({ elements }) => elements.filter((each) => each.index === index && each.lane === lane));
  const bits = hex(rowOf(view.state.vectors.held.get(index))[lane]);
  const was = cell.classList.contains("changed") ? `, was ${shown(laneValues(span, new Map(view.step.before)))}` : "";
  const holds = held.length ? `; holds ${held.map(elementName).join(", ")}` : "";
  lightElements(held);
  cell.classList.add("pointed");
  byId("status").textContent = `${DATA.vectorNames[index]}, lane ${lane}: ${shown(laneValues(span))} (${span.name}, ${bits})${was}${holds}`;
}

function point({ target }) {
  clearLights();
  if (target.element) pointAtElement(target.element);
  else if (target.matches("#grid td")) pointAtLane(target);
  else if (target.matches("#scalars span")) byId("status").textContent = `${target.firstChild.textContent}: ${target.dataset.bits}`;
}

// Moving

const matrixAfter = () => view.wave.steps.findIndex((step, at) => at > view.at && step.matrices);
const matrixBefore = () => view.wave.steps.findLastIndex((step, at) => at < view.at && step.matrices);
const MOVES = {
  first: () => 0,
  back: () => view.at - 1,
  forward: () => view.at + 1,
  last: () => view.wave.steps.length - 1,
  "previous-matrix": matrixBefore,
  "next-matrix": matrixAfter,
};
const KEYS = { Home: "first", ArrowLeft: "back", ArrowRight: "forward", End: "last", M: "previous-matrix", m: "next-matrix" };

function goTo(at) {
  const { steps } = view.wave;
  if (!steps[at]) return;
  Object.assign(view, { at, step: steps[at], site: siteOf(steps[at]), state: stateAfter(steps, at) });
  byId("position").value = at;
  byId("count").textContent = `step ${view.step.step} of ${steps.at(-1).step}`;
  for (const [id, move] of Object.entries(MOVES)) byId(id).disabled = move() === at || !steps[move()];
  for (const show of [clearLights, showSource, showChange, showMatrices, showScalars, showGrid]) show();
}

function goToLine({ target }) {
  const line = Number(target.closest(".runs")?.dataset.line);
  const runs = view.wave.steps.flatMap((step, at) => (siteOf(step).line === line && siteOf(step).file === view.file ? [at] : []));
  goTo(runs.find((at) => at > view.at) ?? runs[0]);
}

// Another wave opens at the same step, so that waves can be compared.
function chooseWave(step) {
  Object.assign(view, { wave: DATA.waves[byId("wave").value], file: -1 });
  byId("position").max = view.wave.steps.length - 1;
  byId("matrix-buttons").hidden = !view.wave.steps.some((each) => each.matrices);
  goTo(Math.max(view.wave.steps.findLastIndex((each) => each.step <= step), 0));
}

function start() {
  for (const [number, wave] of DATA.waves.entries()) byId("wave").append(html("option", { value: number }, wave.name));
  const types = Object.keys(DATA.types).filter((name) => !/^(b\d|descriptor|mask)/.test(name));
  byId("type").append(html("option", { value: "" }, "as used"), ...types.map((name) => html("option", {}, name)));
  byId("grid").append(html("table", {}, html("thead", {}, html("tr")), html("tbody")));
  for (const [id, move] of Object.entries(MOVES)) byId(id).onclick = () => goTo(move());
  for (const id of ["only", "map", "type"]) byId(id).onchange = () => goTo(view.at);
  byId("wave").onchange = () => chooseWave(view.step.step);
  byId("position").oninput = ({ target }) => goTo(Number(target.value));
  byId("source").onclick = goToLine;
  document.onpointerover = point;
  document.onkeydown = (event) => {
    if (!KEYS[event.key] || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("select")) return;
    event.preventDefault();
    goTo(MOVES[KEYS[event.key]]());
  };
  chooseWave(Number(location.hash.slice(1)));
}

byId("title").textContent = DATA.title;
byId("note").textContent = DATA.waves.length ? DATA.note : "No instruction was traced.";
byId("note").hidden = !byId("note").textContent;
if (DATA.waves.length) start();
