// Draws the tables in DATA. It knows no layout rule: every lane and item is looked up.

const LANES = 64;
// The column and row of each matrix, as in a product worked by hand.
const ARRANGEMENT = {
  scale_B: [2, 0], index: [1, 1], B: [2, 1], scale_A: [0, 2], A: [1, 2], D: [2, 2], source: [0, 0], result: [0, 1],
};
const MARGIN = { left: 36, top: 40, right: 8, bottom: 16 };
const LANE_WIDTH = 9;
const REGISTER_LABEL = 52;
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const state = { instruction: null, choices: [], operands: [], block: 0, pinned: null };
const elementsOf = new WeakMap(); // of a drawn cell

// ---- Operands and their elements

function loadOperand(number) {
  const operand = { ...DATA.operands[number] };
  const [lanes, items] = operand.tables.map((table) => atob(DATA.tables[table]));
  const [, rows, columns] = operand.shape;
  operand.elements = range(lanes.length).map((n) => ({
    operand,
    block: Math.floor(n / (rows * columns)),
    index: [Math.floor(n / columns) % rows, n % columns],
    lane: lanes.charCodeAt(n),
    item: items.charCodeAt(n),
  }));
  operand.at = (block, row, column) => operand.elements[(block * rows + row) * columns + column];
  return operand;
}

// The first and last index that an element stands for along an axis: a scale covers many k.
function extent({ operand, index }, axis) {
  const span = operand.spans[axis];
  return [index[axis] * span, (index[axis] + 1) * span - 1];
}

// Elements of two operands meet if they agree on every axis that both have.
function meet(one, other) {
  return one.block === other.block && one.operand.axes.every((name, axis) => {
    const shared = other.operand.axes.indexOf(name);
    if (shared < 0) return true;
    const [a, b] = [extent(one, axis), extent(other, shared)];
    return a[0] <= b[1] && b[0] <= a[1];
  });
}

function bitsOf({ operand, item }) {
  const start = item * operand.width;
  return { first: start >> 5, last: (start + operand.width - 1) >> 5, low: start & 31 };
}

// ---- Words

const plural = (noun, numbers) => `${noun}${new Set(numbers).size > 1 ? "s" : ""} ${ranges(numbers)}`;

function nameOf(elements) {
  const { name, shape } = elements[0].operand;
  const along = (axis) => ranges(elements.flatMap((element) => {
    const [first, last] = extent(element, axis);
    return range(last - first + 1).map((step) => first + step);
  }));
  const blocks = shape[0] > 1 ? `[${ranges(elements.map((element) => element.block))}]` : "";
  return `${name}${blocks}[${[0, 1].map((axis) => along(axis).replaceAll(", ", "/")).join(", ")}]`;
}

function registersOf(elements) {
  const fields = elements.map(bitsOf);
  const [first, last] = [Math.min(...fields.map((bits) => bits.first)), Math.max(...fields.map((bits) => bits.last))];
  return first === last ? `v${first}` : `v[${first}:${last}]`;
}

function placeOf(elements) {
  const { operand } = elements[0];
  const lanes = plural("lane", elements.map((element) => element.lane));
  const items = elements.map((element) => element.item);
  if (operand.in_memory) return `${plural("item", items)} at the address of ${lanes}`;
  const { low } = bitsOf(elements[0]);
  const part = new Set(items).size === 1 && operand.width < 32;
  return `${lanes} · ${registersOf(elements)}` + (part ? ` · bits ${low + operand.width - 1}:${low}` : "");
}

const caption = (elements) => [html("b", {}, nameOf(elements)), html("span", {}, placeOf(elements))];

// ---- Drawing

const box = (x, y, width, height, attributes) => svg("rect", { x, y, width, height, ...attributes });
const label = (x, y, text, kind) => svg("text", { x, y, class: kind }, `${text}`);
const title = (x, y, name, detail) => svg("text", { x, y, class: "name" }, `${name} `, svg("tspan", {}, detail));

function show(picture, width, height, children) {
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.style.maxWidth = `${1.45 * width}px`;
  picture.replaceChildren(...children);
}

