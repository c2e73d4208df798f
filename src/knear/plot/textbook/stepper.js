// Shows one entry of `replay` at a time. Python did the search; this only sets attributes.
const byId = (id) => document.getElementById(id);
const lines = [...byId("steps").children];
const last = replay.length - 1;
const panels = { box: "space", plane: "space", point: "space", node: "tree", edge: "tree" };
const parts = [...document.querySelectorAll("svg g[id*='-']")];
let position = 0;

function show(wanted) {
  position = Math.max(0, Math.min(last, wanted));
  const frame = replay[position];
  for (const part of parts) {
    const [kind, row] = part.id.split("-");
    if (kind in panels) part.dataset.state = frame[panels[kind]][row] ?? "unseen";
    part.classList.toggle("active", frame.active.includes(part.id));
  }
  lines.forEach((line, number) => line.classList.toggle("active", number === position));
  byId("story").textContent = lines[position].textContent;
  byId("count").textContent =
    position === 0 ? "Start" : position === last ? "Done" : `Step ${position} of ${last - 1}`;
  byId("position").value = position;
  byId("back").disabled = position === 0;
  byId("next").disabled = position === last;
}

byId("back").onclick = () => show(position - 1);
byId("next").onclick = () => show(position + 1);
byId("position").oninput = (event) => show(Number(event.target.value));
lines.forEach((line, number) => (line.onclick = () => show(number)));
document.onkeydown = (event) => {
  const wanted = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: last }[event.key];
  if (wanted === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(wanted);
};
show(0);
