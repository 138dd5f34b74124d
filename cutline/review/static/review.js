// The server draws every page. This posts decisions, fetches the page again, and maps keys to buttons.

const notice = document.querySelector("#notice");
const undoable = JSON.parse(sessionStorage.undoable ?? "[]");
let busy = false;

async function show(address) {
  const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.title = page.title;
}

function say(message, failed) {
  notice.querySelector("span").textContent = message;
  notice.querySelector("button").hidden = failed || !undoable.length;
  notice.classList.toggle("failed", failed);
  notice.hidden = false;
}

function actionOf(control) {
  const face = control.closest("[data-face]")?.dataset.face;
  const ticked = [...(control.closest("section")?.querySelectorAll(":checked") ?? [])];
  return {
    kind: control.dataset.kind,
    faces: face ? [face] : ticked.map((box) => box.value),
    person_id: control.closest("[data-person]")?.dataset.person ?? "",
    name: control.querySelector("input")?.value ?? "",
    action_id: Number(control.dataset.action ?? undoable.at(-1) ?? 0),
  };
}

async function decide(control) {
  if (busy) return; // a second key would answer for a face that the editor has not seen
  busy = true;
  const action = actionOf(control);
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("/decisions", { method: "POST", headers, body: JSON.stringify(action) });
    const answer = await response.json();
    if (action.kind === "undo" && undoable.includes(action.action_id)) undoable.splice(undoable.indexOf(action.action_id), 1);
    if (answer.action_id) undoable.push(answer.action_id);
    sessionStorage.undoable = JSON.stringify(undoable);
    if (response.ok) await show(location.href);
    say(answer.message ?? "That was not understood, and nothing was stored.", !response.ok);
  } catch {
    say("Cutline did not answer, so that may not be stored. Is `cutline review` still running?", true);
  } finally {
    busy = false;
  }
}

let lastBox;
document.addEventListener("click", ({ target, shiftKey }) => {
  const boxes = [...(target.closest("section")?.querySelectorAll("[type=checkbox]") ?? [])];
  if (target.closest("button[data-kind]")) decide(target.closest("button"));
  else if (target.closest("[data-select]")) {
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  } else if (boxes.includes(target)) {
    const [from, to] = [boxes.indexOf(lastBox), boxes.indexOf(target)].sort((a, b) => a - b);
    if (shiftKey && from >= 0) for (const box of boxes.slice(from, to + 1)) box.checked = target.checked;
    lastBox = target;
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.kind) return;
  event.preventDefault();
  decide(event.target);
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox])")) return event.key === "Escape" && event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control || (control.dataset.kind === "undo" && !undoable.length)) return;
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});

let typing;
document.addEventListener("input", ({ target }) => {
  if (!target.list) return;
  clearTimeout(typing);
  typing = setTimeout(async () => {
    const names = await (await fetch(`/names?${new URLSearchParams({ q: target.value })}`)).json();
    document.querySelector("#names").replaceChildren(...names.map((name) => new Option(name)));
  }, 200);
});
