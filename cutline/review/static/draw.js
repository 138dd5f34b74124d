// Dragging over a photo fills in the form for a missed face, or for the new place of a drawn one.

let start;

function pointOf(event, photo) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(photo.getScreenCTM().inverse());
  const { width, height } = photo.viewBox.baseVal;
  return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)].map(Math.round);
}

document.addEventListener("pointerdown", (event) => {
  const photo = event.target.closest(".photo");
  if (photo && document.querySelector(".drawing[open]")) start = pointOf(event, photo);
});

document.addEventListener("pointermove", (event) => {
  if (!start) return;
  const [[x0, y0], [x1, y1]] = [start, pointOf(event, document.querySelector(".photo"))];
  const box = { x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
  for (const [name, value] of Object.entries(box)) {
    document.querySelector(".drawn").setAttribute(name, value);
    document.querySelector(`.drawing [name=${name[0]}]`).value = value;
  }
});

for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => (start = undefined));

document.addEventListener("click", ({ target }) => {
  const moved = target.closest("[data-move]")?.dataset.move;
  if (!moved) return;
  const drawing = document.querySelector(".drawing");
  drawing.open = true;
  drawing.querySelector("[name=moved]").value = moved;
  drawing.querySelector("summary").textContent = "Move the face";
  drawing.querySelector("button").textContent = "Move here";
  drawing.scrollIntoView({ block: "nearest" });
});