// The size of one row (axis 0) or column (axis 1). Scales are small matrices of their own.
function pitch(operand, axis) {
  const length = (each, along) => each.shape[along + 1] * each.spans[along];
  const longest = Math.max(...state.operands.flatMap((each) => [length(each, 0), length(each, 1)]));
  const usual = longest <= 4 ? 36 : axis ? 20 : 17;
  if (operand.axes[axis] !== "k" || operand.spans[axis] > 4) return usual;
  return Math.min(usual, (axis ? 400 : 320) / length(operand, axis)) * operand.spans[axis];
}

// Neighbours in one lane get one outline and one number.
function runLength(operand, axis) {
  const at = (step) => operand.at(0, axis ? 0 : step, axis ? step : 0);
  const end = range(operand.shape[axis + 1]).find((step) => at(step).lane !== at(0).lane);
  return end ?? operand.shape[axis + 1];
}

// The registers of each run, beside the matrix if they change from row to row, and otherwise below it.
function registerLabels(operand, runs, sizes) {
  const axis = operand.axes[1] === "k" ? 1 : 0;
  const [length, across] = [runs[axis], operand.shape[2 - axis] * sizes[1 - axis]];
  return range(operand.shape[axis + 1] / length).map((run) => {
    const steps = range(length).map((step) => run * length + step);
    const text = registersOf(steps.map((step) => operand.at(state.block, axis ? 0 : step, axis ? step : 0)));
    const middle = (run + 0.5) * length * sizes[axis];
    return axis ? label(middle, across + 9, text, "register") : label(across + 5, middle, text, "register start");
  });
}

function drawMatrix(operand) {
  const [height, width] = [0, 1].map((axis) => pitch(operand, axis));
  const [tall, wide] = [0, 1].map((axis) => runLength(operand, axis));
  const [, rows, columns] = operand.shape;
  const [cells, outlines, numbers] = [svg("g"), svg("g"), svg("g", { class: "numbers" })];
  for (const element of operand.elements.filter(({ block }) => block === state.block)) {
    const [row, column] = element.index;
    const [x, y, colour] = [column * width, row * height, laneGroup(element.lane)];
    element.cell = box(x, y, width, height, { class: `cell ${colour}`, "data-element": `${operand.name} ${row} ${column}` });
    elementsOf.set(element.cell, [element]);
    cells.append(element.cell);
    element.number = operand.at(state.block, row - (row % tall), column - (column % wide)).number;
    if (row % tall || column % wide) continue;
    outlines.append(box(x, y, wide * width, tall * height, { class: "run" }));
    element.number = label(x + (wide * width) / 2, y + (tall * height) / 2, element.lane, colour);
    numbers.append(element.number);
  }
  const ticks = (axis, size, run) => range(operand.shape[axis + 1]).filter((n) => size >= 17 || n % run === 0).map((n) => {
    const [middle, text] = [(n + 0.5) * size, n * operand.spans[axis]];
    return axis ? label(middle, -8, text, "tick") : label(-4, middle, text, "tick end");
  });
  const heading = title(-MARGIN.left + 8, -28, operand.name, `[${operand.axes.join(", ")}]`);
  const group = svg("g", {}, heading, ...ticks(0, height, tall), ...ticks(1, width, wide), cells, outlines, numbers);
  const labelled = operand.registers > 1 && !operand.in_memory;
  if (labelled) group.append(...registerLabels(operand, [tall, wide], [height, width]));
  const beside = labelled && operand.axes[1] !== "k" ? REGISTER_LABEL : 0;
  return { group, size: [Math.max(columns * width + beside, heading.textContent.length * 7 - MARGIN.left), rows * height] };
}

function drawMatrices() {
  const drawn = state.operands.map((operand) => ({ ...drawMatrix(operand), spot: ARRANGEMENT[operand.name] }));
  const edge = (axis, line) => range(line).reduce((sum, earlier) => {
    const sizes = drawn.filter(({ spot }) => spot[axis] === earlier).map(({ size }) => size[axis]);
    const margins = axis ? MARGIN.top + MARGIN.bottom : MARGIN.left + MARGIN.right;
    return sum + (sizes.length ? Math.max(...sizes) + margins : 0);
  }, 0);
  for (const { group, spot } of drawn) {
    group.setAttribute("transform", `translate(${edge(0, spot[0]) + MARGIN.left} ${edge(1, spot[1]) + MARGIN.top})`);
  }
  show(byId("matrices"), edge(0, 3), edge(1, 3), drawn.map(({ group }) => group));
  byId("blocks").querySelectorAll("button").forEach((button, block) => button.setAttribute("aria-pressed", block === state.block));
  for (const cell of byId("registers").querySelectorAll(".cell")) {
    cell.classList.toggle("elsewhere", !elementsOf.get(cell).some(({ block }) => block === state.block));
  }
}

