// Ticks belong to faces, not to places on the page. They outlast a redrawing, and going back.

const key = () => `ticks ${location.pathname}`;
const stored = () => JSON.parse(sessionStorage[key()] ?? "{}");
const boxesIn = (part) => [...(part?.querySelectorAll(":is(.tiles, .grid) [type=checkbox]") ?? [])];

export const values = (part, checked) => boxesIn(part).filter((box) => box.checked === checked).map((box) => box.value);

export function offScreen(part) {
  const places = boxesIn(part).filter((box) => box.checked).map((box) => box.parentElement.getBoundingClientRect());
  const top = part.querySelector(".tools")?.getBoundingClientRect().bottom ?? 0;
  return places.filter((place) => place.bottom < top || place.top > innerHeight).length;
}

export function restore() {
  const ticks = stored();
  for (const box of boxesIn(document)) box.checked = ticks[box.value] ?? box.checked;
}

export function forget(faces) {
  sessionStorage[key()] = JSON.stringify(Object.fromEntries(Object.entries(stored()).filter(([face]) => !faces.includes(face))));
}

let last;
document.addEventListener("click", ({ target, shiftKey }) => {
  const selectAll = target.closest("[data-select]");
  const boxes = boxesIn(selectAll?.dataset.select ? document.querySelector(selectAll.dataset.select) : target.closest("section"));
  if (selectAll) {
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  } else if (boxes.includes(target)) {
    const [from, to] = [boxes.indexOf(last), boxes.indexOf(target)].sort((a, b) => a - b);
    if (shiftKey && from >= 0) for (const box of boxes.slice(from, to + 1)) box.checked = target.checked;
    last = target;
  } else return;
  sessionStorage[key()] = JSON.stringify({ ...stored(), ...Object.fromEntries(boxes.map((box) => [box.value, box.checked])) });
});
restore(); // not at `pageshow`, which waits for every crop
