// Paints one frame of `replay` at a time, in the screen's own pixels. Python did the search.
const byId = (id) => document.getElementById(id);
const LINE = 14; // the height of a line of text
const MOST_LABELS = 12;
const LEAST_WIDTH = 100; // a page in a hidden frame has none

function add(parent, name, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "11px system-ui, sans-serif";
const widthOf = (lines) => Math.max(0, ...lines.map((line) => ruler.measureText(line).width));
const within = (x, low, high) => Math.max(low, Math.min(high, x));
const overlap = (a, b) => Math.abs(a.x - b.x) < (a.w + b.w) / 2 && Math.abs(a.y - b.y) < (a.h + b.h) / 2;

// A point's label and its size: on one line if that fits, or else with a line for each coordinate.
function labelOf(row, room) {
  const label = replay.labels[row];
  const lines = widthOf([label]) + 8 <= room ? [label] : label.slice(1, -1).split(",");
  return { row, lines, w: widthOf(lines) + 7, h: LINE * lines.length + 4 };
}

function addLabel(parent, { row, lines, x, y, w, h }, attributes) {
  const group = add(parent, "g", { "data-row": row, ...attributes });
  add(group, "rect", { x: x - w / 2, y: y - h / 2, width: w, height: h, rx: 6 });
  lines.forEach((line, i) => add(group, "text", { x, y: y + (i - (lines.length - 1) / 2) * LINE }, line));
}

function paintSpace(frame) {
  const scene = replay.scenes[frame.scene];
  const svg = byId("space");
  const [across, up] = scene.ticks;
  const left = Math.max(24, widthOf(up.map(([, text]) => text)) + 8);
  const width = Math.max(LEAST_WIDTH, svg.clientWidth - left - 2);
  const height = width / (scene.names[1] ? 1.2 : 3);
  const at = ([x, y]) => [left + x * width, 1 + (1 - y) * height];
  const inView = (place) => place.every((share) => share >= 0 && share <= 1);
  svg.replaceChildren();
  svg.setAttribute("height", height + LINE + 8);
  byId("across").textContent = `${scene.names[0]} →`;
  byId("up").textContent = scene.names[1] && `↑ ${scene.names[1]}`;
  byId("space-note").textContent = scene.note;

  let end = -Infinity; // of the last label along the bottom
  for (const [share, text] of across) {
    const [x, half] = [at([share, 0])[0], widthOf([text]) / 2];
    if (x - half < Math.max(0, end + 8) || x + half > left + width) continue;
    add(svg, "text", { x, y: height + 12, class: "tick" }, text);
    end = x + half;
  }
  for (const [share, text] of up) {
    const y = at([0, share])[1];
    if (y > LINE / 2) add(svg, "text", { x: left - 5, y, class: "tick up" }, text);
  }

  const area = { x: left, y: 1, width, height };
  const plot = add(svg, "svg", { ...area, viewBox: Object.values(area).join(" ") }); // which clips
  const line = (places, attributes) => add(plot, "polyline", { points: places.map(at), ...attributes });
  const dot = (place, attributes) => add(plot, "circle", { cx: at(place)[0], cy: at(place)[1], r: scene.dot * 0.62, ...attributes });
  const cells = scene.cells.map((cell, i) => ({ ...cell, state: replay.states[frame.cells[i]] }));
  const marks = (kind, { row, state }) => ({ class: kind, "data-row": row, "data-state": state });

  for (const cell of cells.filter(({ box }) => box)) {
    const [[x, bottom], [right, y]] = cell.box.map(at);
    const kind = cell.row === frame.entered ? "box entered" : "box";
    add(plot, "rect", { x, y, width: right - x, height: bottom - y, ...marks(kind, cell) });
  }
  add(plot, "path", { class: "backdrop", d: scene.backdrop.map((place) => `M${at(place)}h0`).join("") });
  for (const cell of cells.filter(({ plane }) => plane)) {
    line(cell.plane, { ...marks("plane", cell), "stroke-width": Math.max(0.6, 2.8 * 0.62 ** cell.depth) });
  }
  if (frame.plane) line(frame.plane, { class: "plane active" });
  if (frame.ball !== null) add(plot, "polygon", { id: "ball", points: replay.balls[frame.ball].map(at) });
  if (frame.measured) line(frame.measured, { id: "measured" });
  if (scene.arrow) line(scene.arrow, { id: "arrow" });
  const visible = cells.filter((cell) => inView(cell.at));
  for (const cell of visible) dot(cell.at, marks("point", cell));
  for (const place of frame.held) dot(place, { class: "held", "data-state": "best" });
  if (frame.named.length) dot(frame.named[0].slice(1), { id: "named", r: 6, "data-state": frame.state });
  if (scene.query) {
    const [x, y] = at(scene.arrow ? scene.arrow[1] : scene.query);
    const [dx, dy] = scene.arrow ? at(scene.arrow[0]).map((tail, i) => [x, y][i] - tail) : [0, 0];
    const d = scene.arrow ? "M0,0l-11,-6v12z" : "M0,-7L4.1,5.7L-6.7,-2.2H6.7L-4.1,5.7z";
    const turn = (Math.atan2(dy, dx) * 180) / Math.PI;
    add(plot, "path", { id: "query", d, transform: `translate(${x} ${y}) rotate(${turn})` });
  }
  add(svg, "rect", { ...area, class: "frame" });

  // Each label takes the corner beside its point where it hides least. Named points come first.
  const named = frame.named.map(([row, ...place]) => ({ row, at: place, isNamed: true }));
  const others = visible.filter(({ row }) => !named.some((each) => each.row === row));
  const obstacles = [...visible, ...named, ...(scene.query ? [{ at: scene.query }] : [])].map((each) => {
    const [x, y] = at(each.at);
    return { x, y, w: 10, h: 10 };
  });
  const taken = [];
  for (const point of [...named, ...(visible.length <= MOST_LABELS ? others : [])]) {
    const label = labelOf(point.row, width);
    const [x, y] = at(point.at);
    const choices = [[1, -1], [-1, -1], [1, 1], [-1, 1]].map(([dx, dy]) => {
      const box = { ...label, x: x + dx * (label.w / 2 + 5), y: y + dy * (label.h / 2 + 5) };
      box.x = within(box.x, left + label.w / 2, left + width - label.w / 2);
      box.y = within(box.y, label.h / 2 + 1, height - label.h / 2);
      const hidden = (boxes) => boxes.filter((other) => overlap(box, other)).length;
      return { box, cost: 1000 * hidden(taken) + hidden(obstacles) };
    });
    const { box, cost } = choices.reduce((a, b) => (b.cost < a.cost ? b : a));
    const isCrowded = obstacles.filter((other) => overlap({ x, y, w: 10, h: 10 }, other)).length > 1;
    if ((cost > 0 || isCrowded) && !point.isNamed) continue;
    taken.push(box);
    addLabel(svg, box, { class: point.isNamed ? "label named" : "label" });
  }
}

function paintTree(frame) {
  const svg = byId("tree");
  const width = Math.max(LEAST_WIDTH, svg.clientWidth - 4);
  const [subtree, states] = frame.subtrees[replay.widths.findLastIndex((least, i) => !i || least <= width)];
  const { nodes, levels, hasParent, note } = replay.subtrees[subtree];
  const labels = nodes.map((node) => labelOf(node.row, width / 2 ** node.depth));
  const tallest = Math.max(...labels.map(({ h }) => h));
  const pitch = tallest + (width < replay.widths[1] ? 16 : 50);
  const y = (depth) => 12 + tallest / 2 + depth * pitch;
  svg.replaceChildren();
  svg.setAttribute("height", y(levels - 1) + tallest / 2 + LINE + 8);
  byId("tree-note").textContent = note;

  const [edges, boxes] = [add(svg, "g"), add(svg, "g")];
  nodes.forEach(({ row, x: share, depth, parentX, more }, i) => {
    const [x, state] = [2 + share * width, { "data-state": replay.states[states[i]] }];
    const start = [2 + parentX * width, Math.max(0, y(depth - 1))];
    if (depth || hasParent) add(edges, "polyline", { class: "edge", points: [start, x, y(depth)], ...state });
    if (more) add(boxes, "text", { x, y: y(depth) + labels[i].h / 2 + 10, class: "tick" }, `+${more.toLocaleString("en")}`);
    const kind = row === frame.named[0]?.[0] ? "node named" : "node";
    addLabel(boxes, { ...labels[i], x, y: y(depth) }, { class: kind, ...state });
  });
}

const last = replay.frames.length - 1;
const lines = [...document.querySelectorAll("#steps li")];
let position = 0;

function paint() {
  paintSpace(replay.frames[position]);
  paintTree(replay.frames[position]);
}

function show(wanted) {
  position = within(wanted, 0, last);
  lines.forEach((line, number) => line.classList.toggle("active", number === position));
  byId("story").textContent = lines[position].textContent;
  byId("count").textContent =
    position === 0 ? "Start" : position === last ? "Done" : `Step ${position} of ${last - 1}`;
  byId("position").value = position;
  byId("back").disabled = position === 0;
  byId("next").disabled = position === last;
  paint();
}

// The list of steps is long, so a step that is taken from down there brings the pictures back.
function go(wanted) {
  show(wanted);
  const stage = byId("stage");
  if (stage.getBoundingClientRect().top < 0) stage.scrollIntoView();
}

window.onresize = paint;
if (lines.length) {
  byId("back").onclick = () => show(position - 1);
  byId("next").onclick = () => show(position + 1);
  byId("position").oninput = (event) => show(Number(event.target.value));
  lines.forEach((line, number) => (line.onclick = () => go(number)));
  document.onkeydown = (event) => {
    const wanted = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: last }[event.key];
    if (wanted === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(wanted);
  };
  show(0);
} else {
  paint();
}