function drawRegisterFile(operand) {
  const itemHeight = operand.width >= 32 ? (operand.width / 32) * (operand.registers > 16 ? 11 : 16) : Math.max(5, (operand.width * 3) / 4);
  const registerHeight = (itemHeight * 32) / operand.width;
  const height = operand.registers * registerHeight;
  const group = svg("g", {}, title(-MARGIN.left + 8, -28, operand.name, operand.heading));
  group.append(box(0, 0, LANES * LANE_WIDTH, height, { class: "unread" }));
  for (const held of Map.groupBy(operand.elements, ({ lane, item }) => item * LANES + lane).values()) {
    const { lane, item } = held[0];
    const attributes = { class: `cell ${laneGroup(lane)}`, "data-slot": `${operand.name} ${lane} ${item}` };
    const slot = box(lane * LANE_WIDTH, item * itemHeight, LANE_WIDTH, itemHeight, attributes);
    for (const element of held) element.slot = slot;
    elementsOf.set(slot, held);
    group.append(slot);
  }
  for (const register of range(operand.registers)) {
    const [y, name] = [register * registerHeight, operand.in_memory ? `+${4 * register}` : `v${register}`];
    group.append(box(0, y, LANES * LANE_WIDTH, registerHeight, { class: "run" }), label(-4, y + registerHeight / 2, name, "tick end"));
  }
  group.append(...range(LANES / 4).map((n) => label((4 * n + 0.5) * LANE_WIDTH, -8, 4 * n, "tick")));
  return { group, height };
}

function drawRegisters() {
  let top = 0;
  const groups = state.operands.map(drawRegisterFile).map(({ group, height }) => {
    group.setAttribute("transform", `translate(${MARGIN.left} ${top + MARGIN.top})`);
    top += MARGIN.top + height + MARGIN.bottom / 2;
    return group;
  });
  show(byId("registers"), MARGIN.left + LANES * LANE_WIDTH + MARGIN.right, top, groups);
}

// ---- Pointing

// A lane's number moves onto the part of its box that is lit.
function lightUp(elements) {
  const visible = elements.filter(({ block }) => block === state.block);
  for (const { slot } of elements) slot.classList.add("lit");
  for (const { cell } of visible) cell.classList.add("lit");
  for (const [number, lit] of Map.groupBy(visible, (element) => element.number)) {
    const read = (node, name) => Number(node.getAttribute(name));
    const [first, last] = [lit[0].cell, lit.at(-1).cell];
    const shift = (edge, size) => (read(first, edge) + read(last, edge) + read(last, size)) / 2 - read(number, edge);
    number.style.setProperty("--shift", `${shift("x", "width")}px ${shift("y", "height")}px`);
    number.classList.add("lit");
  }
}

function mark(cell) {
  const marker = cell.cloneNode();
  marker.removeAttribute("data-element");
  marker.removeAttribute("data-slot");
  marker.setAttribute("class", "marker");
  const group = cell.closest("svg > g");
  group.insertBefore(marker, group.querySelector(".numbers"));
}

function point(pointed) {
  if (pointed.length && !pointed.some(({ block }) => block === state.block)) {
    state.block = pointed[0].block;
    drawMatrices();
  }
  document.querySelectorAll(".marker").forEach((marker) => marker.remove());
  document.querySelectorAll(".lit").forEach((node) => node.classList.remove("lit"));
  const others = pointed.length ? state.operands.filter((operand) => operand !== pointed[0].operand) : [];
  const related = others.map(({ elements }) => elements.filter((element) => pointed.some((one) => meet(one, element))));
  lightUp([pointed, ...related].flat());
  for (const element of pointed.filter(({ block }) => block === state.block)) [element.cell, element.slot].forEach(mark);
  document.body.classList.toggle("pointing", pointed.length > 0);
  byId("hint").hidden = pointed.length > 0;
  byId("pointed").replaceChildren(...(pointed.length ? caption(pointed) : []));
  byId("related").replaceChildren(...related.map((elements) => html("div", {}, ...caption(elements))));
}

function pin(elements) {
  state.pinned = elements;
  point(elements ?? []);
}

function onKey(event) {
  if (event.key === "Escape") pin(null);
  if (!MOVES[event.key] || !state.pinned || event.target.matches("select")) return;
  event.preventDefault();
  const { operand, index } = state.pinned[0];
  const moved = index.map((at, axis) => Math.max(0, Math.min(operand.shape[axis + 1] - 1, at + MOVES[event.key][axis])));
  pin([operand.at(state.block, ...moved)]);
}

// ---- Choosing

const options = (labels, chosen) => labels.map((text, n) => new Option(text, text, false, n === chosen));

function chooseBlock(block) {
  state.block = block;
  drawMatrices();
  const element = state.pinned?.[0];
  pin(element ? [element.operand.at(block, ...element.index)] : null);
}

function applyModifiers() {
  const { instruction } = state;
  const chosen = instruction.controls.map((control, n) => DATA.controls[control].options[state.choices[n]]);
  const numbers = Object.assign({}, instruction.operands, ...chosen.map((option) => option.operands));
  const kept = state.pinned?.[0];
  state.operands = Object.values(numbers).map(loadOperand);
  const sentences = [instruction.summary, ...chosen.flatMap((option) => option.effects)];
  const cycles = Math.max(instruction.cycles, ...chosen.map((option) => option.cycles));
  byId("summary").textContent = sentences.join(" ") + (cycles ? ` It takes ${cycles} cycles.` : "");
  byId("formulas").replaceChildren(...state.operands.map(({ name, heading, formulas }) =>
    html("div", {}, html("h3", {}, `${name}: ${heading}`), ...formulas.map((text) => html("pre", {}, text)))));
  drawRegisters();
  drawMatrices();
  const operand = kept && state.operands.find(({ name }) => name === kept.operand.name);
  pin(operand ? [operand.at(state.block, ...kept.index)] : null);
}

function chooseInstruction(instruction, choices = instruction.controls.map(() => 0)) {
  Object.assign(state, { instruction, choices, block: 0, pinned: null });
  const names = DATA.instructions.filter(({ target }) => target === instruction.target).map(({ name }) => name);
  byId("instruction").replaceChildren(...options(names, names.indexOf(instruction.name)));
  byId("controls").replaceChildren(...instruction.controls.map((number, n) => {
    const control = DATA.controls[number];
    const select = html("select", { name: control.name }, ...options(control.options.map((option) => option.label), choices[n]));
    select.onchange = () => {
      choices[n] = select.selectedIndex;
      applyModifiers();
    };
    return html("label", {}, control.name, select);
  }));
  const blocks = DATA.operands[Object.values(instruction.operands)[0]].shape[0];
  const buttons = range(blocks).map((block) => Object.assign(html("button", {}, `${block}`), { onclick: () => chooseBlock(block) }));
  byId("blocks").replaceChildren(...(blocks > 1 ? ["Block\u00a0", ...buttons] : []));
  applyModifiers();
}

// Generations spell an instruction differently, but share an alias.
function chooseTarget(name) {
  const offered = DATA.instructions.filter(({ target }) => target === name);
  const same = offered.find(({ spellings }) => spellings.some((spelling) => state.instruction.spellings.includes(spelling)));
  chooseInstruction(same ?? offered[0]);
}

function start() {
  const first = DATA.instructions[DATA.first];
  const targets = [...new Set(DATA.instructions.map(({ target }) => target))];
  byId("target").append(...options(targets, targets.indexOf(first.target)));
  byId("target").onchange = (event) => chooseTarget(event.target.value);
  byId("instruction").onchange = (event) =>
    chooseInstruction(DATA.instructions.find(({ name, target }) => name === event.target.value && target === state.instruction.target));
  for (const picture of [byId("matrices"), byId("registers")]) {
    picture.onmouseover = ({ target }) => point(elementsOf.get(target) ?? state.pinned ?? []);
    picture.onmouseleave = () => point(state.pinned ?? []);
    picture.onclick = ({ target }) => pin(elementsOf.get(target)?.[0] === state.pinned?.[0] ? null : elementsOf.get(target));
  }
  document.onkeydown = onKey;
  chooseInstruction(first, DATA.choices);
}

start();
